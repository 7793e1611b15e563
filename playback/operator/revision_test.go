package operator

import (
	"errors"
	"testing"
	"time"

	"feedfit/playback"
)

func TestOnlyOneOperatorBeginsATrial(t *testing.T) {
	facts := Facts{Catalogue: new(playback.Catalogue), Now: time.Unix(1_800_000_000, 0), NextTrial: 2}
	trial := Command{Action: Trial, Seen: new(Revision)}
	commands, err := Commands{}.With(trial, facts)
	if _, second := commands.With(trial, facts); err != nil || second == nil ||
		second.Error() != "at 2027-01-15 08:00:00 UTC, a trial was begun" {
		t.Errorf("the first gave %v, and the second %v", err, second)
	}
}

// A store that was emptied may take commands before a replica puts back the older ones.
func TestCommandsThatWerePutBackRefuseWhoeverHasNotSeenThem(t *testing.T) {
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		t.Fatal(err)
	}
	facts := Facts{Now: time.Unix(1_800_000_000, 0), Catalogue: catalogue, MostRules: 10}
	after := func(command Command) Commands {
		facts.Now = facts.Now.Add(time.Minute)
		commands, err := Commands{}.With(command, facts)
		if err != nil {
			t.Fatal(err)
		}
		return commands
	}
	older := after(Command{Action: Pin, Scope: playback.Scope{Device: "a"}, Treatment: "t40"})
	newer := after(Command{Action: Pin, Scope: playback.Scope{Device: "b"}, Treatment: "t41"})
	merged := older.Merged(newer)
	if len(merged.History) != 2 {
		t.Errorf("history = %+v", merged.History)
	}
	for seen, refused := range map[*Commands]bool{&older: true, &newer: true, &merged: false} {
		_, err := merged.With(Command{Action: Unpin, Seen: new(seen.Revision(facts))}, facts)
		if _, conflict := errors.AsType[Conflict](err); conflict != refused {
			t.Errorf("after seeing %v: %v", seen.Pins, err)
		}
	}
}
