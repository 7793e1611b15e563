package bandwidth

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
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
	calls   chan struct{} // a slot for each under way
}

const (
	// callTimeout is when a call has failed. A plan stops waiting far sooner.
	callTimeout = 500 * time.Millisecond
	// mostCalls is under the 1,024 that valkey-go queues on a connection, past which it ignores deadlines.
	mostCalls = 512
)

var errBusy = errors.New("too many calls to Valkey are under way")

// NewShared takes a function that gives the client without waiting, and how long a plan may wait for Valkey.
func NewShared(connect func() (valkey.Client, error), copies *Store, budget time.Duration) *Shared {
	return &Shared{
		connect: connect, copies: copies, budget: budget, calls: make(chan struct{}, mostCalls),
		breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Timeout:     500 * time.Millisecond,
			ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= 5 },
			// A Valkey that refuses writes, as when it is full, can still be read.
			IsSuccessful: func(err error) bool { return err == nil || errors.Is(err, errRefused) },
		}),
	}
}

// call runs a job with the client, in a goroutine, unless Valkey is known to be failing.
func (s *Shared) call(job func(context.Context, valkey.Client) error, finished func(error)) error {
	client, err := s.connect()
	if err != nil {
		return err
	}
	select {
	case s.calls <- struct{}{}:
	default:
		return errBusy
	}
	done, err := s.breaker.Allow()
	if err != nil {
		<-s.calls
		return err
	}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		defer cancel()
		err := job(ctx, client)
		done(err)
		<-s.calls
		finished(err)
	}()
	return nil
}

// Consult waits for one round trip at most, and no longer than the budget; the
// downloads are stored after that. Failing that, it uses its copy and says so.
func (s *Shared) Consult(key ClientKey, now time.Time, downloads []Download, v *Visit) (degraded bool) {
	read, own := make(chan *History, 2), slices.Clone(downloads)
	err := s.call(func(ctx context.Context, client valkey.Client) error {
		return s.exchange(ctx, client, key, now, own, new(Visit), func(h History) { read <- &h })
	}, func(error) { read <- nil })
	var h *History
	if err == nil {
		budget := time.NewTimer(s.budget)
		defer budget.Stop()
		select {
		case h = <-read:
		case <-budget.C:
			if len(read) > 0 { // this process was the slow one
				h = <-read
			}
		}
	}
	if h == nil {
		s.copies.Consult(key, now, downloads, v)
		return true
	}
	v.History = *h
	v.Record(now, downloads)
	return false
}

// Append returns once Valkey has the downloads.
func (s *Shared) Append(key ClientKey, now time.Time, downloads []Download, v *Visit) error {
	outcome := make(chan error, 1)
	err := s.call(func(ctx context.Context, client valkey.Client) error {
		return s.exchange(ctx, client, key, now, downloads, v, func(History) {})
	}, func(err error) { outcome <- err })
	if err != nil {
		return err
	}
	return <-outcome
}

// swap sets a key that still has the value expected, or else gives the value that it has.
var swap = valkey.NewLuaScript(`
local now = redis.call('GET', KEYS[1]) or ''
if now ~= ARGV[1] then return now end
redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
return false`)

var errRefused = errors.New("refused")

// exchange reads a history, shows it to first, and then adds the downloads by compare-and-set.
func (s *Shared) exchange(ctx context.Context, client valkey.Client, key ClientKey, now time.Time, downloads []Download, v *Visit, first func(History)) error {
	name := "feedfit:client:" + hex.EncodeToString(key[:])
	stored, err := client.Do(ctx, client.B().Get().Key(name).Build()).ToString()
	if err != nil && !valkey.IsValkeyNil(err) {
		return err
	}
	for try := 0; ; try++ {
		if _ = v.History.UnmarshalBinary([]byte(stored)); try == 0 { // what cannot be read starts afresh
			first(v.History)
		}
		if !v.Record(now, downloads) {
			break
		}
		encoded, err := v.History.AppendBinary(make([]byte, 0, 512))
		if err != nil {
			return err
		}
		stored, err = swap.Exec(ctx, client, []string{name}, []string{stored, string(encoded), strconv.Itoa(int(MaxAge.Seconds()))}).ToString()
		if valkey.IsValkeyNil(err) {
			break
		} else if _, fromServer := valkey.IsValkeyErr(err); fromServer {
			return fmt.Errorf("%w: %w", errRefused, err)
		} else if err != nil {
			return err
		}
	}
	s.copies.put(key, &v.History)
	return nil
}
