package tuning

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/experiment"
	"feedfit/playback/guardrail"
	"feedfit/playback/learner"
	"feedfit/playback/operator"
)

// The simulations keep little and allocate much, so by default they would spend a fifth of their time collecting.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

const treatments = 12

// hill is a device whose stalls grow with the distance from its best treatment.
func hill(best int) func(int) float64 {
	return func(treatment int) float64 { return 0.05 + 0.03*math.Abs(float64(treatment-best)) }
}

// world is tuning and its peers, with clients to serve, a clock that tests move, and a store in memory.
type world struct {
	*Learner
	group       *learner.Group
	guardrails  *guardrail.Learner
	experiments *experiment.Learner

	t       testing.TB
	options options
	clock   time.Time
	rng     *rand.Rand
	stalls  func(treatment int) float64

	log       []playback.Entry // not yet trimmed
	position  uint64
	documents map[string][]byte
	stored    []byte // the commands
}

type options struct {
	Settings
	playback.Files
	Guardrails guardrail.Settings
	Unmeasured bool // leaves out the experiments, which tuning never reads
}

// everywhere is given to a command that takes no cohort.
var everywhere playback.Cohort

var newPhone = playback.Cohort{Device: "new", Cluster: playback.Good, Content: playback.HD}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// catalogueOf is t0 to t11, but for replacements in its text.
func catalogueOf(t testing.TB, replacements ...string) *playback.Catalogue {
	text := "treatment,level\n"
	for i := range treatments {
		text += fmt.Sprintf("t%d,%d\n", i, i)
	}
	catalogue, err := playback.ReadCatalogue("test", strings.NewReader(strings.NewReplacer(replacements...).Replace(text)))
	must(t, err)
	return catalogue
}

func filesOf(catalogue *playback.Catalogue, trial *playback.Trial) playback.Files {
	return playback.Files{Catalogue: catalogue, Trial: trial}
}

func trialCohort(i int) playback.Cohort {
	return playback.Cohort{
		Device: fmt.Sprint("old", i%5), Cluster: playback.Good + playback.Cluster(i/5), Content: playback.HD,
	}
}

// newWorld has a trial of seven cohorts. The best treatment of trialCohort(3) is t9.
func newWorld(t testing.TB, change func(*options)) *world {
	w := &world{
		t: t, clock: time.Unix(1_800_000_000, 0).UTC(), rng: rand.New(rand.NewPCG(1, 0)), stalls: hill(9),
		documents: map[string][]byte{}, stored: []byte("{}"),
	}
	w.options.Settings, w.options.Guardrails = DefaultSettings(), guardrail.DefaultSettings()
	w.options.Files, w.options.MinPlays = filesOf(catalogueOf(t), &playback.Trial{}), 2000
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

// crash starts new learners on what the last ones had stored.
func (w *world) crash() {
	w.t.Helper()
	commands := new(operator.Commands)
	must(w.t, json.Unmarshal(w.stored, commands))
	w.group = learner.NewGroup(w.options.Files, commands)
	docs, settings := &w.group.Documents, w.options.Settings
	w.Learner, w.guardrails = New(settings, docs), guardrail.New(w.options.Guardrails, settings.Settings, docs)
	w.experiments = experiment.New(experiment.Settings{MaxClients: 10_000}, settings.Scoring, docs)
	w.group.Learners, w.group.Leads = []learner.Learner{w.guardrails, w.Learner}, true
	if !w.options.Unmeasured {
		w.group.Learners = append(w.group.Learners, w.experiments)
	}
	for _, name := range learner.Order(slices.Collect(maps.Keys(w.documents))) {
		must(w.t, w.group.Load(name, w.documents[name]))
	}
	w.fold()
}

func (w *world) setFiles(files playback.Files) {
	w.group.Set(files, w.group.Commands)
	w.inspect()
}

// inspect has the learners fold in the log and publish.
func (w *world) inspect() Inspector {
	w.fold()
	return w.Inspect(w.group.Publish(), azeem.Unpaced)
}

func (w *world) do(action operator.Action, of playback.Cohort, treatment string) error {
	command := operator.Command{Action: action, Treatment: treatment}
	if of != everywhere {
		command.Scope = of.Scope()
	}
	return w.run(command)
}

func (w *world) run(command operator.Command) error {
	facts, refusal := w.inspect().Check(command)
	commands, err := w.group.Commands.With(command, facts)
	if refusal != nil || err != nil {
		return errors.Join(refusal, err)
	}
	w.group.Set(w.group.Files, &commands)
	w.inspect()
	w.stored, err = json.Marshal(commands)
	return err
}

func (w *world) policy() *playback.Policy { return w.group.Policy }

func (w *world) report(client uint64, of playback.Cohort, stalls func(int) float64) {
	treatment, served := w.policy().Assign(client, of)
	place, _ := w.catalogue.Find(treatment.ID)
	play := playback.Play{Served: served, Client: playback.Client(client)}
	if w.rng.Float64() < stalls(place) {
		play.Stalls = 1
	}
	w.append(play)
}

func (w *world) append(plays ...playback.Play) {
	w.position++
	partition := int(plays[0].Client % playback.Partitions)
	w.log = append(w.log, playback.Entry{Partition: partition, Position: w.position, Plays: plays})
}

func (w *world) fold() {
	w.group.Now = w.clock
	w.group.Publish()
	cursor := w.group.Cursor()
	for i, e := range w.log {
		if e.Position > cursor[e.Partition] {
			w.group.Fold(&w.log[i])
		}
	}
}

func (w *world) save(names []string) {
	w.t.Helper()
	for _, name := range names {
		document, err := w.group.Encode(name)
		must(w.t, err)
		w.documents[name] = document
		if document == nil {
			delete(w.documents, name)
		}
		w.group.Saved(map[string][]byte{name: document})
	}
}

func (w *world) checkpoint() {
	w.fold()
	w.save(w.group.UnsavedNames())
	w.log = nil
}

func (w *world) finishTrial() {
	for w.inspect().Status().Trial != nil {
		w.play(newPhone, 1000)
	}
}

func (w *world) round() {
	w.t.Helper()
	w.fold()
	for range 2 { // The second pass sees what the first has stopped, and has any predictor that it asked for.
		for w.group.Advance() {
		}
		if training := w.Training(); training != nil {
			training.Run(azeem.Unpaced)
			training.Install()
		}
		w.group.Publish()
	}
	w.save(w.group.UrgentNames())
	if len(w.log) > 10_000 {
		w.checkpoint()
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
	all := w.inspect().Cohorts(Query{Limit: 1000}).Cohorts
	if i := slices.IndexFunc(all, func(s CohortStatus) bool { return s.Cohort == of }); i >= 0 {
		return all[i]
	}
	return CohortStatus{}
}

// overall is the learners' parts of the service's status.
type overall struct {
	Status
	operator.Controls
	experiment.Report
	Census
}

func (w *world) overall() overall {
	in := w.inspect()
	return overall{in.Status(), w.group.Commands.Clone(), w.experiments.Report(&w.group.View, azeem.Unpaced), in.Census()}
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
		if treatment, served := w.policy().Assign(client, of); served.Group != playback.Holdout {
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
