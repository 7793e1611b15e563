package playlog

import (
	"runtime"
	"sync"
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

func TestCallersWhoAwaitTheirAnswersAreNotDelayed(t *testing.T) {
	const rounds = 100
	for _, callers := range []int{1, 2, 16} {
		synctest.Test(t, func(t *testing.T) {
			var d slowDisk
			var all sync.WaitGroup
			began := time.Now()
			for range callers {
				all.Go(func() {
					for range rounds {
						d.call(t)
					}
				})
			}
			all.Wait()
			if took := time.Since(began); took > rounds*syncTime+8*longestLinger || d.calls != rounds*callers {
				t.Errorf("%d callers took %v over %d calls", callers, took, d.calls)
			}
		})
	}
}

func TestASteadyStreamSharesBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const calls, every = 1000, 200 * time.Microsecond
		var d slowDisk
		var all sync.WaitGroup
		for range calls {
			all.Go(func() {
				began := time.Now()
				if d.call(t); time.Since(began) > longestLinger+syncTime {
					t.Errorf("a call took %v", time.Since(began))
				}
			})
			time.Sleep(every)
		}
		all.Wait()
		if most := int(calls*every/longestLinger) + 10; d.batches > most || d.calls != calls {
			t.Errorf("%d calls in %d batches", d.calls, d.batches)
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
