package playlog

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const syncTime = 300 * time.Microsecond

// slowDisk counts commits and their reports.
type slowDisk struct {
	batcher
	batches, calls int
}

func (d *slowDisk) call(t *testing.T) {
	if err := d.submit(report{}, func(reports []report) error {
		d.batches, d.calls = d.batches+1, d.calls+len(reports)
		time.Sleep(syncTime)
		return nil
	}); err != nil {
		t.Error(err)
	}
}

// requireKeptBusy starts callers one by one over a time, who then each call again as soon as they are answered.
func (d *slowDisk) requireKeptBusy(t *testing.T, callers int, startOver time.Duration) {
	const rounds = 1000
	var all sync.WaitGroup
	var made atomic.Int64
	end := time.Now().Add(rounds * syncTime)
	for range callers {
		all.Go(func() {
			for time.Now().Before(end) {
				d.call(t)
				made.Add(1)
			}
		})
		time.Sleep(startOver / time.Duration(callers))
	}
	if all.Wait(); d.calls != int(made.Load()) || d.calls < rounds*callers*3/4 {
		t.Errorf("%d callers made %d calls, and %d were committed, in the time of %d commits",
			callers, made.Load(), d.calls, rounds)
	}
}

func TestCallersWhoAwaitTheirAnswersAreNotDelayed(t *testing.T) {
	for _, callers := range []int{1, 2, 16, 100} {
		synctest.Test(t, func(t *testing.T) { new(slowDisk).requireKeptBusy(t, callers, longestLinger) })
	}
}

func TestCallersWhoAreOutOfStepAreDrawnTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers = 100
		var d slowDisk
		d.peak = 2 * callers // as just after a stream
		d.requireKeptBusy(t, callers, longestLinger+syncTime)
	})
}

func TestASteadyStreamSharesBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls, every = 20_000, 200 * time.Microsecond
		var d slowDisk
		var all sync.WaitGroup
		rng, answered := rand.New(rand.NewPCG(1, 2)), make([]time.Time, calls)
		for i := range calls {
			all.Go(func() {
				began := time.Now()
				if d.call(t); time.Since(began) > 3*longestLinger/2+syncTime {
					t.Errorf("a call took %v", time.Since(began))
				}
				answered[i] = time.Now()
			})
			time.Sleep(time.Duration(rng.ExpFloat64() * float64(every)))
		}
		all.Wait()
		const early = 2 * int(longestLinger/every) // The first batches each grow by one, and a few more fill by chance.
		if most := int(calls*every/longestLinger) + early; d.batches > most || d.calls != calls {
			t.Errorf("%d calls in %d batches", d.calls, d.batches)
		}
		if moments := len(slices.Compact(answered)); moments < calls*9/10 {
			t.Errorf("%d calls were answered at %d moments", calls, moments)
		}
	})
}

func TestReportsThatAreReadyShareACommitOnOneProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const callers = 16
	var b batcher
	var commits int
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			if err := b.submit(report{}, func([]report) error { commits++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if commits > callers/4 {
		t.Errorf("%d reports took %d commits", callers, commits)
	}
}
