package handlers

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/admin"
	"feedfit/handlers/admission"
	"feedfit/handlers/feed"
	"feedfit/handlers/links"
	"feedfit/handlers/problem"
	"feedfit/handlers/ticket"
	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/operator"
	"feedfit/playback/store"
	"feedfit/playback/tuning"
	"feedfit/rerank"
)

// site is the service with the example trial and a clock that tests move.
type site struct {
	options   Options
	main      http.Handler
	now       time.Time
	store     *store.Folder
	learner   *live.Host
	admin     http.Handler
	learnerAt atomic.Int64 // the time at the last round, for the learner's goroutine
	histories *bandwidth.Store
	keys      ticket.Keyring
	contract  *testing.T    // if set, checks every post against the OpenAPI document
	wait      time.Duration // for the processor
}

func newSite(t testing.TB, key string) *site {
	t.Helper()
	return newSiteUnder(t, key, live.DefaultSettings(), exampleFiles(t))
}

func exampleFiles(t testing.TB) playback.Files {
	t.Helper()
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		t.Fatal(err)
	}
	trial, err := playback.LoadTrial("../examples/simulated-trial.csv", catalogue)
	if err != nil {
		t.Fatal(err)
	}
	return playback.Files{Catalogue: catalogue, Trial: trial}
}

func newSiteWith(t testing.TB, key string, settings tuning.Settings, files playback.Files) *site {
	t.Helper()
	all := live.DefaultSettings()
	all.Tuning = settings
	return newSiteUnder(t, key, all, files)
}

