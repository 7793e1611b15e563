package experiment

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// fill has clients play four videos each, as changed.
func (w *world) fill(clients int, change func(p *playback.Play, video int) (reported bool)) {
	for range clients {
		first := w.newClient()
		for video := range 4 {
			p := w.watching(first)
			reported := change == nil || change(&p, video)
			if reported {
				w.play(p)
			}
		}
	}
}

func TestViewersWhoLeaveSoonerLowerTheirArm(t *testing.T) {
	w := newWorld(1, 0.2)
	w.fill(5000, func(p *playback.Play, video int) bool {
		if !isControl(*p) {
			p.WatchMs.Value, p.StartupMs = 1.2*p.WatchMs.Value, 0.5*p.StartupMs
		}
		return isControl(*p) || video < 2
	})
	r := w.look().Ranking
	covers(t, "watch time", r.WatchTime, 0.6, 0.03)
	covers(t, "waiting", r.Waiting, 0.5, 0.08)
	covers(t, "data", r.Data, 1/1.2, 0.03)
	if r.Clients+r.ControlClients != 5000 || r.Mismatch || r.ControlShare != 0.2 || !r.Running || r.SampleShare != 1 {
		t.Errorf("%+v", r)
	}
}

// The plan has no effect on watch time here, but its lighter videos make the keenest viewers' links look slower.
func TestAClientStaysInTheClusterThatItBeganIn(t *testing.T) {
	w := newWorld(1, 0.5)
	w.fill(6000, func(p *playback.Play, video int) bool {
		p.Cluster = playback.Poor + playback.Cluster(p.Client/playback.Partitions%2)
		if video > 0 && !isControl(*p) && p.WatchMs.Value > 10_000 {
			p.Cluster = playback.Poor
		}
		return true
	})
	clusters := w.look().Ranking.ByCluster
	within(t, "clusters", float64(len(clusters)), 2, 2)
	for _, c := range clusters {
		covers(t, c.Cluster.String(), c.WatchTime, 1, 0.03)
		within(t, "its clients", float64(c.Clients), 1400, 1600)
	}
}

// Were their failed plays taken for a watch time of 0, the arm with fewer failures would seem to watch more.
func TestAppsThatSendOutcomesButNoWatchTimeAreLeftOutOfIt(t *testing.T) {
	w := newWorld(1, 0.5)
	w.fill(5000, func(p *playback.Play, video int) bool {
		if isOldApp := p.Client/playback.Partitions%2 == 0; isOldApp {
			p.WatchMs = playback.Optional{}
			if isControl(*p) && video == 1 {
				p.Outcome, p.Bytes = playback.OutcomeLeftWaiting, known(1e7)
			}
		}
		return true
	})
	r := w.look().Ranking
	covers(t, "watch time", r.WatchTime, 1, 0.03)
	covers(t, "data", r.Data, 1, 0.03)
}

// One control client in ten leaves its first video unseen. Only one app in five sends watch time, and never a 0.
func TestViewersWhoSawNothingCountOnlyAsFarAsAppsSendWatchTime(t *testing.T) {
	w := newWorld(1, 0.5)
	w.fill(20_000, func(p *playback.Play, video int) bool {
		app, leaves := p.Client/playback.Partitions%5, isControl(*p) && p.Client/playback.Partitions/5%10 == 0
		if app > 0 || leaves {
			p.WatchMs = playback.Optional{}
		}
		if leaves {
			p.Outcome = playback.OutcomeLeftWaiting
		}
		return !leaves || video == 0
	})
	r := w.look().Ranking
	covers(t, "watch time", r.WatchTime, 1/0.9, 0.04)
	covers(t, "data", r.Data, 36.0/37, 0.03)
}

func TestWhatAppsLeaveOutIsNotTakenForZero(t *testing.T) {
	check := func(what, want string, change func(*playback.Play)) {
		t.Helper()
		w := newWorld(1, 0.5)
		w.fill(1000, func(p *playback.Play, _ int) bool { change(p); return true })
		got := ""
		r := w.look().Ranking
		for _, ratio := range []*stats.Comparison{r.WatchTime, r.Waiting, r.Data} {
			switch {
			case ratio == nil:
				got += "?"
			case ratio.High < 1:
				got += "-"
			case ratio.Low > 1:
				got += "+"
			default:
				got += "="
			}
		}
		if got != want {
			t.Errorf("%s: watch time, waiting and data are %s, want %s", what, got, want)
		}
	}
	half := func(p *playback.Play) bool { return !isControl(*p) && p.Client/playback.Partitions%2 == 0 }
	check("only the first four figures", "???", func(p *playback.Play) { p.Viewing = playback.Viewing{} })
	check("no bytes", "==?", func(p *playback.Play) { p.Bytes = playback.Optional{} })
	check("no watch time", "?=?", func(p *playback.Play) { p.WatchMs = playback.Optional{} })
	check("stalls of no stated length", "=?=", func(p *playback.Play) { p.Stalls, p.StallMs = 1, playback.Optional{} })
	check("no stall_ms where there was no stall", "===", func(p *playback.Play) { p.StallMs = playback.Optional{} })
	check("older apps in one arm", "===", func(p *playback.Play) {
		if half(p) {
			p.Viewing = playback.Viewing{}
		}
	})
	check("viewers who never saw a frame", "-=+", func(p *playback.Play) {
		if half(p) {
			p.WatchMs, p.Outcome = playback.Optional{}, playback.OutcomeLeftWaiting
		}
	})
}

