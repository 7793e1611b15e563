package bandwidth

import (
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/sony/gobreaker/v2"
	"github.com/valkey-io/valkey-go"
)

// Shared keeps histories in Valkey, for every replica, with a copy of each that
// it has seen to fall back on. It is safe for concurrent use.
type Shared struct {
	connect func() (valkey.Client, error)
	copies  *Store
	budget  time.Duration
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	calls   chan struct{} // calls has a slot for each call that is under way.
	writes  writeQueues
}

const (
	// callTimeout is when a call has failed, unless the budget is longer. A plan usually stops waiting far sooner.
	callTimeout = 500 * time.Millisecond
	// mostCalls is under the 1,024 that valkey-go queues on a connection, past which it ignores deadlines.
	mostCalls = 512
)

var errBusy = errors.New("too many calls to Valkey are under way")

// NewShared takes a function that gives the client without waiting, and how long a plan may wait for Valkey.
// It remembers for as long as its copies do.
func NewShared(connect func() (valkey.Client, error), copies *Store, budget time.Duration) *Shared {
	return &Shared{
		connect: connect, copies: copies, budget: budget, calls: make(chan struct{}, mostCalls),
		writes: writeQueues{waiting: map[ClientKey][]update{}},
		breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     500 * time.Millisecond,
			ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= 5 },
			// A Valkey that refuses writes, as when it is full, can still be read.
			IsSuccessful: func(err error) bool { return err == nil || errors.Is(err, errRefused) },
		}),
	}
}

// call runs a job with the client, unless Valkey is known to be failing.
func (s *Shared) call(job func(context.Context, valkey.Client) error) error {
	client, err := s.connect()
	if err != nil {
		return err
	}
	select {
	case s.calls <- struct{}{}:
		defer func() { <-s.calls }()
	default:
		return errBusy
	}
	done, err := s.breaker.Allow()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), max(callTimeout, s.budget))
	defer cancel()
	err = job(ctx, client)
	done(err)
	return err
}

func nameOf(key ClientKey) string { return "feedfit:client:" + hex.EncodeToString(key[:]) }

// encode and decode take "" for a client with no history.
func encode(h *History) string {
	if h.unixMs == 0 {
		return ""
	}
	encoded, _ := h.AppendBinary(nil) // It never fails.
	return valkey.BinaryString(encoded)
}

func decode(h *History, stored string) error {
	if stored == "" {
		*h = History{}
		return nil
	}
	return h.UnmarshalBinary([]byte(stored))
}

// reading is a history as Valkey has it.
type reading struct {
	stored string
	err    error
}

// read waits for one round trip, and no longer than the budget. The call itself goes on, for the breaker's sake.
func (s *Shared) read(key ClientKey, h *History) error {
	result := make(chan reading, 1)
	go func() {
		var r reading
		r.err = s.call(func(ctx context.Context, client valkey.Client) (err error) {
			r.stored, err = client.Do(ctx, client.B().Get().Key(nameOf(key)).Build()).ToString()
			if valkey.IsValkeyNil(err) {
				return nil
			}
			return err
		})
		result <- r
	}()
	budget := time.NewTimer(s.budget)
	defer budget.Stop()
	r := reading{err: context.DeadlineExceeded}
	select {
	case r = <-result:
	case <-budget.C:
		if len(result) > 0 { // This process was the slow one.
			r = <-result
		}
	}
	if r.err != nil {
		return r.err
	}
	return decode(h, r.stored)
}

// RecordAndLoad reads a history, and stores the message afterwards. If Valkey
// is late, or what it has cannot be read, it uses its copy and says so.
func (s *Shared) RecordAndLoad(key ClientKey, now time.Time, m Message, v *Visit) (degraded bool) {
	err := s.read(key, &v.History)
	if err == nil {
		s.copies.put(key, &v.History)
		v.History.expire(now, s.copies.memory)
		v.Record(now, m)
	} else {
		s.copies.RecordAndLoad(key, now, m, v)
	}
	if v.changed && !errors.Is(err, errUnreadable) {
		s.submit(key, update{now, m.clone(), new(Visit), make(chan error, 1)})
	}
	return err != nil
}

// Append returns once Valkey has the message.
func (s *Shared) Append(key ClientKey, now time.Time, m Message, v *Visit) error {
	outcome := make(chan error, 1)
	if s.writes.join(key, update{now, m, v, outcome}) {
		s.writeFirst(key)
	}
	return <-outcome
}

// Forget erases a client's history from Valkey, and this replica's copy.
func (s *Shared) Forget(key ClientKey) error {
	return errors.Join(s.call(func(ctx context.Context, client valkey.Client) error {
		return client.Do(ctx, client.B().Del().Key(nameOf(key)).Build()).Error()
	}), s.copies.Forget(key))
}
