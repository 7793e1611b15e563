package live

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/azeem"
)

// memoryStore is a Store whose writes can fail.
type memoryStore struct {
	plays     []playback.Play
	dropped   uint64
	documents map[string]json.RawMessage
	fault     error
	synced    bool
}

func (s *memoryStore) Plays(after uint64, most int, _ func()) ([]playback.Play, uint64, error) {
	from := int(max(after, s.dropped))
	to := min(from+most, len(s.plays))
	return slices.Clone(s.plays[from:to]), uint64(to), nil
}

func (s *memoryStore) Sync(_ bool, apply func(playback.Changes) error) (bool, error) {
	if s.synced {
		return true, nil
	}
	s.synced = true
	return true, apply(playback.Changes{Whole: true, Documents: s.documents})
}

func (s *memoryStore) Save(documents map[string]json.RawMessage, dropThrough uint64) error {
	if s.fault == nil {
		maps.Copy(s.documents, documents)
		maps.DeleteFunc(s.documents, func(_ string, document json.RawMessage) bool { return document == nil })
		s.dropped = max(s.dropped, dropThrough)
	}
	return s.fault
}

const treatments = 12

// hill is a device whose stalls grow with the distance from its best treatment.
func hill(best int) func(int) float64 {
	return func(treatment int) float64 { return 0.05 + 0.03*math.Abs(float64(treatment-best)) }
}

// world is a learner with clients to serve, and a clock that tests move.
type world struct {
	*Learner
	t       *testing.T
	options Options
	store   *memoryStore
	clock   time.Time
	rng     *rand.Rand
	stalls  func(treatment int) float64
}

var newPhone = playback.Cohort{Device: "new", Cluster: playback.Good, Content: playback.HD}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// catalogueOf is t0 to t11, but for replacements in its text.
func catalogueOf(t *testing.T, replacements ...string) *playback.Catalogue {
	text := "treatment,level\n"
	for i := range treatments {
		text += fmt.Sprintf("t%d,%d\n", i, i)
	}
	catalogue, err := playback.ReadCatalogue("test", strings.NewReader(strings.NewReplacer(replacements...).Replace(text)))
	must(t, err)
	return catalogue
}

func trialCohort(i int) playback.Cohort {
	return playback.Cohort{Device: fmt.Sprint("old", i%5), Cluster: playback.Good + playback.Cluster(i/5), Content: playback.HD}
}

// newWorld has a trial of seven cohorts. The best treatment of trialCohort(3) is t9.
func newWorld(t *testing.T, change func(*Options)) *world {
	w := &world{
		t: t, store: &memoryStore{documents: map[string]json.RawMessage{}}, clock: time.Unix(1_800_000_000, 0).UTC(),
		rng: rand.New(rand.NewPCG(1, 0)), stalls: hill(9),
	}
	w.options = Options{
		Settings: DefaultSettings(), Catalogue: catalogueOf(t), Trial: &playback.Trial{}, Store: w.store,
		Now: func() time.Time { return w.clock }, Pace: azeem.Unpaced, Log: slog.New(slog.DiscardHandler),
	}
	w.options.MinPlays = 2000
	for i, best := range []int{3, 3, 7, 9, 11, 11, 7} {
		row := playback.Row{Cohort: trialCohort(i)}
		for treatment := range treatments {
			row.Results = append(row.Results, playback.Result{Treatment: treatment, QoE: 100 - 65*hill(best)(treatment)})
		}
		w.options.Trial.Cohorts = append(w.options.Trial.Cohorts, row)
	}
	if change != nil {
		change(&w.options)
	}
	w.crash()
	return w
}

// crash starts a new learner on what the last one had stored.
func (w *world) crash() {
	w.Learner, w.store.synced = New(w.options), false
	w.overall()
}

func (w *world) report(client uint64, of playback.Cohort, stalls func(int) float64) {
	treatment, served := w.Policy().Assign(client, of)
	place, _ := w.catalogue.Find(treatment.ID)
	play := playback.Play{Served: served, Lane: uint8(client % playback.Lanes)}
	if w.rng.Float64() < stalls(place) {
		play.Stalls = 1
	}
	w.store.plays = append(w.store.plays, play)
}

func (w *world) round() {
	w.t.Helper()
	for more := true; more; {
		var err error
		more, err = w.Round()
		must(w.t, err)
		more = w.Train(azeem.Unpaced) || more
	}
}

// play has new clients play once each, and lets an hour pass.
func (w *world) play(of playback.Cohort, plays int) {
	for range plays {
		w.report(w.rng.Uint64(), of, w.stalls)
	}
	w.clock = w.clock.Add(time.Hour)
	w.round()
}

func (w *world) status(of playback.Cohort) CohortStatus {
	w.t.Helper()
	all, _, err := w.Cohorts(Query{Limit: 1000})
	must(w.t, err)
	if i := slices.IndexFunc(all, func(s CohortStatus) bool { return s.Cohort == of }); i >= 0 {
		return all[i]
	}
	return CohortStatus{}
}

func (w *world) overall() Status {
	w.t.Helper()
	status, err := w.Status()
	must(w.t, err)
	return status
}

// until plays for as long as it takes the cohort to reach a phase.
func (w *world) until(of playback.Cohort, phase playback.Phase) {
	w.t.Helper()
	for hours := 0; w.status(of).Phase != phase; hours++ {
		if hours == 500 {
			w.t.Fatalf("never %s: %+v", phase, w.status(of))
		}
		w.play(of, 1000)
	}
}

// served is what the policy really gives, by treatment, outside the holdout.
func (w *world) served(of playback.Cohort) map[string]float64 {
	shares, clients := map[string]float64{}, 0.0
	for client := range uint64(5000) {
		if treatment, served := w.Policy().Assign(client, of); served.Group != playback.Holdout {
			shares[treatment.ID]++
			clients++
		}
	}
	for id := range shares {
		shares[id] /= clients
	}
	return shares
}

func (w *world) set(of playback.Cohort) string {
	return strings.Join(slices.Sorted(maps.Keys(w.served(of))), " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s = %v, want %v to %v", what, got, low, high)
	}
}