func TestOneClientsFloodHardlyMovesAFigure(t *testing.T) {
	w := newWorld(1, 0.1)
	w.fill(900, nil)
	before, flood := w.look().Ranking, w.newClient()
	flood.Ranking, flood.StartupMs, flood.WatchMs, flood.Bytes = playback.RankingControl, 290e3, known(8e7), known(9e9)
	for range 3000 {
		w.play(flood)
	}
	after := w.look().Ranking
	within(t, "watch time", after.WatchTime.Ratio/before.WatchTime.Ratio, 0.99, 1.01)
	within(t, "waiting", after.Waiting.Ratio/before.Waiting.Ratio, 0.97, 1.03)
	within(t, "data", after.Data.Ratio/before.Data.Ratio, 0.99, 1.01)
}

func TestArmsThatDoNotFitTheSplitAreWarnedOf(t *testing.T) {
	for _, c := range []struct {
		clients int
		lost    float64
	}{{600, 0.6}, {100_000, 0.04}} {
		w := newWorld(1, 0.5)
		for range c.clients {
			p := w.newClient()
			if isControl(p) || w.rng.Float64() > c.lost {
				w.play(p)
			}
		}
		if r := w.look().Ranking; !r.Mismatch {
			t.Errorf("no warning with %d and %d clients", r.Clients, r.ControlClients)
		}
	}
}

// The log keeps every client at first, then a tenth of them, and then a third. One arm is nine times the other.
func TestSamplingByTheLogAndByTheRunBiasesNothing(t *testing.T) {
	w := newWorld(1, 0.1)
	w.MaxClients = 20_000
	clients := make([]playback.Play, 50_000)
	for i := range clients {
		clients[i] = w.newClient()
	}
	for _, share := range []float64{1, 0.1, 0.1, 0.33} {
		for _, p := range clients {
			p = w.watching(p)
			if !isControl(p) {
				p.WatchMs.Value *= 1.1
			}
			if float64(p.Client) < share*math.MaxUint32 {
				w.play(p)
			}
		}
	}
	r := w.look().Ranking
	covers(t, "watch time", r.WatchTime, 1.1, 0.05)
	within(t, "clients", float64(r.Clients+r.ControlClients), 20_000, 20_000+playback.Partitions)
	within(t, "the sample's share", r.SampleShare, 0.39, 0.41)
	if r.Mismatch {
		t.Error("a mismatch")
	}
}

func TestRunsAreKeptApart(t *testing.T) {
	w := newWorld(1, 0.1)
	expect := func(what string, controlShare float64, clients int) {
		t.Helper()
		w.compared, w.group.Now = nil, w.group.Now.Add(time.Hour)
		if r := w.look().Ranking; r.ControlShare != controlShare || r.Clients+r.ControlClients != clients {
			t.Errorf("%s: %d clients at %v, want %d at %v",
				what, r.Clients+r.ControlClients, r.ControlShare, clients, controlShare)
		}
	}
	as := func(change func(*playback.Play)) func(*playback.Play, int) bool {
		return func(p *playback.Play, _ int) bool { change(p); return true }
	}
	w.fill(1000, nil)
	w.fill(500, as(func(p *playback.Play) { p.Ranking = playback.RankingCaller }))
	w.fill(500, as(func(p *playback.Play) { p.Ranking = playback.RankingShadow }))
	expect("lists outside the experiment", 0.1, 1000)
	for _, other := range []playback.Split{2000, 3000, 5000} {
		w.fill(700, as(func(p *playback.Play) { p.Split = other }))
		expect("a replica with another share", 0.1, 1000)
	}
	w.Control = 5000
	expect("that share everywhere", 0.5, 700)
	w.Control = 0
	w.fill(500, nil)
	expect("after the launch", 0.5, 700)
	w.policy.Round++
	expect("a restart after the launch", 0.5, 700)
	w.policy.Round--

	for _, round := range []uint8{1, 100, 200, 255, 0} {
		late := w.policy.Round
		w.Control, w.policy.Round = 5000, round
		expect("a restart", 0.5, 0)
		w.fill(900, nil)
		w.fill(300, as(func(p *playback.Play) { p.Round = late }))
		expect("late plays from before it", 0.5, 900)
	}
}

