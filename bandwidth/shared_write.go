package bandwidth

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"
)

// update is one message, on its way to Valkey.
type update struct {
	now     time.Time
	message Message
	visit   *Visit
	outcome chan error // outcome is buffered, so that the writer never waits.
}

// writeQueues lets each client have one write under way. What arrives meanwhile goes in the next, together,
// so that a burst from one client neither competes with itself nor takes the calls of others.
type writeQueues struct {
	mu      sync.Mutex
	waiting map[ClientKey][]update // has a key while that client has a write under way
}

// mostWaiting bounds one client's queue. It is above the burst of reports that a client is allowed.
const mostWaiting = 1024

// join queues or refuses an update, and says whether the caller must start the writing.
func (q *writeQueues) join(key ClientKey, u update) (first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting, writing := q.waiting[key]
	if len(waiting) < mostWaiting {
		q.waiting[key] = append(waiting, u)
	} else {
		u.outcome <- errBusy
	}
	return !writing
}

// take empties a client's queue. If it was empty, the writing is over.
func (q *writeQueues) take(key ClientKey) []update {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting := q.waiting[key]
	if len(waiting) == 0 {
		delete(q.waiting, key)
	} else {
		q.waiting[key] = nil
	}
	return waiting
}

// submit does not wait. The update's outcome follows.
func (s *Shared) submit(key ClientKey, u update) {
	if s.writes.join(key, u) {
		go s.drain(key, s.writes.take(key))
	}
}

// writeFirst writes one batch itself, since a new goroutine would first have to grow its stack. It hands on the rest.
func (s *Shared) writeFirst(key ClientKey) {
	defer func() { // The client's queue must move on even after a panic.
		if later := s.writes.take(key); len(later) > 0 {
			go s.drain(key, later)
		}
	}()
	s.settle(key, s.writes.take(key))
}

// drain writes a batch, and then whatever has arrived meanwhile.
func (s *Shared) drain(key ClientKey, batch []update) {
	for ; len(batch) > 0; batch = s.writes.take(key) {
		s.settle(key, batch)
	}
}

func (s *Shared) settle(key ClientKey, batch []update) {
	err := s.write(key, batch)
	for _, u := range batch {
		u.outcome <- err
	}
}

// swap sets a key that still has the value expected, or else gives the value that it has. An empty value sets nothing.
var swap = valkey.NewLuaScript(`
local now = redis.call('GET', KEYS[1]) or ''
if now ~= ARGV[1] then return now end
if ARGV[2] ~= '' then redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3]) end
return false`)

// errRefused is a failure of one write, on a Valkey that answers.
var errRefused = errors.New("refused")

// write adds a batch to a history by compare-and-set. It first expects this replica's copy, which saves a read.
// A stored history that it cannot read may be a later version's, so that stays, and only the copy is kept up.
func (s *Shared) write(key ClientKey, batch []update) error {
	// Each lost try is another replica's success, so this many mean that one client is flooding them.
	const mostTries = 1000
	h := s.copies.get(key)
	expected := encode(&h)
	for range mostTries {
		next := ""
		if s.recordAll(&h, batch) {
			next = encode(&h)
		}
		stored, err := s.compareAndSet(key, expected, next)
		if err != nil {
			return err
		}
		if stored == expected {
			s.copies.put(key, &h)
			return nil
		}
		expected = stored
		if err := decode(&h, stored); errors.Is(err, errUnreadable) {
			s.recordInCopy(key, batch)
			return nil
		}
	}
	return errors.New("other replicas keep changing this client's history")
}

// compareAndSet gives the value that the key had.
func (s *Shared) compareAndSet(key ClientKey, expected, next string) (stored string, err error) {
	lifeSeconds := strconv.Itoa(int(s.copies.memory.Seconds()))
	err = s.call(func(ctx context.Context, client valkey.Client) (err error) {
		stored, err = swap.Exec(ctx, client, []string{nameOf(key)}, []string{expected, next, lifeSeconds}).ToString()
		if valkey.IsValkeyNil(err) {
			stored = expected
			return nil
		}
		if _, fromServer := valkey.IsValkeyErr(err); fromServer {
			return fmt.Errorf("%w: %w", errRefused, err)
		}
		return err
	})
	return stored, err
}

func (s *Shared) recordInCopy(key ClientKey, batch []update) {
	for _, u := range batch {
		s.copies.RecordAndLoad(key, u.now, u.message, u.visit)
	}
}

// recordAll fills in the batch's visits, and says whether the history changed.
func (s *Shared) recordAll(h *History, batch []update) (changed bool) {
	for _, u := range batch {
		u.visit.History = *h
		u.visit.History.expire(u.now, s.copies.memory)
		u.visit.Record(u.now, u.message)
		if u.visit.changed {
			*h, changed = u.visit.History, true
		}
	}
	return changed
}
