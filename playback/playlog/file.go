package playlog

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"

	"feedfit/playback"
	"feedfit/playback/internal/boltfile"
)

const (
	entriesBucket = "log"      // maps a partition's byte and a big-endian position to an entry
	positionKey   = "position" // in boltfile.Meta: no entry or cursor is past it
)

// File is a Log in a bbolt file. It appends to the first partition alone, so that a commit touches few pages.
type File struct {
	db       *bolt.DB
	capacity int
	failing  atomic.Bool
	reports  batcher

	mu        sync.Mutex // held for each write, and guards the rest
	counts    keyCounts
	journal   journal
	entries   int
	sweepFrom []byte // where the last Prune stopped
}

// report is one call of Append.
type report struct {
	keys     []DedupKey
	plays    [][]byte // as stored
	verdicts []playback.Verdict
}

// OpenFile opens the log in a file that boltfile has checked. The log has room for capacity dedup keys.
func OpenFile(db *bolt.DB, capacity int) (*File, error) {
	f := &File{db: db, capacity: capacity}
	f.counts.inWindow, f.journal.keys = map[window]*[256]int32{}, map[DedupKey]bool{}
	return f, db.View(func(tx *bolt.Tx) error {
		for range boltfile.Scan(tx, entriesBucket, nil) {
			f.entries++
		}
		for id, client := range boltfile.Scan(tx, indexBucket, nil) {
			f.counts.add(ParseKey(id, client), 1)
		}
		for _, key := range readJournal(tx) {
			f.remember(key)
		}
		return nil
	})
}

// Up says whether the last commit of plays succeeded.
func (f *File) Up() bool { return !f.failing.Load() }

// Append shares one commit with other callers. After an error nothing was counted.
func (f *File) Append(claims []playback.Claim) ([]playback.Verdict, error) {
	r := report{make([]DedupKey, len(claims)), make([][]byte, len(claims)), make([]playback.Verdict, len(claims))}
	for i := range claims { // Work that is done here does not lengthen the commit, for which plans may have to wait.
		r.keys[i], r.plays[i] = keyOf(&claims[i]), encodePlay(&claims[i].Play)
	}
	return r.verdicts, f.reports.submit(r, f.commit)
}

func (f *File) commit(reports []report) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var keys, indexed []DedupKey
	var entries int
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		if len(f.journal.run) == 0 && len(f.journal.keys) >= runKeys {
			f.journal.beginRun(w.Tx)
		}
		var plays [][]byte
		for _, r := range reports {
			for i, key := range r.keys {
				r.verdicts[i] = f.verdictFor(w.Tx, key)
				if r.verdicts[i] == playback.Counted {
					f.remember(key)
					keys, plays = append(keys, key), append(plays, r.plays[i])
				}
			}
		}
		for some := range slices.Chunk(plays, mostInEntry) {
			entries++
			putNext(w, slices.Concat(some...))
		}
		if keys != nil {
			putJournal(w, keys)
			indexed = f.journal.index(w, 2*len(keys))
		}
		return nil
	})
	f.failing.Store(err != nil)
	if err != nil {
		f.forget(keys)
		return err
	}
	f.journal.indexed(indexed)
	f.entries += entries
	return nil
}

func (f *File) verdictFor(tx *bolt.Tx, key DedupKey) playback.Verdict {
	switch {
	case f.journal.keys[key] || boltfile.Get(tx, indexBucket, key.id()) != nil:
		return playback.Repeated
	case f.entries >= mostEntries || f.counts.inPartition[partitionOf(key.Client)] >= partitionCapacity(f.capacity):
		return playback.NoRoom
	}
	return playback.Counted
}

// Note has a commit of its own.
func (f *File) Note(notes []playback.Note) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.entries >= mostEntries {
		return ErrFull
	}
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		putNext(w, encode(&playback.Entry{Notes: notes}))
		return nil
	})
	if err == nil {
		f.entries++
	}
	return err
}

func putNext(w *boltfile.Writer, encoded []byte) {
	putEncoded(w, 0, boltfile.Number(w.Tx, positionKey)+1, encoded)
}

func entryKey(partition int, position uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{byte(partition)}, position)
}

// PutEntry writes an entry at its own position.
func PutEntry(w *boltfile.Writer, entry playback.Entry) {
	putEncoded(w, entry.Partition, entry.Position, encode(&entry))
}

func putEncoded(w *boltfile.Writer, partition int, position uint64, encoded []byte) {
	w.Put(entriesBucket, entryKey(partition, position), encoded)
	PutPosition(w, position)
}

// PutPosition makes later entries come after position.
func PutPosition(w *boltfile.Writer, position uint64) {
	w.PutNumber(positionKey, max(position, boltfile.Number(w.Tx, positionKey)))
}

// Read uses one short transaction, since a write that must grow the file waits for it.
func (f *File) Read(after playback.Cursor) (entries []playback.Entry, more bool, err error) {
	err = f.db.View(func(tx *bolt.Tx) (err error) {
		entries, more, err = Snapshot{tx}.Read(after)
		return err
	})
	return entries, more, err
}

// Trim drops the entries that a cursor covers.
func (f *File) Trim(through playback.Cursor) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var dropped int
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		for partition, position := range through {
			dropped += w.DeleteRange(entriesBucket, entryKey(partition, 0), entryKey(partition, position))
		}
		return nil
	})
	if err == nil {
		f.entries -= dropped
	}
	return err
}

// Snapshot is a file's log as one transaction sees it.
type Snapshot struct{ Tx *bolt.Tx }

// Read does what Log.Read does, within the transaction.
func (s Snapshot) Read(after playback.Cursor) (entries []playback.Entry, more bool, err error) {
	left := 10_000 // bytes, or about 100 plays, since nothing makes way for plans during a read
	for partition, position := range after {
		for key, stored := range boltfile.Scan(s.Tx, entriesBucket, entryKey(partition, position+1)) {
			if int(key[0]) != partition {
				break
			}
			entry := playback.Entry{Partition: partition, Position: binary.BigEndian.Uint64(key[1:])}
			if !decode(&entry, stored) {
				return entries, false, errDamaged
			}
			if entries, left = append(entries, entry), left-len(stored); left <= 0 {
				return entries, true, nil
			}
		}
	}
	return entries, false, nil
}

// Position gives a position that no entry or cursor is past.
func (s Snapshot) Position() (uint64, error) { return boltfile.Number(s.Tx, positionKey), nil }