func TestTheHoldoutGetsTheSameFigures(t *testing.T) {
	w := newWorld(1, 0)
	w.fill(6000, func(p *playback.Play, _ int) bool {
		p.Group = []playback.Group{playback.Holdout, playback.Tuned, playback.InTrial}[p.Client%3]
		if p.Group != playback.Holdout {
			p.Bytes.Value *= float64(p.Group)
		}
		return true
	})
	r := w.look().Playback
	covers(t, "watch time", r.WatchTime, 1, 0.03)
	covers(t, "data", r.Data, float64(playback.Tuned), 0.03)
	w.policy.Terms.Default++
	if r := w.look().Playback; r.Clients != 0 || r.WatchTime != nil {
		t.Errorf("under another default: %+v", r)
	}
}

// save gives the documents of a checkpoint.
func (w *world) save(t testing.TB) map[string][]byte {
	all := map[string][]byte{}
	for _, name := range w.group.UnsavedNames() {
		var err error
		if all[name], err = w.group.Encode(name); err != nil {
			t.Fatal(err)
		}
	}
	w.group.Saved(all)
	return all
}

func TestTheFiguresSurviveACrashAndAnyLayoutOfTheLog(t *testing.T) {
	w := newWorld(1, 0.5)
	w.MaxClients = 1000
	clients := make([]playback.Play, 1500)
	for i := range clients {
		clients[i] = w.newClient()
		clients[i].Group, clients[i].Heft = playback.Holdout+playback.Group(i%2*2), playback.Light+playback.Heft(i%3/2)
	}
	var log []playback.Entry
	var documents map[string][]byte
	for i := range 20_000 {
		p := w.watching(clients[w.rng.IntN(len(clients))])
		p.BitrateKbps, p.DegradedShare = 1000*w.rng.Float32(), w.rng.Float64()
		log, w.group.Now = append(log, w.entry(p)), w.group.Now.Add(time.Second)
		w.group.Fold(&log[i])
		if i == 12_000 {
			documents = w.save(t)
		}
	}
	other := newWorld(2, 0.5)
	other.MaxClients = 1000
	for name, document := range documents {
		if err := other.group.Load(name, document); err != nil {
			t.Fatal(err)
		}
	}
	// A folder's log has one partition, whose entries mix clients.
	folder := newWorld(3, 0.5)
	folder.MaxClients = 1000
	for range 2 {
		for some := range slices.Chunk(log, 32) {
			entry := playback.Entry{Position: some[0].Position}
			for _, e := range some {
				entry.Plays = append(entry.Plays, e.Plays...)
			}
			folder.group.Fold(&entry)
		}
	}
	slices.SortStableFunc(log, func(a, b playback.Entry) int { return b.Partition - a.Partition })
	for i := range log {
		other.group.Fold(&log[i])
	}
	want := w.look()
	for _, got := range []Report{other.look(), folder.look()} {
		if !reflect.DeepEqual(got.Ranking, want.Ranking) || !reflect.DeepEqual(got.Playback, want.Playback) {
			t.Errorf("%+v, want %+v", got, want)
		}
	}
	if want.Ranking.Data == nil || want.Playback.Bitrate == nil || want.Ranking.HeavyVideos == nil {
		t.Errorf("a figure is missing from %+v", want)
	}
}

func TestADamagedDocumentIsRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"64", `{}`}, {"x", `{}`}, {"1", `{"ranking":[null]}`}, {"1", `{"folded":`},
		{"1", `{"holdout":[{"clients":"AAAAAAcAAAAAAAAAAAAAAAAAAAAAAAAAAA=="}]}`},
	} {
		if err := newWorld(1, 0).group.Load(shardPrefix+c[0], []byte(c[1])); err == nil {
			t.Errorf("%s was loaded", c)
		}
	}
}

// BenchmarkFullRuns has both experiments at the default limit.
func BenchmarkFullRuns(b *testing.B) {
	w := newWorld(1, 0.5)
	play := func() {
		p := w.watching(w.newClient())
		p.Group = playback.Tuned
		w.play(p)
	}
	for range DefaultMaxClients {
		play()
	}
	b.Run("report", func(b *testing.B) {
		for b.Loop() {
			w.compared = nil
			w.look()
		}
	})
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			w.group.Lost()
			bytes := 0
			for _, text := range w.save(b) {
				bytes += len(text)
			}
			b.ReportMetric(float64(bytes)/1e6, "MB")
		}
	})
	b.Run("new-client", func(b *testing.B) {
		for b.Loop() {
			play()
		}
	})
}
