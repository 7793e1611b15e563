package store

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"strings"

	bolt "go.etcd.io/bbolt"

	"feedfit/playback"
	"feedfit/playback/internal/boltfile"
	"feedfit/playback/playlog"
)

// Format 1 had one log of numbered plays with no times, and kept operators' commands in a document.
// Its documents are otherwise read as format 2's.

// format1Fields are the records that only format 1 has.
type format1Fields struct {
	Batch *format1Batch `json:"plays,omitempty"`
	Marks [][3]uint64   `json:"marks,omitempty"` // each a ticket's expiry, its serial, and its client's bucket
}

type format1Batch struct {
	Last  uint64 `json:"last"` // the number of its last play
	Plays []struct {
		playback.Play
		Bucket uint8 `json:"lane"`
	} `json:"plays"`
}

// fromFormat1 converts records of format 1 to format 2.
func fromFormat1(out emit) emit {
	return func(r record) error {
		switch {
		case r.Header != nil:
			return out(record{Position: r.Header.Dropped})
		case r.Batch != nil:
			if err := r.Batch.emit(out); err != nil {
				return err
			}
			return out(record{Position: r.Batch.Last})
		case r.Marks != nil:
			keys := make([]playlog.DedupKey, len(r.Marks))
			for i, m := range r.Marks {
				keys[i] = playlog.KeyInBucket(uint32(m[0]), m[1], uint8(m[2]%playback.Buckets))
			}
			return out(record{Keys: keys})
		case r.Document != nil && r.Document.Name == "state":
			if err := emitFormat1Commands(r.Document.Body, out); err != nil {
				return err
			}
		}
		return out(r)
	}
}

// emitFormat1Commands takes the document named state.
func emitFormat1Commands(state []byte, out emit) error {
	var fields object
	if json.Unmarshal(state, &fields) != nil {
		return errInvalidRecord
	}
	body, _ := json.Marshal(fields.only("paused bans pins")) // Values that were just unmarshalled always marshal.
	return out(record{Setting: &document{Commands.String(), body}})
}

// emit puts the batch in the first partition, at the number of its first play. A document records the number of its own
// last play, which is at or past that position if the document includes the batch.
func (b *format1Batch) emit(out emit) error {
	entry := playback.Entry{Position: b.Last + 1 - uint64(len(b.Plays))}
	for _, p := range b.Plays {
		p.Client = playback.Client(p.Bucket)
		entry.Plays = append(entry.Plays, p.Play)
	}
	return out(record{Entry: &entry})
}

func emitFormat1Batch(last uint64, plays []byte, out emit) error {
	b := format1Batch{Last: last}
	if json.Unmarshal(plays, &b.Plays) != nil {
		return errInvalidRecord
	}
	return b.emit(out)
}

const format1PlaysBucket = "plays"

// emitFormat1File gives what a file of format 1 keeps differently. Its dedup keys need no change.
func emitFormat1File(tx *bolt.Tx, out emit) (err error) {
	for last, plays := range boltfile.Scan(tx, format1PlaysBucket, nil) {
		err = cmp.Or(err, emitFormat1Batch(binary.BigEndian.Uint64(last), plays, out))
	}
	if state := boltfile.Get(tx, documentsBucket, []byte("state")); state != nil {
		err = cmp.Or(err, emitFormat1Commands(state, out))
	}
	if last := boltfile.Number(tx, "last"); last > 0 {
		err = cmp.Or(err, out(record{Position: last}))
	}
	return err
}

func upgradeFormat1File(w *boltfile.Writer) error {
	err := emitFormat1File(w.Tx, func(r record) error {
		putRecord(w, r)
		return nil
	})
	w.DeleteRange(format1PlaysBucket, nil, nil)
	return err
}

const (
	format1PlaysKey = keyPrefix + "plays"
	format1MarksKey = keyPrefix + "marks"
	format1LanesKey = keyPrefix + "lanes"
)

// format1Log is the log of a Valkey in format 1.
type format1Log struct{ *Valkey }

func (l format1Log) Read(after playback.Cursor) (entries []playback.Entry, more bool, err error) {
	answer, err := l.command("XRANGE", format1PlaysKey, text(int64(after[0]+1)), "+", "COUNT", "1000")
	if err != nil {
		return nil, false, err
	}
	batches, err := answer.AsXRange()
	for i := 0; i < len(batches) && err == nil; i++ {
		last := uint64(number(strings.TrimSuffix(batches[i].ID, "-0")))
		err = emitFormat1Batch(last, []byte(batches[i].FieldValues["plays"]), func(r record) error {
			if r.Entry.Position > after[0] {
				entries = append(entries, *r.Entry)
			}
			return nil
		})
	}
	return entries, len(entries) > 0, err
}

func (l format1Log) Position() (uint64, error) {
	fields, err := asStrings(l.command("HMGET", metaKey, "last"))
	if err != nil {
		return 0, err
	}
	return uint64(number(fields[0])), nil
}

func (l format1Log) Keys(take func([]playlog.DedupKey) error) error {
	return l.log.ScanKeys(format1MarksKey, func(member, _ string) playlog.DedupKey {
		return playlog.ParseKey([]byte(member), []byte(member[len(member)-1:]))
	}, take)
}

// endFormat1Script takes the commands, and then the keys to delete. Those are in the same slot as KEYS.
var endFormat1Script = script(`
if field('preparing') ~= 'upgrade' then return 0 end
if ARGV[1] ~= '' then redis.call('HSET', meta, 'commands', ARGV[1], 'commands:version', 1, 'commands:origin', 1) end
redis.call('HSET', meta, 'keys:version', 1, 'keys:origin', 1, 'origin', 1)
redis.call('HDEL', meta, 'last', 'dropped', 'exporting')
redis.call('HSET', meta, 'preparing', 'split')
return redis.call('UNLINK', unpack(ARGV, 2))`)

// upgradeFormat1 spreads the log over the partitions, and leaves the store at the start of format 2's upgrade.
func (v *Valkey) upgradeFormat1() error {
	var commands []byte
	readCommands := func(emit) error {
		return v.emitDocuments([]string{"state"}, fromFormat1(func(r record) error {
			if r.Setting != nil {
				commands = r.Setting.Body
			}
			return nil
		}))
	}
	err := inBatches(func(out emit) error { return emitAll(format1Log{v}, readCommands, out) }, v.putLog)
	if err == nil {
		_, err = v.run(bulkTimeout, endFormat1Script, string(commands), format1PlaysKey, format1MarksKey, format1LanesKey)
	}
	return err
}
