package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/operator"
	"feedfit/playback/playlog"
	"feedfit/playback/store"
	"feedfit/playback/tuning"
)

func TestMain(m *testing.M) {
	valkeytest.Overlap(8)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plainKeys are ticket keys that seal nothing.
type plainKeys struct{}

func (plainKeys) Adopt(string) error              { return nil }
func (plainKeys) Rotated(time.Time) string        { return "key" }
func (plainKeys) Merged(string, time.Time) string { return "key" }

var discard = slog.New(slog.DiscardHandler)

// options have eight treatments, and a trial of 50 cohorts.
func options(t testing.TB, s store.Store) Options {
	text, trial := "treatment,level\n", new(playback.Trial)
	for i := range 8 {
		text += fmt.Sprintf("t%d,%[1]d\n", i)
	}
	for device := range 50 {
		row := playback.Row{Cohort: cohortOf(device)}
		for i := range 8 {
			row.Results = append(row.Results, playback.Result{Treatment: i, QoE: 90 - math.Abs(float64(i-device%8))})
		}
		trial.Cohorts = append(trial.Cohorts, row)
	}
	catalogue, err := playback.ReadCatalogue("test", strings.NewReader(text))
	must(t, err)
	return Options{
		Settings: DefaultSettings(), Files: playback.Files{Catalogue: catalogue, Trial: trial},
		MaxPlays: 100_000_000, Store: s, Keys: plainKeys{}, Now: time.Now, Log: discard, Interval: Interval,
	}
}

func cohortOf(device int) playback.Cohort {
	return playback.Cohort{Device: fmt.Sprint("phone ", device), Cluster: playback.Good, Content: playback.HD}
}

func start(t testing.TB, o Options) *Host {
	l, err := Start(o)
	must(t, err)
	t.Cleanup(l.Close)
	return l
}

func openFolder(t testing.TB, maxPlays int) store.Store {
	s, err := store.OpenFolder(t.TempDir(), maxPlays)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func openValkey(t testing.TB, server *valkeytest.Server, maxPlays int) store.Store {
	s, err := store.OpenValkey(valkey.MustParseURL(server.URL()), maxPlays, discard)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// claimsOf gives one client's plays of one list.
func claimsOf(policy *playback.Policy, of playback.Cohort, plays int, now time.Time, rng *rand.Rand) []playback.Claim {
	_, served := policy.Assign(rng.Uint64(), of)
	claims, client := make([]playback.Claim, plays), playback.Client(rng.Uint32())
	for i := range claims {
		figures := playback.PlayMetrics{StartupMs: 400 * rng.ExpFloat64(), Stalls: rng.Int64N(10) / 9}
		figures.DegradedShare = max(0, 3*rng.Float64()-2)
		play := playback.Play{Served: served, PlayMetrics: figures, Client: client, AtMs: now.UnixMilli()}
		claims[i] = playback.Claim{Play: play, Serial: rng.Uint64(), Expires: now.Add(playback.TicketLife)}
	}
	return claims
}

// catchUp has a learner fold in the plays so far, and a leader save what is urgent.
func catchUp(t testing.TB, l *Host) {
	_, err := l.Status(t.Context())
	must(t, err)
}

// Traffic is five times the capacity for three days, with evenings three times as busy as nights, and then falls away.
func TestSamplingIsEvenOverTimeAndGroupsAndEndsByItself(t *testing.T) {
	t.Parallel()
	const capacity = 4000
	var clock atomic.Int64
	clock.Store(1_800_000_000_000)
	o, rng := options(t, openFolder(t, capacity)), rand.New(rand.NewPCG(1, 0))
	o.MaxPlays, o.Interval, o.Settings.Tuning.Holdout = capacity, 0, 0.5
	o.Files.Trial.Cohorts = o.Files.Trial.Cohorts[:5]
	o.Now = func() time.Time { return time.UnixMilli(clock.Load()) }
	l := start(t, o)
	var offered, kept [2][4]float64 // These count the third day's plays, by group and by quarter of the day.
	var status Status
	for hour := range 5 * 24 {
		perHour := 5 * capacity / 24 * (1 + math.Sin(float64(hour)*math.Pi/12)/2)
		if hour >= 3*24 {
			perHour /= 10
		}
		var claims []playback.Claim
		for range int(perHour) {
			claims = append(claims, claimsOf(l.Policy(), cohortOf(0), 1, o.Now(), rng)...)
		}
		verdicts, err := l.Add(claims) // A folder takes many clients' claims at once.
		must(t, err)
		for i, verdict := range verdicts {
			if verdict == playback.NoRoom {
				t.Fatal("there is no room in hour", hour)
			}
			if group, quarter := claims[i].Group/playback.Tuned, hour%24/6; hour/24 == 2 {
				offered[group][quarter]++
				kept[group][quarter] += map[playback.Verdict]float64{playback.Counted: 1}[verdict]
			}
		}
		for range 4 { // Pruning follows a few rounds behind.
			clock.Add((15 * time.Minute).Milliseconds())
			status, err = l.Status(t.Context())
			must(t, err)
		}
		if usage, _ := o.Store.Log().Count(playlog.Sample{}, o.Now()); usage.Kept > capacity {
			t.Errorf("%d keys in hour %d", usage.Kept, hour)
		}
	}
	for group := range kept {
		for quarter := range kept[group] {
			if share := kept[group][quarter] / offered[group][quarter]; share < 0.14 || share > 0.21 {
				t.Errorf("%.3f of group %d is kept in quarter %d", share, group, quarter)
			}
		}
	}
	if status.SampleShare != 1 {
		t.Errorf("the share is still %v", status.SampleShare)
	}
}

// blockingStore is a store whose log cannot be read while it is locked.
type blockingStore struct {
	store.Store
	blockingLog
}

type blockingLog struct {
	playlog.Log
	lock *sync.Mutex
}

func (s blockingStore) Log() playlog.Log { return s.blockingLog }

func (s blockingLog) Read(after playback.Cursor) ([]playback.Entry, bool, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.Log.Read(after)
}

func TestAStuckLearnerLosesTheLease(t *testing.T) {
	t.Parallel()
	server, lock := valkeytest.Start(t), new(sync.Mutex)
	shared := openValkey(t, server, 1000)
	first := start(t, options(t, blockingStore{shared, blockingLog{shared.Log(), lock}}))
	second := start(t, options(t, openValkey(t, server, 1000)))
	valkeytest.Eventually(t, "the first leads", func() bool { return first.Leads() && !second.Leads() })
	lock.Lock()
	defer lock.Unlock()
	valkeytest.Eventually(t, "the second takes over", func() bool { return second.Leads() && !first.Leads() })
}

// hookedStore is a store that calls a function before each poll, and fails the poll with its error.
type hookedStore struct {
	store.Store
	beforePoll func() error
}

func (s *hookedStore) Poll(p store.Presence) (store.Head, error) {
	if err := s.beforePoll(); err != nil {
		return store.Head{}, err
	}
	return s.Store.Poll(p)
}

// cutOff gives a store that cannot be polled while cut is set.
func cutOff(s store.Store, cut *atomic.Bool) store.Store {
	return &hookedStore{s, func() error {
		if cut.Load() {
			return errors.New("cut off")
		}
		return nil
	}}
}

// Replicas find a new primary some seconds apart.
func TestACanaryThatIsFirstBackFromAnOutageChangesNothing(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	var oldCut, canaryCut atomic.Bool
	oldStore, canaryStore := cutOff(openValkey(t, server, 1000), &oldCut), cutOff(openValkey(t, server, 1000), &canaryCut)
	old, o := start(t, options(t, oldStore)), options(t, canaryStore)
	o.Files.Trial = nil
	canary := start(t, o)

	canaryCut.Store(true)
	oldCut.Store(true)
	time.Sleep(store.LeaseTime)
	canaryCut.Store(false)
	time.Sleep(2 * time.Second)
	oldCut.Store(false)
	catchUp(t, old)
	if old.Snapshot().Catalogue.Differs || !canary.Snapshot().Catalogue.Differs {
		t.Error("the canary's files are being served")
	}
}

func TestACanaryThatStartsAsAnOutageEndsChangesNothing(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	var oldCut atomic.Bool
	old := start(t, options(t, cutOff(openValkey(t, server, 1000), &oldCut)))
	oldCut.Store(true)
	time.Sleep(store.LeaseTime + 2*Interval)
	for range 2 {
		o := options(t, openValkey(t, server, 1000))
		o.Files.Trial = nil
		start(t, o)
	}
	oldCut.Store(false)
	catchUp(t, old)
	if old.Snapshot().Catalogue.Differs {
		t.Error("a canary's files are being served")
	}
}

// slowStore is a store that is slow to give the files.
type slowStore struct{ store.Store }

func (s slowStore) Setting(name store.Name) (store.Setting, error) {
	if name == store.Files {
		time.Sleep(store.LeaseTime / 2)
	}
	return s.Store.Setting(name)
}

func TestACanaryThatIsSlowToReadTheStoreChangesNothing(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	start(t, options(t, openValkey(t, server, 1000)))
	o := options(t, slowStore{openValkey(t, server, 1000)})
	o.Files.Trial = nil
	if !start(t, o).Snapshot().Catalogue.Differs {
		t.Error("the canary's files are being served")
	}
}

func TestACommandThatWasGivenUpOnIsDropped(t *testing.T) {
	t.Parallel()
	s := &hookedStore{openFolder(t, 1000), func() error { return nil }}
	o := options(t, s)
	o.Interval = 0
	l := start(t, o)
	ctx, giveUp := context.WithCancel(t.Context())
	answered := make(chan struct{})
	s.beforePoll = func() error {
		giveUp()
		<-answered
		return nil
	}
	_, commandErr := l.Command(ctx, operator.Command{Action: operator.Pause})
	close(answered)
	status, err := l.Status(t.Context())
	must(t, err)
	if !errors.Is(commandErr, ErrUnavailable) || status.Paused {
		t.Errorf("the command got %v, and paused is %v", commandErr, status.Paused)
	}
}

// overtakenStore lets another replica act just after a poll.
type overtakenStore struct {
	store.Store
	afterPoll func()
}

func (s *overtakenStore) Poll(p store.Presence) (store.Head, error) {
	defer s.afterPoll()
	return s.Store.Poll(p)
}

func TestOfTwoRotationsOnOneRevisionOnlyTheFirstActs(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	rotate := func(replica *Host) error {
		_, err := replica.Command(t.Context(), operator.Command{Action: operator.Rotate, Seen: new(operator.Revision)})
		return err
	}
	first, s := start(t, options(t, openValkey(t, server, 1000))), &overtakenStore{openValkey(t, server, 1000), func() {}}
	o := options(t, s)
	o.Interval = 0
	second := start(t, o)
	s.afterPoll = sync.OnceFunc(func() {
		if err := rotate(first); err != nil {
			t.Error(err)
		}
	})
	err := rotate(second)
	if _, refused := errors.AsType[operator.Conflict](err); !refused {
		t.Errorf("the second rotation got %v", err)
	}
}

// The store goes back to an earlier moment, as it does when a standby that was behind is promoted.
func TestWhatAFailoverLosesIsPutBack(t *testing.T) {
	t.Parallel()
	server, rng := valkeytest.Start(t), rand.New(rand.NewPCG(2, 0))
	leader := start(t, options(t, openValkey(t, server, 1000)))
	command := func(action operator.Action, treatment string) {
		command := operator.Command{Action: action, Treatment: treatment}
		if action != operator.Ban {
			command.Scope = cohortOf(1).Scope()
		}
		_, err := leader.Command(t.Context(), command)
		must(t, err)
	}
	command(operator.Ban, "t1")
	catchUp(t, leader)
	server.Do("SAVE")
	_, err := leader.Add(claimsOf(leader.Policy(), cohortOf(1), 5, time.Now(), rng))
	must(t, err)
	command(operator.Ban, "t2")
	command(operator.Restart, "")
	catchUp(t, leader)
	revision := func() string { return server.Do("HGET", "feedfit:{state}:meta", "revision") }
	lost := revision()
	server.Restart()

	// A new replica that came first could take the lease, if the saved one has run out.
	valkeytest.Eventually(t, "the leader saves again", func() bool { return revision() >= lost })
	valkeytest.Eventually(t, "a new replica has it all", func() bool {
		o := options(t, openValkey(t, server, 1000))
		o.Interval = 0
		fresh, err := Start(o)
		if err != nil {
			return false
		}
		defer o.Store.Close()
		defer fresh.Close()
		status, _ := fresh.Status(t.Context())
		detail, _ := fresh.Cohort(t.Context(), cohortOf(1))
		return fmt.Sprint(status.Bans, detail.Phase, detail.Plays) == "[t1 t2]bootstrap5"
	})
}

func TestAFollowerThatTakesOverCountsEachPlayOnceThroughEvictions(t *testing.T) {
	t.Parallel()
	server, rng := valkeytest.Start(t), rand.New(rand.NewPCG(3, 0))
	launch := func() (Options, *Host) {
		o := options(t, openValkey(t, server, 100_000))
		o.Settings.Tuning.MaxCohorts = 40
		l, err := Start(o)
		must(t, err)
		return o, l
	}
	o, leader := launch()
	for generation := range 4 {
		next, follower := launch()
		for i := range 200 {
			of := cohortOf(i % 10)
			if i%2 == 1 {
				of.Device = fmt.Sprint("invented ", generation, i)
			}
			_, err := follower.Add(claimsOf(follower.Policy(), of, 3, time.Now(), rng))
			must(t, err)
			if i%50 == 0 {
				catchUp(t, follower)
			}
		}
		leader.Close()
		must(t, o.Store.Close())
		o, leader = next, follower
		valkeytest.Eventually(t, "the follower leads", leader.Leads)
		detail, err := leader.Cohort(t.Context(), cohortOf(2))
		must(t, err)
		page, err := leader.Cohorts(t.Context(), tuning.Query{})
		must(t, err)
		if want := int64(60 * (generation + 1)); detail.Plays != want || page.Total > 90 {
			t.Errorf("%d plays of %d, in %d cohorts", detail.Plays, want, page.Total)
		}
	}
	leader.Close()
}

func TestABacklogOfInventedNamesIsEvictedAsItIsFolded(t *testing.T) {
	t.Parallel()
	o, rng := options(t, openFolder(t, 100_000)), rand.New(rand.NewPCG(4, 0))
	o.Settings.Tuning.MaxCohorts, o.Interval = 2000, 0
	l := start(t, o)
	var claims []playback.Claim
	for device := range 14_000 {
		claims = append(claims, claimsOf(l.Policy(), cohortOf(device), 1, time.Now(), rng)...)
	}
	_, err := l.Add(append(claims, claimsOf(l.Policy(), cohortOf(0), 2, time.Now(), rng)...))
	must(t, err)
	page, err := l.Cohorts(t.Context(), tuning.Query{Limit: 1, BusiestFirst: true})
	must(t, err)
	if page.Total > 2050 || page.Cohorts[0].Plays != 3 {
		t.Errorf("%d cohorts, of which the busiest has %d plays", page.Total, page.Cohorts[0].Plays)
	}
}
