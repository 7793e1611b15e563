package playlog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"feedfit/playback"
	"feedfit/playback/internal/boltfile"
)

const (
	indexBucket = "marks" // maps a key's id to its client
	mostSwept   = 50_000  // by one Prune
)

// keyIndex counts a File's dedup keys.
type keyIndex struct {
	inPartition [playback.Partitions]int
	inWindow    map[window]*[256]int32 // by level
	sweepFrom   []byte                 // where the last Prune stopped
}

func (x *keyIndex) load(tx *bolt.Tx) {
	x.inWindow = map[window]*[256]int32{}
	scanIndex(tx, nil, func(key DedupKey) bool {
		x.count(key, 1)
		return true
	})
}

func scanIndex(tx *bolt.Tx, from []byte, visit func(DedupKey) bool) {
	boltfile.Scan(tx, indexBucket, from, func(id, client []byte) bool { return visit(ParseKey(id, client)) })
}

func (x *keyIndex) count(key DedupKey, change int32) {
	w := windowOf(int64(key.Expires))
	if x.inWindow[w] == nil {
		x.inWindow[w] = new([256]int32)
	}
	x.inWindow[w][levelOf(key.Client)] += change
	x.inPartition[partitionOf(key.Client)] += int(change)
}

// forget takes keys out of the counts, after a failed commit or a Prune.
func (x *keyIndex) forget(keys []DedupKey) {
	for _, key := range keys {
		x.count(key, -1)
	}
}

// PutKeys indexes keys. It sorts them first, since bbolt is slow to insert many out of order.
func PutKeys(w *boltfile.Writer, keys ...DedupKey) {
	slices.SortFunc(keys, func(a, b DedupKey) int {
		return cmp.Or(cmp.Compare(a.Expires, b.Expires), cmp.Compare(a.Serial, b.Serial))
	})
	for _, key := range keys {
		w.Put(indexBucket, key.id(), binary.BigEndian.AppendUint32(nil, uint32(key.Client)))
	}
}

func total(counts []int32) (sum int) {
	for _, count := range counts {
		sum += int(count)
	}
	return sum
}

// Count gives the dedup keys that a sample still needs.
func (f *File) Count(sample Sample, now time.Time) (usage Usage, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	first, _ := liveWindows(now)
	for w, levels := range f.keys.inWindow {
		if floor := sample.floor(w); w >= first {
			usage.add(total(levels[floor:]), floor)
		}
	}
	return usage, nil
}

// Prune scans a bounded number of keys in the windows that have some to drop, resuming where it last stopped.
func (f *File) Prune(sample Sample, now time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	x := &f.keys
	first, _ := liveWindows(now)
	var due []window
	for w, levels := range x.inWindow {
		if total(levels[:]) == 0 {
			delete(x.inWindow, w)
		} else if w < first || total(levels[:sample.floor(w)]) > 0 {
			due = append(due, w)
		}
	}
	if due == nil {
		return nil
	}
	from := binary.BigEndian.AppendUint32(nil, uint32(slices.Min(due)*windowSeconds))
	if bytes.Compare(x.sweepFrom, from) > 0 {
		from = x.sweepFrom
	}
	var dropped []DedupKey
	var next []byte
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		swept, last := 0, slices.Max(due)
		scanIndex(w.Tx, from, func(key DedupKey) bool {
			in := windowOf(int64(key.Expires))
			if swept == mostSwept {
				next = key.id()
			} else if in < first || levelOf(key.Client) < sample.floor(in) {
				dropped = append(dropped, key)
			}
			swept++
			return next == nil && in <= last
		})
		for _, key := range dropped {
			w.Put(indexBucket, key.id(), nil)
		}
		return nil
	})
	if err == nil {
		x.forget(dropped)
		x.sweepFrom = next
	}
	return err
}

// Keys gives every dedup key, a few at a time.
func (s Snapshot) Keys(take func([]DedupKey) error) (err error) {
	const batchSize = 1000
	var keys []DedupKey
	scanIndex(s.Tx, nil, func(key DedupKey) bool {
		if len(keys) >= batchSize {
			err, keys = take(keys), nil
		}
		keys = append(keys, key)
		return err == nil
	})
	if err != nil || keys == nil {
		return err
	}
	return take(keys)
}
