package playlog

import (
	"errors"
	"sync"
	"time"

	"feedfit/playback/internal/yield"
)

// batcher gathers the reports that are under way together, so that they share a commit. One for each would keep the
// processor from the plans. The zero value is ready to use.
//
// A batch waits until it has as many reports as were under way at once since the last. So callers who each await their
// answer, be they one or many, are not delayed, and a steady stream makes one batch in each longestLinger.
type batcher struct {
	mu             sync.Mutex
	open           *batch // nil until a report joins
	last           *batch // while it is being committed, the open one grows
	underWay, peak int
}

type batch struct {
	reports  []report
	opened   time.Time
	due      *time.Timer
	lingered time.Duration
	done     chan struct{}
	err      error
}

const (
	longestLinger = 10 * time.Millisecond // Larger batches hold up plans with their own work.
	enoughReports = 128
)

var errCommitPanicked = errors.New("the commit did not finish")

// submit returns the error of commit, which the first caller of a batch runs for all.
func (b *batcher) submit(r report, commit func([]report) error) error {
	own, first := b.join(r)
	defer b.leave()
	joinedAfter := time.Since(own.opened)
	if first {
		b.lead(own, commit)
	}
	<-own.done
	// A stream's answers are spread out, so that plans can come between them. Doing so over half of
	// the time that they took to arrive draws together any callers who await them, until they fill a batch quickly.
	if own.lingered > longestLinger/2 {
		time.Sleep(min(joinedAfter, longestLinger) / 2)
		yield.AfterSleep()
	}
	return own.err
}

func (b *batcher) join(r report) (own *batch, first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.open == nil
	if first {
		b.open = &batch{
			opened: time.Now(), due: time.NewTimer(longestLinger), done: make(chan struct{}), err: errCommitPanicked,
		}
	}
	b.open.reports = append(b.open.reports, r)
	b.underWay++
	b.peak = max(b.peak, b.underWay)
	if len(b.open.reports) >= min(b.peak, enoughReports) {
		b.open.due.Reset(0)
	}
	return b.open, first
}

func (b *batcher) lead(own *batch, commit func([]report) error) {
	defer close(own.done)
	<-own.due.C
	own.lingered = time.Since(own.opened)
	yield.AfterSleep() // It also lets reports that are ready to run be seen to be under way.
	if b.last != nil { // Only the leader of the open batch uses last.
		<-b.last.done
	}
	b.mu.Lock()
	b.open, b.last, b.peak = nil, own, b.underWay
	b.mu.Unlock()
	own.err = commit(own.reports)
}

func (b *batcher) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.underWay--
}
