package playlog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"feedfit/playback"
	"feedfit/playback/internal/boltfile"
)

const (
	indexBucket = "marks" // maps a key's id to its client
	mostSwept   = 50_000  // by one Prune
)

// keyCounts counts a File's dedup keys.
type keyCounts struct {
	inPartition [playback.Partitions]int
	inWindow    map[window]*[256]int32 // by level
}

func (c *keyCounts) add(key DedupKey, change int32) {
	w := windowOf(int64(key.Expires))
	if c.inWindow[w] == nil {
		c.inWindow[w] = new([256]int32)
	}
	c.inWindow[w][levelOf(key.Client)] += change
	c.inPartition[partitionOf(key.Client)] += int(change)
}

// remember is for a key of the journal.
func (f *File) remember(key DedupKey) {
	f.journal.keys[key] = true
	f.counts.add(key, 1)
}

// forget is for the keys of a failed commit, and those that were pruned.
func (f *File) forget(keys []DedupKey) {
	for _, key := range keys {
		delete(f.journal.keys, key)
		f.counts.add(key, -1)
	}
}

func compareIDs(a, b DedupKey) int {
	return cmp.Or(cmp.Compare(a.Expires, b.Expires), cmp.Compare(a.Serial, b.Serial))
}

// PutKeys indexes keys. It sorts them first, since bbolt is slow to insert many out of order.
func PutKeys(w *boltfile.Writer, keys ...DedupKey) {
	slices.SortFunc(keys, compareIDs)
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
	for w, levels := range f.counts.inWindow {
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
	first, _ := liveWindows(now)
	var due []window
	for w, levels := range f.counts.inWindow {
		if total(levels[:]) == 0 {
			delete(f.counts.inWindow, w)
		} else if w < first || total(levels[:sample.floor(w)]) > 0 {
			due = append(due, w)
		}
	}
	if due == nil {
		return nil
	}
	from := binary.BigEndian.AppendUint32(nil, uint32(slices.Min(due)*windowSeconds))
	if bytes.Compare(f.sweepFrom, from) > 0 {
		from = f.sweepFrom
	}
	var indexed, dropped []DedupKey
	var next []byte
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		f.journal.beginRun(w.Tx)
		indexed = f.journal.index(w, len(f.journal.run))
		swept, last := 0, slices.Max(due)
		for id, client := range boltfile.Scan(w.Tx, indexBucket, from) {
			key := ParseKey(id, client)
			in := windowOf(int64(key.Expires))
			if in > last {
				break
			}
			if swept++; swept > mostSwept {
				next = key.id()
				break
			}
			if in < first || levelOf(key.Client) < sample.floor(in) {
				dropped = append(dropped, key)
			}
		}
		for _, key := range dropped {
			w.Put(indexBucket, key.id(), nil)
		}
		return nil
	})
	if err == nil {
		f.journal.indexed(indexed)
		f.forget(dropped)
		f.sweepFrom = next
	}
	return err
}

// Keys gives every dedup key, a few at a time.
func (s Snapshot) Keys(take func([]DedupKey) error) error {
	const batchSize = 1000
	keys := readJournal(s.Tx)
	for id, client := range boltfile.Scan(s.Tx, indexBucket, nil) {
		if len(keys) >= batchSize {
			if err := take(keys); err != nil {
				return err
			}
			keys = nil
		}
		keys = append(keys, ParseKey(id, client))
	}
	if keys == nil {
		return nil
	}
	return take(keys)
}
