package bandwidth

import (
	"hash/maphash"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/patrickmn/go-cache"
)

// ClientKey stands for a client. It is a hash, so that every key is one size.
type ClientKey [16]byte

// Store keeps the histories of a bounded number of clients in memory. When it
// is full it forgets those that reported longest ago. It is safe for
// concurrent use.
//
// go-cache has one lock and no size bound, and its janitor holds that lock
// while it scans, so the store is many small caches with no janitor.
type Store struct {
	seed   maphash.Seed
	shards []shard
	memory time.Duration
}

type shard struct {
	mu        sync.Mutex // guards the histories' contents, and makes a get and a set one step
	histories cache.Cache
	limit     int
}

// NewStore returns a store for at most maxClients, which must be 1 or more, with the default memory.
func NewStore(maxClients int) *Store { return NewStoreWithMemory(maxClients, DefaultMemory) }

// NewStoreWithMemory is NewStore for a store that remembers a measurement for memory, which is at most MaxAge.
func NewStoreWithMemory(maxClients int, memory time.Duration) *Store {
	// Larger shards are fewer, and so stay in the processor's cache, but take longer to scan when they are full.
	const clientsPerShard = 4096
	s := &Store{seed: maphash.MakeSeed(), shards: make([]shard, max(1, maxClients/clientsPerShard)), memory: memory}
	for i := range s.shards {
		s.shards[i].histories = *cache.New(memory, 0)
		s.shards[i].limit = maxClients / len(s.shards)
	}
	return s
}

func (s *Store) shard(key ClientKey) *shard {
	return &s.shards[maphash.Comparable(s.seed, key)%uint64(len(s.shards))]
}

// RecordAndLoad records a message, and fills in v. It is never degraded.
func (s *Store) RecordAndLoad(key ClientKey, now time.Time, m Message, v *Visit) (degraded bool) {
	sh := s.shard(key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	stored := sh.get(key)
	if stored != nil {
		v.History = stored.History
		v.History.expire(now, s.memory)
	} else {
		v.History = History{}
	}
	v.Record(now, m)
	if v.changed {
		sh.set(key, stored, &v.History)
	}
	return false
}

// Append is RecordAndLoad, which cannot fail.
func (s *Store) Append(key ClientKey, now time.Time, m Message, v *Visit) error {
	s.RecordAndLoad(key, now, m, v)
	return nil
}

// get gives the zero value for a client that is not held.
func (s *Store) get(key ClientKey) History {
	sh := s.shard(key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if stored := sh.get(key); stored != nil {
		return stored.History
	}
	return History{}
}

// put keeps a copy of a history from elsewhere, or none if it is empty.
func (s *Store) put(key ClientKey, h *History) {
	sh := s.shard(key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	switch stored := sh.get(key); {
	case h.unixMs == 0 && stored != nil:
		sh.histories.Delete(string(key[:]))
	case h.unixMs != 0 && (stored == nil || stored.History != *h):
		sh.set(key, stored, h)
	}
}

// entry holds the bytes of its own key in the cache, so that a lookup waits for memory once less.
type entry struct {
	key ClientKey
	History
}

func (sh *shard) get(key ClientKey) *entry {
	found, _ := sh.histories.Get(string(key[:]))
	stored, _ := found.(*entry)
	return stored
}

// set overwrites stored, which is what get gave for the key, or adds the client if that is nil.
func (sh *shard) set(key ClientKey, stored *entry, h *History) {
	if stored == nil {
		sh.makeRoom()
		stored = &entry{key: key}
	}
	stored.History = *h
	sh.histories.SetDefault(unsafe.String(&stored.key[0], len(key)), stored)
}

// Forget erases a client's history. It cannot fail.
func (s *Store) Forget(key ClientKey) error {
	sh := s.shard(key)
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.histories.Delete(string(key[:]))
	return nil
}

// makeRoom frees a sixteenth of a full shard, since finding the oldest takes a scan.
func (sh *shard) makeRoom() {
	if sh.histories.ItemCount() < sh.limit {
		return
	}
	sh.histories.DeleteExpired()
	items := sh.histories.Items()
	keep := sh.limit - max(1, sh.limit/16)
	if len(items) <= keep {
		return
	}
	expiries := make([]int64, 0, len(items))
	for _, item := range items {
		expiries = append(expiries, item.Expiration)
	}
	slices.Sort(expiries)
	last := expiries[len(items)-keep-1]
	for key, item := range items {
		if item.Expiration <= last {
			sh.histories.Delete(key)
		}
	}
}

// Sweep frees expired histories, one shard at a time.
func (s *Store) Sweep() {
	for i := range s.shards {
		s.shards[i].histories.DeleteExpired()
	}
}

// Len is the number of clients held.
func (s *Store) Len() int {
	n := 0
	for i := range s.shards {
		n += s.shards[i].histories.ItemCount()
	}
	return n
}
