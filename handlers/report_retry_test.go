package handlers

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"feedfit/playback"
)

func TestEachPartCountsOnceAndBytesAloneBlockNothing(t *testing.T) {
	s := newSite(t, "")
	videos := s.listFor(t, "u").Videos
	for _, want := range []string{"[]", "[{plays[0] repeat}]"} {
		for _, v := range videos {
			for _, fields := range []string{
				`"bytes":9`, `"watch_ms":5,"part":1`, `"watch_ms":5,"part":2`, `"bytes":9,"part":2`, `"watch_ms":5,"part":65535`,
			} {
				got := s.ok(t, "/report", `{"ticket":%q,"plays":[{"ticket":%[1]q,%s}]}`, v.Ticket, fields).skips()
				equal(t, fields, got, want)
			}
		}
	}
	equal(t, "with no part", s.ok(t, "/report", `{"ticket":%q,"plays":[{"ticket":%[1]q}]}`, videos[0].Ticket).skips(),
		"[{plays[0] repeat}]")
}

type fullLedger struct{}

func (fullLedger) Add([]playback.Claim) ([]playback.Verdict, error) { return nil, errors.New("full") }

func TestARetryCountsItsDownloadsOnce(t *testing.T) {
	s := newSite(t, "")
	text, working := s.listFor(t, "u").Videos[0].Ticket, s.options.Feed.Plays
	report := fmt.Sprintf(`{"ticket":%q,"downloads":[{"bytes":1e6,"duration_ms":900}],"plays":[%s]}`, text, playOf(text))
	s.options.Feed.Plays = fullLedger{}
	w := s.post("/report", report)
	equal(t, "the refusal", fmt.Sprint(w.Code, " ", w.Header().Get("Retry-After")), "503 5")
	equal(t, "clients measured by it", s.histories.Len(), 0)

	s.options.Feed.Plays, s.now = working, s.now.Add(time.Minute)
	equal(t, "skipped on a retry", s.ok(t, "/report", "%s", report).skips(), "[]")
	s.now = s.now.Add(4 * time.Second) // The store may have taken a report that it was too slow to acknowledge.
	equal(t, "skipped on another", s.ok(t, "/report", "%s", report).skips(), "[{downloads[0] repeat} {plays[0] repeat}]")
}

func TestDownloadsAreReadAsProtobufWritesThem(t *testing.T) {
	s := newSite(t, "")
	w := call(s.main, http.MethodPost, "/report", fmt.Sprintf(
		`{"ticket":%q,"network":"wifi","downloads":[{"bytes":"9000000","durationMs":"1020","ttfbMs":20,"ageMs":"0"}]}`,
		s.listFor(t, "u").Videos[0].Ticket))
	equal(t, "receipt", w.Body.String(), `{"skipped":[]}`+"\n")
	link := s.listFor(t, "u").Bandwidth
	equal(t, "link", fmt.Sprint(link.Kbps, link.RTTMs), "72000 20")
}

func TestLetterCaseMattersExceptInAUUID(t *testing.T) {
	s := newSite(t, "")
	keyOf := func(id string) string {
		opened, _ := s.keys.Open(s.listFor(t, id).Videos[0].Ticket, s.now)
		return fmt.Sprintf("%x", opened.Client)
	}
	const uuid = "E621E1F8-C36C-495A-93FC-0C247A3E6E5F"
	for id, same := range map[string]bool{
		uuid: true, "{" + uuid + "}": true, "ios:" + uuid: true, strings.ReplaceAll(uuid, "-", ""): true,
		"ABCDEF": false, "Xq3TzR8vKp0LmN5sYw2HbJ7uCd9EfG1aZo4I": false,
	} {
		equal(t, id, keyOf(id) == keyOf(strings.ToLower(id)), same)
	}
	equal(t, "the key that its history is stored under", keyOf(uuid), "b693983458c90a77f7e7b8e16b6e1f77")
}
