package store

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"feedfit/playback"
)

// record is one line of an export. It has one of its fields.
type record struct {
	Header   *header   `json:"feedfit_store,omitempty"`
	Document *document `json:"document,omitempty"`
	Plays    *batch    `json:"plays,omitempty"`
	Marks    []mark    `json:"marks,omitempty"`
	// End closes the export with a checksum of the records before it.
	End string `json:"end,omitempty"`
}

type header struct {
	Format  uint64 `json:"format"`
	Dropped uint64 `json:"dropped"`
}

type document struct {
	Name string          `json:"name"`
	Body json.RawMessage `json:"body"`
}

type batch struct {
	Last  uint64          `json:"last"`
	Plays []playback.Play `json:"plays"`
}

// mark is a ticket's expiry in Unix seconds, its serial, and its client's lane.
type mark [3]uint64

const marksInRecord = 1000

// writeExport writes the records that fill gives, and closes them with their checksum.
func writeExport(w io.Writer, fill func(write func(record) error) error) error {
	buffered, sum := bufio.NewWriter(w), xxhash.New()
	out := json.NewEncoder(io.MultiWriter(buffered, sum))
	if err := fill(func(r record) error { return out.Encode(r) }); err != nil {
		return err
	}
	return errors.Join(out.Encode(record{End: strconv.FormatUint(sum.Sum64(), 16)}), buffered.Flush())
}

// readExport gives take the records a few at a time. They are whole only if it returns no error.
func readExport(in *json.Decoder, take func([]record) error) error {
	const atOnce = 100
	var some []record
	var last uint64
	for sum, number := xxhash.New(), 1; ; number++ {
		var r record
		switch err := in.Decode(&r); {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the export is cut short")
		case err != nil:
			return fmt.Errorf("the export is damaged at record %d: %w", number, err)
		case r.Header != nil && r.Header.Format > Format:
			return fmt.Errorf("the export %w", newer(r.Header.Format))
		case r.End != "":
			return cmp.Or(checkEnd(in, r.End, sum.Sum64()), take(some))
		case (r.Header != nil) != (number == 1) || !r.possible(&last):
			return fmt.Errorf("the export is damaged at record %d", number)
		}
		// The checksum is of the records, so line endings and indents do not matter.
		if err := json.NewEncoder(sum).Encode(r); err != nil {
			return err
		}
		if some = append(some, r); len(some) == atOnce {
			if err := take(some); err != nil {
				return err
			}
			some = nil
		}
	}
}

func checkEnd(in *json.Decoder, written string, sum uint64) error {
	if written != strconv.FormatUint(sum, 16) {
		return errors.New("the export was changed after it was written: its checksum does not match")
	}
	if _, err := in.Token(); !errors.Is(err, io.EOF) {
		return errors.New("the export has more after its end")
	}
	return nil
}

// possible also follows the number of the log's last play, and makes a document compact.
func (r *record) possible(last *uint64) bool {
	switch {
	case r.Header != nil:
		*last = r.Header.Dropped
	case r.Document != nil:
		body, err := json.Marshal(r.Document.Body)
		r.Document.Body = body
		return err == nil && r.Document.Name != ""
	case r.Plays != nil:
		*last += uint64(len(r.Plays.Plays))
		return r.Plays.Last == *last && len(r.Plays.Plays) > 0 && !slices.ContainsFunc(r.Plays.Plays, func(p playback.Play) bool { return !p.Valid() })
	}
	return !slices.ContainsFunc(r.Marks, func(m mark) bool { return m[2] >= playback.Lanes })
}
