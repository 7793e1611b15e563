package playlog

import (
	"errors"
	"sync"
	"time"
)

// batcher gathers calls that are under way together, so that they share one wait for the disk. A sync for each would
// keep the processor, or Valkey, from the plans. The zero value is ready to use.
//
// A batch waits until it has as many calls as were under way at once since the last. So callers who each await their
// answer, be they one or many, are not delayed, and a steady stream makes one batch in each longestLinger.
type batcher[Call any] struct {
	sending sync.Mutex // held while a batch is sent, and meanwhile the next one grows

	mu             sync.Mutex
	open           *batch[Call] // nil until a call joins
	underWay, peak int
}

type batch[Call any] struct {
	calls []Call
	full  *time.Timer
	sent  chan struct{}
	err   error
}

const (
	longestLinger = 1500 * time.Microsecond // Larger batches hold up plans with their own work.
	enoughCalls   = 64
)

var errNotSent = errors.New("the batch was not sent")

// join returns the error of send, which the first call of a batch runs for all. The caller must then call leave.
func (b *batcher[Call]) join(call Call, send func([]Call) error) error {
	b.mu.Lock()
	first := b.open == nil
	if first {
		b.open = &batch[Call]{full: time.NewTimer(longestLinger), sent: make(chan struct{}), err: errNotSent}
	}
	own := b.open
	own.calls = append(own.calls, call)
	b.underWay++
	b.peak = max(b.peak, b.underWay)
	if len(own.calls) >= min(b.peak, enoughCalls) {
		own.full.Reset(0)
	}
	b.mu.Unlock()
	if first {
		b.send(own, send)
	}
	<-own.sent
	return own.err
}

func (b *batcher[Call]) send(own *batch[Call], send func([]Call) error) {
	defer close(own.sent)
	<-own.full.C
	b.sending.Lock()
	defer b.sending.Unlock()
	b.mu.Lock()
	b.open, b.peak = nil, b.underWay
	b.mu.Unlock()
	own.err = send(own.calls)
}

// leave ends a call.
func (b *batcher[Call]) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.underWay--
}
