package live

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrUnavailable wraps a failure to reach the store.
var ErrUnavailable = errors.New("the store is unavailable")

// unavailable wraps an error in ErrUnavailable, and leaves nil as it is.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// request is work for the goroutine.
type request struct {
	// catchUp makes the request wait, for up to longestCatchUp, until every play counted before it is folded in.
	catchUp bool
	since   time.Time
	// answer does the work, unless it is given the error of a round that failed.
	answer func(*worker, error)
}

const (
	longestCatchUp = 5 * time.Second
	longestWait    = 15 * time.Second
)

func ask[T any](ctx context.Context, h *Host, catchUp bool, do func(*worker) (T, error)) (T, error) {
	type reply struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	replies := make(chan reply, 1)
	next := &request{catchUp, time.Now(), func(w *worker, err error) {
		if ctx.Err() != nil { // The caller has been told of a failure, so a command must not begin now.
			return
		}
		var value T
		if err == nil {
			value, err = do(w)
		}
		replies <- reply{value, err}
	}}
	for requests := h.requests; ; requests = nil {
		select {
		case requests <- next:
		case r := <-replies:
			return r.value, r.err
		case <-ctx.Done():
			return *new(T), unavailable(errors.New("the learners did not answer in time"))
		}
	}
}

// accept takes every request that is being offered, and has the next round begin with a poll.
func (w *worker) accept(r *request) {
	w.pollAt = time.Time{}
	for r != nil {
		w.waiting = append(w.waiting, r)
		select {
		case r = <-w.host.requests:
		default:
			r = nil
		}
	}
}

// waitedTooLong is never true in a simulation, whose answers must not depend on the machine's speed.
func (w *worker) waitedTooLong(r *request) bool {
	return w.Interval > 0 && time.Since(r.since) > longestCatchUp
}

func (w *worker) answer(err error, ready func(*request) bool) {
	waiting := w.waiting
	w.waiting = nil
	for _, r := range waiting {
		if ready(r) {
			r.answer(w, err)
		} else {
			w.waiting = append(w.waiting, r)
		}
	}
}
