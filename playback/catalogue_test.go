package playback

import (
	"strings"
	"testing"
)

func TestNotesForPeopleNeverReachPlayers(t *testing.T) {
	read := func(column, cell string) error {
		_, err := ReadCatalogue("f.csv", strings.NewReader("treatment,rule,"+column+"\na,bola,\nb,bola,"+cell+"\n"))
		return err
	}
	for _, column := range []string{"remarks", "Notes", "Comment 2", "QA notes", "description", "Bemerkung"} {
		if err := read(column, "ask before launch"); err == nil || !strings.HasPrefix(err.Error(), "f.csv:3: ") ||
			!strings.Contains(err.Error(), "is sent to players") {
			t.Errorf("%s gives %v", column, err)
		}
	}
	for column, cell := range map[string]string{"remarks": "", "codecs": "av1 hevc h264", "keynote": "on"} {
		if err := read(column, cell); err != nil {
			t.Error(err)
		}
	}
}
