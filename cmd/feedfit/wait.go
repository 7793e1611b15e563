package main

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"
	"time"

	"feedfit/handlers"
)

// waitMeter measures how long requests wait for the processor. They queue in the
// kernel, where no handler can count them, so it sends a byte through the same queue.
type waitMeter struct {
	in, out *os.File
	epoch   time.Time
	usual   atomic.Int64 // the last byte's wait, or 0 unless the queue is standing
	sent    atomic.Int64 // when the byte now in the queue was, since epoch
}

func newWaitMeter() (m *waitMeter, err error) {
	m = &waitMeter{epoch: time.Now()}
	m.out, m.in, err = os.Pipe()
	return m, err
}

// wait is for a request whose turn has come. It was ahead of the byte, so it has waited at least as long.
func (m *waitMeter) wait() handlers.Wait {
	usual := time.Duration(m.usual.Load())
	if usual == 0 {
		return handlers.Wait{}
	}
	return handlers.Wait{Usual: usual, AtLeast: time.Since(m.epoch) - time.Duration(m.sent.Load())}
}

// run takes a queue to be standing once it has lasted, since a burst or a pause clears by itself.
func (m *waitMeter) run(ctx context.Context) {
	const idleEvery, empty, lasting = 10 * time.Millisecond, time.Millisecond, 150 * time.Millisecond
	defer m.in.Close()
	defer m.out.Close()
	emptyAt, rounds := time.Now(), 0
	for ctx.Err() == nil {
		sent := time.Now()
		m.sent.Store(int64(sent.Sub(m.epoch)))
		if m.roundTrip() != nil { // where a pipe has no poller, as on Windows, nothing is refused
			m.usual.Store(0)
			return
		}
		wait := time.Since(sent)
		if rounds++; wait < empty {
			m.usual.Store(0)
			sleep(ctx, idleEvery)
			emptyAt, rounds = time.Now(), 0
		} else if rounds > 1 && time.Since(emptyAt) > lasting {
			m.usual.Store(int64(wait))
		}
	}
}

// roundTrip waits for the poller to announce its byte, which a plain read would find at once.
func (m *waitMeter) roundTrip() error {
	raw, err := m.out.SyscallConn()
	if err != nil {
		return err
	}
	one, written := []byte{0}, false
	var writeErr error
	err = raw.Read(func(uintptr) (done bool) {
		if done, written = written, true; !done {
			_, writeErr = m.in.Write(one)
		}
		return done || writeErr != nil
	})
	if err = cmp.Or(err, writeErr); err == nil {
		_, err = m.out.Read(one)
	}
	return err
}
