package playlog

import (
	"encoding/binary"
	"errors"
	"runtime"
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

	mostWaiting  = 1024 // reports
	mostInCommit = 4096 // plays
)

// These errors, beside the disk's own, say why claims could not be stored.
var (
	ErrBusy   = errors.New("too many reports are waiting for the disk")
	ErrClosed = errors.New("the store is closed")
)

// File is a Log in a bbolt file. It appends to the first partition alone, so that a commit touches few pages.
type File struct {
	db       *bolt.DB
	capacity int
	failing  atomic.Bool

	mu      sync.Mutex // held for each write, and guards keys and entries
	keys    keyIndex
	entries int

	reports         chan *report
	closing, closed chan struct{}
}

// report is one call of Append or of Note.
type report struct {
	claims   []playback.Claim
	notes    []playback.Note
	verdicts []playback.Verdict
	done     chan error
}

// OpenFile opens the log in a file that boltfile has checked. The log has room for capacity dedup keys.
func OpenFile(db *bolt.DB, capacity int) (*File, error) {
	f := &File{
		db: db, capacity: capacity,
		reports: make(chan *report, mostWaiting), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	err := db.View(func(tx *bolt.Tx) error {
		boltfile.Scan(tx, entriesBucket, nil, func(_, _ []byte) bool {
			f.entries++
			return true
		})
		f.keys.load(tx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	go f.commitInGroups()
	return f, nil
}

// Close waits for the commit under way. Call it once, before closing the file.
func (f *File) Close() {
	close(f.closing)
	<-f.closed
}

// Up says whether the last commit of plays succeeded.
func (f *File) Up() bool { return !f.failing.Load() }

// Append shares one commit with other callers. After an error nothing was counted.
func (f *File) Append(claims []playback.Claim) ([]playback.Verdict, error) {
	return f.submit(claims, nil)
}

// Note shares one commit with other callers.
func (f *File) Note(notes []playback.Note) error {
	f.mu.Lock()
	full := f.entries >= mostEntries
	f.mu.Unlock()
	if full {
		return ErrFull
	}
	_, err := f.submit(nil, notes)
	return err
}

func (f *File) submit(claims []playback.Claim, notes []playback.Note) ([]playback.Verdict, error) {
	r := &report{claims, notes, make([]playback.Verdict, len(claims)), make(chan error, 1)}
	select {
	case f.reports <- r:
	default:
		return nil, ErrBusy
	}
	select {
	case err := <-r.done:
		return r.verdicts, err
	case <-f.closed:
	}
	select {
	case err := <-r.done:
		return r.verdicts, err
	default:
		return nil, ErrClosed
	}
}

// commitInGroups commits, each time, whatever arrived during the last commit.
func (f *File) commitInGroups() {
	defer close(f.closed)
	for {
		var group []*report
		select {
		case <-f.closing:
			return
		case first := <-f.reports:
			group = append(group, first)
		}
		runtime.Gosched() // Yielding lets the reports that are ready to run join this commit.
		for plays := len(group[0].claims); plays < mostInCommit && len(f.reports) > 0; {
			group = append(group, <-f.reports)
			plays += len(group[len(group)-1].claims)
		}
		err := f.commit(group)
		f.failing.Store(err != nil)
		for _, r := range group {
			r.done <- err
		}
	}
}

func (f *File) commit(group []*report) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var keys []DedupKey
	var entries int
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		var plays []playback.Play
		var notes []playback.Note
		for _, r := range group {
			notes = append(notes, r.notes...)
			for i := range r.claims {
				key := keyOf(&r.claims[i])
				r.verdicts[i] = f.verdictFor(w.Tx, key)
				if r.verdicts[i] == playback.Counted {
					PutKeys(w, key)
					f.keys.count(key, 1)
					keys, plays = append(keys, key), append(plays, r.claims[i].Play)
				}
			}
		}
		position := boltfile.Number(w.Tx, positionKey)
		for some := range slices.Chunk(plays, mostInEntry) {
			position, entries = position+1, entries+1
			PutEntry(w, playback.Entry{Position: position, Plays: some})
		}
		if notes != nil {
			entries++
			PutEntry(w, playback.Entry{Position: position + 1, Notes: notes})
		}
		return nil
	})
	if err != nil {
		f.keys.forget(keys)
		return err
	}
	f.entries += entries
	return nil
}

func (f *File) verdictFor(tx *bolt.Tx, key DedupKey) playback.Verdict {
	switch {
	case boltfile.Get(tx, indexBucket, key.id()) != nil:
		return playback.Repeated
	case f.entries >= mostEntries || f.keys.inPartition[partitionOf(key.Client)] >= partitionCapacity(f.capacity):
		return playback.NoRoom
	}
	return playback.Counted
}

func entryKey(partition int, position uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{byte(partition)}, position)
}

// PutEntry writes an entry at its own position.
func PutEntry(w *boltfile.Writer, entry playback.Entry) {
	w.Put(entriesBucket, entryKey(entry.Partition, entry.Position), encode(&entry))
	PutPosition(w, entry.Position)
}

// PutPosition makes later entries come after position.
func PutPosition(w *boltfile.Writer, position uint64) {
	w.PutNumber(positionKey, max(position, boltfile.Number(w.Tx, positionKey)))
}

// Read uses one short transaction, since a write that must grow the file waits for it.
func (f *File) Read(after playback.Cursor, most int) (entries []playback.Entry, more bool, err error) {
	err = f.db.View(func(tx *bolt.Tx) (err error) {
		entries, more, err = Snapshot{tx}.Read(after, most)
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
func (s Snapshot) Read(after playback.Cursor, most int) (entries []playback.Entry, more bool, err error) {
	var r reader
	for partition := 0; partition < len(after) && !more && err == nil; partition++ {
		boltfile.Scan(s.Tx, entriesBucket, entryKey(partition, after[partition]+1), func(key, plays []byte) bool {
			if int(key[0]) != partition {
				return false
			}
			more = r.plays >= most
			if !more {
				err = r.add(partition, binary.BigEndian.Uint64(key[1:]), plays)
			}
			return !more && err == nil
		})
	}
	return r.entries, more, err
}

// Position gives a position that no entry or cursor is past.
func (s Snapshot) Position() (uint64, error) { return boltfile.Number(s.Tx, positionKey), nil }
