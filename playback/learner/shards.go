package learner

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"feedfit/playback"
)

// Shards are a learner's documents of clients. A shard's plays all come from one partition of the log, so what it
// holds depends neither on the store nor on the order in which partitions are read.
type Shards[S Stored] [playback.Partitions]S

// Of gives a client's shard.
func (ss *Shards[S]) Of(client playback.Client) S { return ss[client%playback.Partitions] }

// Init fills the shards with blanks, named by a prefix and their numbers.
func (ss *Shards[S]) Init(prefix string, docs *Documents, blank func() S) {
	for i := range ss {
		ss[i] = blank()
		docs.Add(prefix+strconv.Itoa(i), ss[i])
	}
}

// Load is Learner.Load, with a blank to decode into.
func (ss *Shards[S]) Load(prefix string, docs *Documents, name string, text []byte, blank S) error {
	digits, own := strings.CutPrefix(name, prefix)
	if !own {
		return nil
	}
	number, err := strconv.Atoi(digits)
	if err != nil || number < 0 || number >= len(ss) {
		return errors.New("there is no such shard")
	}
	if err = docs.Decode(name, text, blank); err == nil {
		ss[number] = blank
	}
	return err
}

// PackRows gives rows of one size in base64. They are nearly all of a shard, and JSON would be several times longer.
func PackRows[Row any](text []byte, rows []Row, size int, pack func(*Row, []byte)) ([]byte, error) {
	packed := make([]byte, len(rows)*size)
	for i := range rows {
		pack(&rows[i], packed[i*size:][:size])
	}
	return base64.StdEncoding.AppendEncode(text, packed), nil
}

// UnpackRows reads what PackRows gave, with a function that says whether a row is valid.
func UnpackRows[Row any](text []byte, size int, unpack func(*Row, []byte) bool) ([]Row, error) {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	rows, valid := make([]Row, len(packed)/size), err == nil && len(packed)%size == 0
	for i := 0; i < len(rows) && valid; i++ {
		valid = unpack(&rows[i], packed[i*size:][:size])
	}
	if !valid {
		return nil, errors.New("its rows cannot be read")
	}
	return rows, nil
}
