package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"

	"feedfit/playback"
)

// bbolt has checksums only on its two header pages, so the store keeps its own
// digest: the sum of a hash of every entry.
func hashOf(bucket, key, value []byte) uint64 {
	var h xxhash.Digest
	h.ResetWithSeed(uint64(len(key)))
	for _, part := range [][]byte{bucket, key, value} {
		_, _ = h.Write(part) // it cannot fail
	}
	return h.Sum64()
}

func numberBytes(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// number reads one of meta's, or 0.
func number(tx *bolt.Tx, key []byte) uint64 {
	if value := tx.Bucket(metaBucket).Get(key); len(value) == 8 {
		return binary.BigEndian.Uint64(value)
	}
	return 0
}

// writer changes entries and keeps the digest true. It holds its first error for finish.
type writer struct {
	tx      *bolt.Tx
	digest  uint64
	changed bool
	err     error
}

func newWriter(tx *bolt.Tx) *writer { return &writer{tx: tx, digest: number(tx, digestKey)} }

// update commits what change writes, and spares the disk if that is nothing.
func update(db *bolt.DB, change func(*writer)) error {
	tx, err := db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it only fails after a commit
	w := newWriter(tx)
	if change(w); !w.changed {
		return w.err
	}
	if err := w.finish(); err != nil {
		return err
	}
	return tx.Commit()
}

// put deletes the key if value is nil.
func (w *writer) put(bucket, key, value []byte) {
	if w.err != nil {
		return
	}
	b := w.tx.Bucket(bucket)
	if old := b.Get(key); old != nil {
		w.digest -= hashOf(bucket, key, old)
	}
	if w.changed = true; value == nil {
		w.err = b.Delete(key)
		return
	}
	w.digest += hashOf(bucket, key, value)
	w.err = b.Put(key, value)
}

func (w *writer) putNumber(key []byte, n uint64) { w.put(metaBucket, key, numberBytes(n)) }

// dropBefore deletes the first entries below a key, up to most of them unless
// that is -1, and returns the first byte of each one's value.
func (w *writer) dropBefore(bucket, end []byte, most int) (firsts []byte) {
	var keys [][]byte
	cursor := w.tx.Bucket(bucket).Cursor()
	for key, value := cursor.First(); key != nil && bytes.Compare(key, end) < 0 && len(keys) != most; key, value = cursor.Next() {
		keys, firsts = append(keys, key), append(firsts, value[0])
	}
	for _, key := range keys {
		w.put(bucket, key, nil)
	}
	return firsts
}

func (w *writer) finish() error {
	if w.err != nil {
		return w.err
	}
	return w.tx.Bucket(metaBucket).Put(digestKey, numberBytes(w.digest))
}

// ErrNewer is wrapped by the refusal of a format that this version does not know.
var ErrNewer = errors.New("was written by a newer feedfit")

func newer(format uint64) error {
	return fmt.Errorf("%w (format %d; this one reads up to %d), and was left as it is; run that version", ErrNewer, format, Format)
}

// check reads every entry, and counts the marks of each lane.
func check(db *bolt.DB, size int64) (marks [playback.Lanes]int, err error) {
	// bbolt follows a damaged page's offsets wherever they lead.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	err = db.View(func(tx *bolt.Tx) error {
		switch {
		case tx.Size() > size:
			return errors.New("it is cut short")
		case tx.Bucket(metaBucket) == nil || number(tx, formatKey) == 0:
			return errors.New("it is not a feedfit store")
		case number(tx, formatKey) > Format:
			return newer(number(tx, formatKey))
		}
		if err := checkEntries(tx, &marks); err != nil {
			return err
		}
		var first error
		for fault := range tx.Check() { // it must be drained
			first = cmp.Or(first, fault)
		}
		return first
	})
	return marks, err
}

func checkEntries(tx *bolt.Tx, marks *[playback.Lanes]int) error {
	var digest uint64
	for _, bucket := range buckets {
		err := tx.Bucket(bucket).ForEach(func(key, value []byte) error {
			if int64(len(key)+len(value)) > tx.Size() {
				return errors.New("an entry is larger than the file")
			}
			if bytes.Equal(bucket, marksBucket) {
				marks[value[0]]++
			}
			if !bytes.Equal(bucket, metaBucket) || !bytes.Equal(key, digestKey) {
				digest += hashOf(bucket, key, value)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if digest != number(tx, digestKey) {
		return errors.New("its checksum does not match")
	}
	return nil
}
