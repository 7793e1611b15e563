package handlers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"feedfit/playback/live"
	"feedfit/playback/operator"
	"feedfit/playback/tuning"
)

const nokia = `"device":"nokia","network_cluster":"unknown","content":"hd"`

// command takes an action and its fields, as in `ban "treatment":"t40"`, and a revision unless it is empty.
func (s *site) command(line, revision string) *httptest.ResponseRecorder {
	action, fields, _ := strings.Cut(line, " ")
	if revision != "" {
		fields = strings.TrimPrefix(fmt.Sprintf(`%s,"if_revision":%q`, fields, revision), ",")
	}
	return call(s.admin, http.MethodPost, "/api/"+action, "{"+fields+"}")
}

func (s *site) commands(t *testing.T, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if w := s.command(line, ""); w.Code != http.StatusOK {
			t.Fatalf("%s: %d %s", line, w.Code, w.Body)
		}
	}
}

func (s *site) revision(t *testing.T) string {
	return adminGet[live.Status](t, s, "/api/status").Revision
}

func (s *site) history(t *testing.T) (summaries []string) {
	for _, change := range adminGet[struct{ Changes []struct{ Summary string } }](t, s, "/api/history").Changes {
		summaries = append(summaries, change.Summary)
	}
	return summaries
}

func TestACommandActsOnWhatItsOperatorSawOrIsRefused(t *testing.T) {
	t.Parallel()
	const pin40, pin41 = `pin "treatment":"t40",` + nokia, `pin "treatment":"T41",` + nokia
	const ban40, unban40 = `ban "treatment":"t40"`, `unban "treatment":"t40"`
	const here = `"nokia", unknown network, hd content`
	s := newSite(t, "")
	s.playOn(t, "nokia")
	// Commands are parted by semicolons. With no change named, the operator's own is carried out.
	for _, test := range []struct{ seen, colleague, own, named string }{
		{"", "pause", "pause", "tuning was paused"},
		{"", "pause;resume", "pause", ""},
		{"pause", "resume;pause", "resume", "tuning was paused"},
		{"pause", pin40, "resume", ""},
		{pin40, pin41, "unpin " + nokia, "t41 was pinned for " + here + ", in place of the pin of t40"},
		{pin40, `pin "treatment":"t41","device":"other"`, "unpin " + nokia, ""},
		{pin40, `pin "treatment":"t41","device":"other"`, "unpin", `t41 was pinned for "other"`},
		{pin40, ban40, "unpin " + nokia, "t40 was banned for every device, any network, any content, which removed the pin"},
		{pin40, pin40, "unpin " + nokia, ""},
		{"", pin41, pin40, "t41 was pinned for " + here},
		{pin41, "unpin", pin40, "a pin was removed: t41 for " + here},
		{"", ban40, pin40, "t40 was banned"},
		{"", ban40, pin41, ""},
		{"", pin40, ban40, "t40 was pinned"},
		{pin41, `ban "treatment":"t41"`, ban40, ""},
		{ban40, `ban "treatment":"t40","content":"sd"`, unban40, "t40 was banned for every device, any network, sd content"},
		{ban40, unban40, unban40, "a ban was removed: t40 for every device"},
		{"", "restart " + nokia, "restart " + nokia, "onboarding was restarted for " + here},
		{"", "rotate", "restart " + nokia, ""},
		{"", "restart-experiment", "restart-experiment", "the experiments were restarted"},
		{"", "reset-patience", "reset-patience", "viewers' patience was reset"},
		{"", "rotate", "rotate", "a new ticket key was made"},
		{"", "pause", "rotate", ""},
	} {
		t.Run(test.own, func(t *testing.T) {
			split := func(lines string) []string { return strings.FieldsFunc(lines, func(r rune) bool { return r == ';' }) }
			s.commands(t, "resume", "unpin", unban40, `unban "treatment":"t41"`)
			s.commands(t, split(test.seen)...)
			seen := s.revision(t)
			s.commands(t, split(test.colleague)...)
			before := s.revision(t)
			w := s.command(test.own, seen)
			if test.named != "" {
				requireProblem(t, w, http.StatusConflict, "if_revision: at 2027-01-15 08:00:00 UTC, "+test.named)
			}
			equal(t, "it acted", s.revision(t) != before, test.named == "")
			equal(t, "a conflict after a fresh look", s.command(test.own, s.revision(t)).Code == http.StatusConflict, false)
		})
	}
}