func newSiteUnder(t testing.TB, key string, settings live.Settings, files playback.Files) *site {
	t.Helper()
	settings.Patience.Assumed = playback.Patience(rerank.DefaultPatience())
	dir := t.TempDir()
	if test, isTest := t.(*testing.T); isTest { // A benchmark must wait for a real disk.
		dir = valkeytest.MemoryDir(test)
	}
	kept, err := store.OpenFolder(dir, 1_000_000)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kept.Close() })
	s := &site{now: time.Unix(1_800_000_000, 0), store: kept}
	s.contract, _ = t.(*testing.T)
	clock, log := func() time.Time { return s.now }, slog.New(slog.DiscardHandler)
	s.learnerAt.Store(s.now.UnixNano())
	regions := links.NewRegions()
	learner, err := live.Start(live.Options{
		Settings: settings, Files: files, MaxPlays: 1_000_000, Store: kept, Keys: new(ticket.Keeper), Log: log,
		Now:      func() time.Time { return time.Unix(0, s.learnerAt.Load()) },
		Learners: []links.Maker{regions.Learner},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(learner.Close)
	regions.Offer = learner.Offer
	s.histories, s.keys = bandwidth.NewStore(1000), ticket.Keyring{{Secret: ticket.Secret{1}}}
	gate := admission.NewGate(admission.Limits{
		MaxWait: 50 * time.Millisecond, BodyBytes: 4 << 20,
		Wait: func() admission.Wait { return admission.Wait{Usual: s.wait, AtLeast: s.wait} },
	})
	s.options = Options{Keys: strings.Fields(key), Log: log, Gate: gate}
	s.options.Feed = &feed.Service{
		Model: bandwidth.DefaultModel(), Patience: rerank.DefaultPatience(), Histories: s.histories, Policy: learner.Policy,
		Plays: learner, Keys: func() ticket.Keyring { return s.keys }, Now: clock, Random: rand.Uint64,
		Rollout: settings.Rollout, Regions: regions,
	}
	s.options.Metrics = NewMetrics(Gauges{
		Clients: s.histories.Len, StoreUp: kept.Up, Learner: learner, Wait: admission.NewWaitMeter(log),
	})
	s.main, err = Main(s.options)
	if err != nil {
		t.Fatal(err)
	}
	s.learner, s.admin = learner, admin.Routes(admin.Options{
		Learner: learner, Export: kept.Export, Playground: Playground(s.options), Metrics: s.options.Metrics.Handler(),
		Priors: regions.Priors, Forget: Forget(s.options, learner.Append), Describe: Describe, Keys: s.options.Keys, Log: log,
	})
	return s
}

// round has the learner take in the plays so far.
func (s *site) round(t testing.TB) {
	t.Helper()
	s.learnerAt.Store(s.now.UnixNano())
	if _, err := s.learner.Status(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (s *site) pin(t testing.TB, of playback.Cohort, treatment string) {
	t.Helper()
	command := operator.Command{Action: operator.Pin, Scope: of.Scope(), Treatment: treatment}
	if _, err := s.learner.Command(t.Context(), command); err != nil {
		t.Fatal(err)
	}
}

// call takes headers as name, value pairs.
func call(h http.Handler, method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func (s *site) post(path, body string) *httptest.ResponseRecorder {
	w := call(s.main, http.MethodPost, path, body)
	if s.contract != nil {
		checkContract(s.contract, path, body, w)
	}
	return w
}

// answer is either endpoint's answer, declared as a caller would.
type answer struct {
	Videos []struct {
		ID, Meta, Rendition json.RawMessage
		Index               int
		TransmitMs          int     `json:"transmit_ms"`
		ReadyMs             int     `json:"ready_ms"`
		POnTime             float64 `json:"p_on_time"`
		Fits                bool
		PreloadMs           int `json:"preload_ms"`
		PreloadBytes        int `json:"preload_bytes"`
		WaitMs              int `json:"wait_ms"`
		Treatment, Ticket   string
	}
	Treatments map[string]map[string]json.Number
	Bandwidth  struct {
		Kbps   float64
		Low    float64 `json:"low_kbps"`
		High   float64 `json:"high_kbps"`
		RTTMs  float64 `json:"rtt_ms"`
		Source string
	}
	Cohort struct {
		Device  string
		Cluster string `json:"network_cluster"`
	}
	Mode, Strategy, Shortened string
	Approximate               bool
	Skipped                   []struct{ Field, Reason string }
	Explain                   json.RawMessage
}

func (s *site) ok(t testing.TB, path, format string, args ...any) answer {
	t.Helper()
	w := s.post(path, fmt.Sprintf(format, args...))
	var a answer
	err := json.Unmarshal(w.Body.Bytes(), &a)
	if err != nil || w.Code != http.StatusOK || w.Header().Get("Content-Type") != "application/json" {
		t.Fatalf("%s: %d %s (%v)", path, w.Code, w.Body, err)
	}
	return a
}

func (a answer) ids() string {
	var ids []string
	for _, v := range a.Videos {
		ids = append(ids, string(v.ID))
	}
	return strings.Join(ids, " ")
}

func (a answer) skips() string { return fmt.Sprint(a.Skipped) }

func requireProblem(t testing.TB, w *httptest.ResponseRecorder, status int, detail string) {
	t.Helper()
	var p problem.Details
	err := json.Unmarshal(w.Body.Bytes(), &p)
	if err != nil || w.Code != status || p.Status != status || p.Title == "" || !strings.HasPrefix(p.Detail, detail) ||
		w.Header().Get("Content-Type") != "application/problem+json" {
		t.Errorf("%d %.300s, want %d %s", w.Code, w.Body, status, detail)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// list repeats an entry, with each # replaced by its place.
func list(n int, entry string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = strings.ReplaceAll(entry, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(entries, ",") + "]"
}

const three = `[{"id":"a","score":21.5,"size_bytes":5200000},{"id":"b","score":12,"size_bytes":700000},` +
	`{"id":"c","score":9.1,"size_bytes":450000,"content":"sd"}]`

// steady is ten seconds at 8,000 kbit/s.
var steady = list(10, `{"bytes":1000000,"duration_ms":1040,"ttfb_ms":40}`)
