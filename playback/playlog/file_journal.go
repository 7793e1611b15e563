package playlog

import (
	"encoding/binary"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"

	"feedfit/playback/internal/boltfile"
)

const (
	journalBucket = "journal" // maps a big-endian position to the ids and clients of the commit that ended there
	runKeys       = 1 << 15   // sorted together, so that many fall on each page of the index
)

// journal has the dedup keys that are not yet in the index. Serials are random, so indexing each as it came would
// rewrite a page for every play, and collecting that garbage would hold up plans. A commit appends its own keys to the
// journal instead, and indexes the next few of a sorted run of older ones.
type journal struct {
	keys   map[DedupKey]bool
	run    []DedupKey
	runEnd []byte // the last of the records that the run was made from
}

// readJournal leaves out the keys that have been indexed.
func readJournal(tx *bolt.Tx) (keys []DedupKey) {
	for _, record := range boltfile.Scan(tx, journalBucket, nil) {
		for key := range slices.Chunk(record, idBytes+4) {
			if boltfile.Get(tx, indexBucket, key[:idBytes]) == nil {
				keys = append(keys, ParseKey(key, key[idBytes:]))
			}
		}
	}
	return keys
}

func positionOfLast(tx *bolt.Tx) []byte {
	return binary.BigEndian.AppendUint64(nil, boltfile.Number(tx, positionKey))
}

// putJournal comes after the keys' entries have been put.
func putJournal(w *boltfile.Writer, keys []DedupKey) {
	var record []byte
	for _, key := range keys {
		record = binary.BigEndian.AppendUint32(append(record, key.id()...), uint32(key.Client))
	}
	w.Put(journalBucket, positionOfLast(w.Tx), record)
}

// beginRun takes in every key that has been put.
func (j *journal) beginRun(tx *bolt.Tx) {
	j.run, j.runEnd = slices.SortedFunc(maps.Keys(j.keys), compareIDs), positionOfLast(tx)
}

// index writes the run's next keys, and gives them for indexed.
func (j *journal) index(w *boltfile.Writer, most int) []DedupKey {
	next := j.run[:min(len(j.run), most)]
	PutKeys(w, next...)
	if len(next) > 0 && len(next) == len(j.run) {
		w.DeleteRange(journalBucket, nil, j.runEnd)
	}
	return next
}

// indexed comes once what index wrote has been committed.
func (j *journal) indexed(keys []DedupKey) {
	for _, key := range keys {
		delete(j.keys, key)
	}
	j.run = j.run[len(keys):]
}
