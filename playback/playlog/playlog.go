// Package playlog keeps reported plays until the learner has saved what it made of them: File in a bbolt file,
// or Valkey in partitions that a cluster spreads over its shards. A play is appended once, in the same step as a
// dedup key that turns away its retries.
package playlog

import (
	"encoding/binary"
	"errors"
	"time"

	"feedfit/playback"
)

// Log is safe for concurrent use.
type Log interface {
	// Append takes one client's claims. The plays that it counts are durable when it returns. After an error they may
	// still have been counted, and a retry then finds them to be repeats.
	Append(claims []playback.Claim) ([]playback.Verdict, error)
	// Note appends notes, which are durable when it returns.
	Note(notes []playback.Note) error
	// Read gives the next few entries after a cursor, and says whether more may be waiting.
	// With an error, it still gives those of the partitions that it could read.
	Read(after playback.Cursor) (entries []playback.Entry, more bool, err error)
	// Trim drops the entries that a cursor covers.
	Trim(through playback.Cursor) error
	// Count gives the dedup keys that a sample still needs.
	Count(sample Sample, now time.Time) (Usage, error)
	// Prune drops some of the dedup keys that a sample does not need. Call it every few seconds.
	Prune(sample Sample, now time.Time) error
}

const (
	// mostEntries bounds a partition while the learner cannot save.
	mostEntries = 1 << 20
	// mostInEntry limits the plays in an entry, which bounds the memory that a Read takes.
	mostInEntry = 32
)

// partitionCapacity is four times an even share of the dedup keys, so that a client that floods fills only its own
// partition. Sampling is what keeps the whole log within its capacity.
func partitionCapacity(capacity int) int { return max(1024, capacity/(playback.Partitions/4)) }

// ErrFull refuses notes while the learners cannot save.
var ErrFull = errors.New("the log is full")

func partitionOf(client playback.Client) int { return int(client % playback.Partitions) }

// DedupKey stands for a ticket whose play has been counted. Its JSON is part of the export format.
type DedupKey struct {
	Expires uint32          `json:"expires"` // in Unix seconds
	Serial  uint64          `json:"serial"`
	Client  playback.Client `json:"client"`
}

func keyOf(claim *playback.Claim) DedupKey {
	return DedupKey{uint32(claim.Expires.Unix()), claim.Serial, claim.Client}
}

const idBytes = 12

// id names the ticket, and sorts by expiry.
func (k DedupKey) id() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(make([]byte, 0, idBytes+1), k.Expires), k.Serial)
}

// ParseKey reads a stored key. The client may be only its bucket, as in format 1.
func ParseKey(id, client []byte) DedupKey {
	expires, serial := binary.BigEndian.Uint32(id), binary.BigEndian.Uint64(id[4:])
	if len(client) == 1 {
		return KeyInBucket(expires, serial, client[0])
	}
	return DedupKey{expires, serial, playback.Client(binary.BigEndian.Uint32(client))}
}

// KeyInBucket makes up the rest of a client from the serial, which is random. So keys from format 1, whose
// tickets are no longer taken, are sampled like any others, and cannot hold the log over its capacity.
func KeyInBucket(expires uint32, serial uint64, bucket uint8) DedupKey {
	return DedupKey{expires, serial, playback.Client(serial>>32)&^(playback.Buckets-1) | playback.Client(bucket)}
}
