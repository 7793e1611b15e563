package admission

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

// Wait is how long requests are queuing for the processor. It is zero unless the queue has lasted.
type Wait struct {
	// Usual is the last whole wait that was measured.
	Usual time.Duration
	// AtLeast is how long the request whose turn it is must have waited.
	AtLeast time.Duration
}

// WaitMeter measures how long requests wait for the processor. They queue in the
// kernel, where no handler can count them, so it sends a byte through the same queue.
type WaitMeter struct {
	log        *slog.Logger
	openPipe   func() (r, w *os.File, err error)
	retryAfter time.Duration
	epoch      time.Time
	usual      atomic.Int64 // the last byte's wait, or 0 unless the queue has lasted
	sent       atomic.Int64 // when the byte now in the queue was sent, since epoch
	down       atomic.Bool
}

// NewWaitMeter returns a meter that reads zero until it is run.
func NewWaitMeter(log *slog.Logger) *WaitMeter {
	return &WaitMeter{log: log, openPipe: os.Pipe, retryAfter: time.Second, epoch: time.Now()}
}

// Wait is for a request whose turn has come. That was ahead of the byte, so it has waited at least as long.
func (m *WaitMeter) Wait() Wait {
	usual := time.Duration(m.usual.Load())
	if usual == 0 {
		return Wait{}
	}
	return Wait{Usual: usual, AtLeast: time.Since(m.epoch) - time.Duration(m.sent.Load())}
}

// Up is false while the wait cannot be measured, so that no request is refused for it.
func (m *WaitMeter) Up() bool { return !m.down.Load() }

// Run measures until ctx ends. When its pipe fails it logs an error, and tries a new one each second.
func (m *WaitMeter) Run(ctx context.Context) {
	for ctx.Err() == nil {
		err := m.measure(ctx)
		m.usual.Store(0)
		m.setFault(err)
		sleep(ctx, m.retryAfter)
	}
}

func (m *WaitMeter) setFault(err error) {
	wasDown := m.down.Swap(err != nil)
	switch {
	case err != nil && !wasDown:
		m.log.Error("the queue for the processor cannot be measured, so overload is not being shed", "error", err)
	case err == nil && wasDown:
		m.log.Info("the queue for the processor is being measured again")
	}
}

// measure shows a queue only once it has lasted, since a burst or a pause clears by itself.
func (m *WaitMeter) measure(ctx context.Context) error {
	const idleEvery, empty, lasting = 10 * time.Millisecond, time.Millisecond, 150 * time.Millisecond
	out, in, err := m.openPipe()
	if err != nil {
		return err
	}
	defer in.Close()
	defer out.Close()
	emptyAt, rounds := time.Now(), 0
	for ctx.Err() == nil {
		sent := time.Now()
		m.sent.Store(int64(sent.Sub(m.epoch)))
		if err := roundTrip(out, in); err != nil {
			return fmt.Errorf("send a byte through a pipe: %w", err)
		}
		wait := time.Since(sent)
		m.setFault(nil)
		rounds++
		if wait < empty {
			m.usual.Store(0)
			sleep(ctx, idleEvery)
			emptyAt, rounds = time.Now(), 0
		} else if rounds > 1 && time.Since(emptyAt) > lasting {
			m.usual.Store(int64(wait))
		}
	}
	return nil
}

// roundTrip waits for the poller to announce its byte, which a plain read would find at once.
func roundTrip(out, in *os.File) error {
	raw, err := out.SyscallConn()
	if err != nil {
		return err
	}
	one, written := []byte{0}, false
	var writeErr error
	err = raw.Read(func(uintptr) (done bool) {
		if written {
			return true
		}
		written = true
		_, writeErr = in.Write(one)
		return writeErr != nil
	})
	if err := cmp.Or(err, writeErr); err != nil {
		return err
	}
	_, err = out.Read(one)
	return err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