func TestARevisionCoversTheCatalogueAndTheControlShare(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	seen, _ := operator.ParseRevision(s.revision(t))
	seen.Catalogue, seen.Control = seen.Catalogue+1, 5000
	requireProblem(t, s.command(`ban "treatment":"t40"`, seen.String()), http.StatusConflict, "if_revision: the catalogue")
	requireProblem(t, s.command("restart-experiment", seen.String()), http.StatusConflict,
		"if_revision: the ranking experiment's control share has gone from 0.5 to 0")
	for _, bad := range []string{`""`, `7`, `"1-2-3"`, `"1-2-3-4-5"`, `"1-2-3-10000"`} {
		requireProblem(t, s.command(`pause "if_revision":`+bad, ""), http.StatusBadRequest, "if_revision: must be")
	}
	s.commands(t, `pause "if_revision":null`)
}

func TestTheHistoryIsShortAndSaysWhen(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	first, pausedAt := s.revision(t), s.now
	s.commands(t, "resume", "unpin", "pause")
	s.now = s.now.Add(time.Hour)
	s.round(t)
	s.commands(t, "pause", `ban "treatment":"t40"`, `ban "treatment":"T40"`)
	equal(t, "the commands that had an effect", strings.Join(s.history(t), "; "),
		"t40 was banned for every device, any network, any content; tuning was paused")

	for i := range operator.HistoryLength {
		s.commands(t, fmt.Sprintf(`pin "treatment":"t41","device":"%d"`, i))
	}
	equal(t, "the pause's time", adminGet[live.Status](t, s, "/api/status").PausedAt, pausedAt.UTC())
	requireProblem(t, s.command("resume", first), http.StatusConflict, "if_revision: the history no longer goes back")
	s.commands(t, "resume")
	equal(t, "a pause that is needed", s.command("pause", first).Code, http.StatusOK)
	s.commands(t, "unpin")
	history := s.history(t)
	equal(t, "changes", len(history), operator.HistoryLength)
	equal(t, history[0], strings.HasSuffix(history[0], `t41 for "4", any network, any content; and 95 more`), true)

	schema := readAdminDocument(t, s).schema(http.MethodGet, "/api/history", "responses/200")
	if err := validateText(schema, string(adminGet[json.RawMessage](t, s, "/api/history"))); err != nil {
		t.Error(err)
	}
}

func TestAStopIsNamedWhereverItBears(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.contract = nil // It would take most of the time.
	s.playOn(t, "nokia")
	cohort := func() tuning.CohortDetail {
		return adminGet[tuning.CohortDetail](t, s, "/api/cohort?device=nokia&network_cluster=unknown&content=hd")
	}
	before := cohort()
	broken := max(before.Treatments[0].ID, before.Treatments[1].ID) // not the default
	for client := 1; cohort().Stopped == nil && client < 5000; {
		for range 100 {
			client++
			const request = `{"client_id":%d,"device":"nokia","candidates":[{"id":1,"score":1,"size_bytes":1000}]}`
			video := s.ok(t, "/rerank", request, client).Videos[0]
			outcome := map[bool]string{false: "played", true: "error"}[video.Treatment == broken]
			s.ok(t, "/report", `{"ticket":%q,"plays":[{"ticket":%[1]q,"outcome":%q}]}`, video.Ticket, outcome)
		}
		s.round(t)
	}
	stopped := broken + ` was stopped for "nokia", unknown network, hd content, by the guardrail on errors`
	equal(t, "the history", fmt.Sprint(s.history(t)), "["+stopped+"]")
	rows := strings.Split(call(s.admin, http.MethodGet, "/api/cohorts.csv?stopped=true", "").Body.String(), "\n")
	equal(t, rows[0], strings.HasSuffix(rows[0], ",plays,qoe,stopped"), true)
	equal(t, rows[1], strings.HasSuffix(rows[1], ","+broken+" (errors)"), true)

	for _, line := range []string{"restart " + nokia, `pin "treatment":"` + broken + `"`} {
		requireProblem(t, s.command(line, before.Revision), http.StatusConflict,
			"if_revision: at 2027-01-15 08:00:00 UTC, "+stopped)
	}
	equal(t, "a restart that saw the stop", s.command("restart "+nokia, cohort().Revision).Code, http.StatusOK)
	equal(t, "stops", len(cohort().Stopped), 0)
	equal(t, "the restart", s.history(t)[0],
		`onboarding was restarted for "nokia", unknown network, hd content, which lifted the stop of `+broken)
}
