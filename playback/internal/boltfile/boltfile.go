// Package boltfile is a bbolt file that can be trusted after damage: it keeps a
// checksum of every entry, and checks that and the file's pages before use.
package boltfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"runtime/debug"
	"time"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"feedfit/playback/internal/yield"
)

// ErrInUse means that another process has the file open.
var ErrInUse = errors.New("in use by another feedfit")

// Meta is the bucket that holds numbers about the file, such as its checksum.
const Meta = "meta"

const (
	digestKey = "digest"

	putsPerYield = 4

	// lockWait covers a restart in which the old process is just leaving.
	lockWait = 2 * time.Second
)

// Open refuses a file that is damaged, or that accept refuses, and leaves it as it is.
// It calls accept before it checks the entries, whose meaning a newer format may have changed.
func Open(path string, readOnly bool, accept func(*bolt.Tx) error) (*bolt.DB, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 { // bbolt would take an empty file for a new database.
		return nil, damaged(path, errors.New("it is empty"))
	}
	// Opened to write, bbolt reads its list of free pages before anything can be checked.
	options := &bolt.Options{ReadOnly: true, Timeout: lockWait, FreelistType: bolt.FreelistMapType}
	db, err := bolt.Open(path, 0o600, options)
	var refusal error
	if err == nil {
		err = check(db, func(tx *bolt.Tx) error {
			refusal = accept(tx)
			return refusal
		})
		if err == nil && readOnly {
			return db, nil
		}
		err = errors.Join(err, db.Close())
	}
	if err == nil {
		options.ReadOnly = false
		db, err = bolt.Open(path, 0o600, options)
	}
	_, isPathError := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return db, nil
	case refusal != nil:
		return nil, fmt.Errorf("%s %w", path, refusal)
	case errors.Is(err, berrors.ErrTimeout):
		return nil, fmt.Errorf("%s is %w", path, ErrInUse)
	case isPathError:
		return nil, err
	}
	return nil, damaged(path, err)
}

func damaged(path string, cause error) error {
	const advice = "restore a backup, or move it away to start afresh"
	return fmt.Errorf("%s is damaged, and was left as it is (%w); %s", path, cause, advice)
}

func check(db *bolt.DB, accept func(*bolt.Tx) error) (err error) {
	// bbolt follows a damaged element's offsets wherever they lead.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return db.View(func(tx *bolt.Tx) error {
		if err := checkPages(tx); err != nil {
			return err
		}
		if Number(tx, digestKey) == 0 {
			return errors.New("it is not a feedfit store")
		}
		if err := accept(tx); err != nil {
			return err
		}
		if err := checkDigest(tx); err != nil {
			return err
		}
		var first error
		for fault := range tx.Check() { // The channel must be drained for the check to finish.
			first = cmp.Or(first, fault)
		}
		return first
	})
}

func checkDigest(tx *bolt.Tx) error {
	var digest uint64
	err := tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		return bucket.ForEach(func(key, value []byte) error {
			if int64(len(key)+len(value)) > tx.Size() {
				return errors.New("an entry is larger than the file")
			}
			if string(name) != Meta || string(key) != digestKey {
				digest += hashOf(string(name), key, value)
			}
			return nil
		})
	})
	if err == nil && digest != Number(tx, digestKey) {
		return errors.New("its checksum does not match")
	}
	return err
}

// hashOf is one entry's term in the digest, which sums them all. bbolt itself checksums only its two meta pages.
func hashOf(bucket string, key, value []byte) uint64 {
	var h xxhash.Digest
	h.ResetWithSeed(uint64(len(key)))
	_, _ = h.WriteString(bucket) // Writing to a hash cannot fail.
	_, _ = h.Write(key)
	_, _ = h.Write(value)
	return h.Sum64()
}

// Create links a finished file into place, so that a crash leaves no partial file. It never replaces a file.
func Create(path string, fill func(*bolt.DB) error) error {
	return WriteWhole(path, func(draft *os.File) error {
		db, err := bolt.Open(draft.Name(), 0o600, nil)
		if err != nil {
			return err
		}
		return errors.Join(fill(db), db.Close())
	}, os.Link)
}

// Get gives nil for a missing entry or bucket. The value is good until the transaction ends.
func Get(tx *bolt.Tx, bucket string, key []byte) []byte {
	if b := tx.Bucket([]byte(bucket)); b != nil {
		return b.Get(key)
	}
	return nil
}

// Scan yields a bucket's keys and values, from a key on.
func Scan(tx *bolt.Tx, bucket string, from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if b := tx.Bucket([]byte(bucket)); b != nil {
			cursor := b.Cursor()
			for key, value := cursor.Seek(from); key != nil && yield(key, value); {
				key, value = cursor.Next()
			}
		}
	}
}

// Number reads a number from the Meta bucket, or gives 0 if it is missing.
func Number(tx *bolt.Tx, key string) uint64 {
	if value := Get(tx, Meta, []byte(key)); len(value) == 8 {
		return binary.BigEndian.Uint64(value)
	}
	return 0
}

// Writer changes entries and keeps the digest up to date. Its first error fails the transaction.
type Writer struct {
	Tx      *bolt.Tx
	digest  uint64
	changed int // entries
	err     error
}

// Update commits what change writes, and skips the commit if nothing was written.
func Update(db *bolt.DB, change func(*Writer) error) error {
	tx, err := db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Rollback fails only after a commit.
	w := &Writer{Tx: tx, digest: Number(tx, digestKey)}
	err = change(w)
	if err != nil || w.err != nil || w.changed == 0 {
		return cmp.Or(err, w.err)
	}
	w.PutNumber(digestKey, w.digest)
	if w.err != nil {
		return w.err
	}
	yield.Core()
	return tx.Commit()
}

// Put sets a key, or deletes it if value is nil. Neither slice may change before the transaction ends.
func (w *Writer) Put(bucket string, key, value []byte) {
	b := w.Tx.Bucket([]byte(bucket))
	if b == nil && w.err == nil {
		b, w.err = w.Tx.CreateBucket([]byte(bucket))
	}
	if w.err != nil {
		return
	}
	b.FillPercent = 0.9 // Most keys come in order, so pages need not be split in halves.
	if old := b.Get(key); old != nil {
		w.digest -= hashOf(bucket, key, old)
	}
	w.changed++
	if w.changed%putsPerYield == 0 {
		yield.Core()
	}
	if value == nil {
		w.err = b.Delete(key)
		return
	}
	w.digest += hashOf(bucket, key, value)
	w.err = b.Put(key, value)
}

// PutNumber writes a number to the Meta bucket.
func (w *Writer) PutNumber(key string, n uint64) {
	w.Put(Meta, []byte(key), binary.BigEndian.AppendUint64(nil, n))
}

// DeleteRange deletes the keys from first to last inclusive, and counts them. A nil last means no end.
func (w *Writer) DeleteRange(bucket string, first, last []byte) int {
	var keys [][]byte
	for key := range Scan(w.Tx, bucket, first) {
		if last != nil && bytes.Compare(key, last) > 0 {
			break
		}
		keys = append(keys, key)
	}
	for _, key := range keys {
		w.Put(bucket, key, nil)
	}
	return len(keys)
}
