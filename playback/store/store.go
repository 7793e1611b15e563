// Package store keeps reported plays and the learner's documents: Store in one
// bbolt file, where a write that has returned survives a crash, or Shared in Valkey.
package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"feedfit/playback"
)

// FileName is the store's, in the data folder.
const FileName = "feedfit.db"

// Format numbers the layout of the file, and of everything in it.
const Format = 1

// The buckets, and the keys of meta. Numbers are big-endian.
var (
	metaBucket      = []byte("meta")
	marksBucket     = []byte("marks")     // a ticket's expiry and serial, to its client's lane
	playsBucket     = []byte("plays")     // the number of a batch's last play, to the batch as JSON
	documentsBucket = []byte("documents") // a name, to JSON

	buckets = [][]byte{metaBucket, marksBucket, playsBucket, documentsBucket}

	formatKey  = []byte("format")
	digestKey  = []byte("digest")
	lastKey    = []byte("last")    // the number of the last play logged
	droppedKey = []byte("dropped") // and of the last that has left the log
)

// ErrInUse means that another process has the file open.
var ErrInUse = errors.New("in use by another feedfit")

// Store is safe for concurrent use.
type Store struct {
	db       *bolt.DB
	maxMarks int
	marks    [playback.Lanes]int // only the committer uses it
	failing  atomic.Bool
	synced   bool

	claims  chan *submission
	closing chan struct{}
	closed  chan struct{}
	close   func() error
}

// Open opens the folder's store, or makes one if there is none. It remembers up
// to maxMarks plays against retries. It refuses, and leaves alone, a file that
// is damaged or newer.
func Open(dir string, maxMarks int) (*Store, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, func(*bolt.DB) error { return nil }); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("create %s: %w", path, err)
		}
	}
	db, marks, err := openChecked(path, false)
	if err != nil {
		return nil, err
	}
	s := &Store{
		db: db, maxMarks: maxMarks, marks: marks,
		claims: make(chan *submission, mostWaiting), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		<-s.closed
		return db.Close()
	})
	go s.commitInGroups()
	return s, nil
}

// Close waits for the write under way.
func (s *Store) Close() error { return s.close() }

// lockWait covers a restart in which the old process is just leaving.
const lockWait = 2 * time.Second

func openChecked(path string, readOnly bool) (db *bolt.DB, marks [playback.Lanes]int, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, marks, err
	}
	if info.Size() == 0 { // bbolt would start it afresh
		return nil, marks, damaged(path, errors.New("it is empty"))
	}
	// Opened to write, bbolt reads its list of free pages before anything can be checked.
	options := &bolt.Options{ReadOnly: true, Timeout: lockWait, FreelistType: bolt.FreelistMapType}
	if db, err = bolt.Open(path, 0o600, options); err == nil {
		if marks, err = check(db, info.Size()); err == nil && readOnly {
			return db, marks, nil
		}
		err = errors.Join(err, db.Close())
	}
	if options.ReadOnly = false; err == nil {
		db, err = bolt.Open(path, 0o600, options)
	}
	_, ofSystem := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return db, marks, nil
	case errors.Is(err, berrors.ErrTimeout):
		return nil, marks, fmt.Errorf("%s is %w", path, ErrInUse)
	case errors.Is(err, ErrNewer):
		return nil, marks, fmt.Errorf("%s %w", path, err)
	case ofSystem:
		return nil, marks, err
	}
	return nil, marks, damaged(path, err)
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged, and was left as it is (%w); restore a backup, or move it away to start afresh", path, cause)
}

// create links a finished file into place, so that a crash leaves no half of one.
func create(path string, fill func(*bolt.DB) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), FileName+".draft*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := bolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		w := newWriter(tx)
		w.putNumber(formatKey, Format)
		return w.finish()
	})
	if err == nil {
		err = fill(db)
	}
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // not every system can
		return folder.Close()
	}
	return nil
}

// Plays gives whole batches of the log from after a number, until it has most
// plays, and the number of the last. It calls pace as it works.
func (s *Store) Plays(after uint64, most int, pace func()) (plays []playback.Play, last uint64, err error) {
	var batches [][]byte
	err = s.db.View(func(tx *bolt.Tx) error { // it must be short: a growing file waits for it
		from := max(after, number(tx, droppedKey))
		cursor := tx.Bucket(playsBucket).Cursor()
		for key, batch := cursor.Seek(numberBytes(from + 1)); key != nil && last < from+uint64(most); key, batch = cursor.Next() {
			batches, last = append(batches, append([]byte(nil), batch...)), binary.BigEndian.Uint64(key)
		}
		return nil
	})
	for _, batch := range batches {
		var some []playback.Play
		if err := json.Unmarshal(batch, &some); err != nil {
			return nil, 0, fmt.Errorf("stored plays are damaged: %w", err)
		}
		plays = append(plays, some...)
		pace()
	}
	return plays, last, err
}

// Sync gives apply all the documents, the first time. With one process to a file, it always leads.
func (s *Store) Sync(_ bool, apply func(playback.Changes) error) (leads bool, err error) {
	if s.synced {
		return true, nil
	}
	changes := playback.Changes{Whole: true, Documents: map[string]json.RawMessage{}}
	err = s.db.View(func(tx *bolt.Tx) error {
		return tx.Bucket(documentsBucket).ForEach(func(name, document []byte) error {
			changes.Documents[string(name)] = append([]byte(nil), document...)
			return nil
		})
	})
	if err == nil {
		err = apply(changes)
	}
	s.synced = err == nil
	return s.synced, err
}

// Up says whether the last commit of plays succeeded.
func (s *Store) Up() bool { return !s.failing.Load() }

// Save writes documents, deleting those that are nil, and drops the log up to
// a number that Plays gave. It does all of that or none.
func (s *Store) Save(documents map[string]json.RawMessage, dropThrough uint64) error {
	return update(s.db, func(w *writer) {
		for name, document := range documents {
			w.put(documentsBucket, []byte(name), document)
		}
		if dropThrough <= number(w.tx, droppedKey) {
			return
		}
		w.dropBefore(playsBucket, numberBytes(dropThrough+1), -1)
		w.putNumber(droppedKey, dropThrough)
	})
}
