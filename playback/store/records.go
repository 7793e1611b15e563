package store

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"feedfit/playback"
	"feedfit/playback/playlog"
)

// record is one line of an export, with exactly one field set. Upgrades between formats also go through records.
type record struct {
	Header   *header            `json:"feedfit_store,omitempty"`
	Entry    *playback.Entry    `json:"entry,omitempty"`
	Document *document          `json:"document,omitempty"`
	Setting  *document          `json:"setting,omitempty"`
	Position uint64             `json:"position,omitempty"` // which no entry, and no document's cursor, is past
	Keys     []playlog.DedupKey `json:"dedup_keys,omitempty"`
	// End closes the export with a checksum of the records before it.
	End string `json:"end,omitempty"`

	format1Fields
}

type header struct {
	Format uint64 `json:"format"`
	// Dropped is, in format 1, the number of the last play that had left the log.
	Dropped uint64 `json:"dropped,omitempty"`
}

type document struct {
	Name string          `json:"name"`
	Body json.RawMessage `json:"body"`
}

// keyLine is an export's first line. The admin API's export lacks it, so that the keys never cross the network.
type keyLine struct {
	Keys string `json:"feedfit_ticket_key"`
}

func writeKeyLine(w io.Writer, keys []byte) error {
	return json.NewEncoder(w).Encode(keyLine{string(bytes.TrimSpace(keys))})
}

// Export is an export that is being read.
type Export struct {
	Keys string // the text of the ticket keys, or "" if the input does not begin with them
	in   *json.Decoder
}

// ReadExport reads an export's first line. The input may have a byte order mark, and so be in UTF-16.
func ReadExport(r io.Reader) *Export {
	in := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	var line keyLine
	_ = in.Decode(&line) // The caller checks the keys.
	return &Export{line.Keys, in}
}

// emit takes the next record.
type emit func(record) error

// exportedLog is a play log on either store.
type exportedLog interface {
	Read(after playback.Cursor) ([]playback.Entry, bool, error)
	Position() (uint64, error)
	Keys(take func([]playlog.DedupKey) error) error
}

// emitAll emits a log, and what rest emits, in an order that needs no lock. Whatever is trimmed while the log is read
// is in the documents that follow, and the dedup keys come last, so they cover both.
func emitAll(log exportedLog, rest func(emit) error, out emit) error {
	end, err := log.Position()
	if err != nil {
		return err
	}
	var cursor playback.Cursor
	for more := true; more; {
		var entries []playback.Entry
		entries, more, err = log.Read(cursor)
		for i := 0; i < len(entries) && err == nil; i++ {
			cursor[entries[i].Partition], err = entries[i].Position, out(record{Entry: &entries[i]})
		}
		if err != nil {
			return err
		}
		// Plays may come faster than they are written out.
		more = more && slices.ContainsFunc(entries, func(e playback.Entry) bool { return e.Position <= end })
	}
	if err := rest(out); err != nil {
		return err
	}
	end, err = log.Position()
	if err == nil && end > 0 {
		err = out(record{Position: end})
	}
	if err != nil {
		return err
	}
	return log.Keys(func(keys []playlog.DedupKey) error { return out(record{Keys: keys}) })
}

// writeExport writes a header, the records that source gives, and their checksum.
// An older store's records are those of format 2, and are converted when they are imported.
func writeExport(w io.Writer, stored uint64, source func(emit) error) error {
	buffered, sum := bufio.NewWriter(w), xxhash.New()
	out := json.NewEncoder(io.MultiWriter(buffered, sum))
	out.SetEscapeHTML(false) // A document must come back byte for byte.
	write := func(r record) error { return out.Encode(r) }
	if err := write(record{Header: &header{Format: max(stored, 2)}}); err != nil {
		return err
	}
	if err := source(write); err != nil {
		return err
	}
	return errors.Join(write(record{End: strconv.FormatUint(sum.Sum64(), 16)}), buffered.Flush())
}

// records emits the export's remaining records in the current format. They are complete only if it returns no error.
func (e *Export) records(out emit) error {
	var cursor playback.Cursor
	var compact bytes.Buffer
	take := func(r record) error {
		if !r.validate(&cursor) {
			return errInvalidRecord
		}
		return out(r)
	}
	for sum, number := xxhash.New(), 1; ; number++ {
		var line json.RawMessage
		var r record
		err := e.in.Decode(&line)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the export is cut short")
		}
		// The checksum is of compact records, so line endings and indents do not matter.
		compact.Reset()
		err = cmp.Or(err, json.Compact(&compact, line), json.Unmarshal(compact.Bytes(), &r))
		switch {
		case r.Header != nil && r.Header.Format > Format:
			return fmt.Errorf("the export %w", newerFormatError(r.Header.Format))
		case err != nil:
			return fmt.Errorf("the export is damaged at record %d: %w", number, err)
		case (r.Header != nil) != (number == 1):
			return fmt.Errorf("the export is damaged at record %d", number)
		case r.End != "":
			return checkEnd(e.in, r.End, sum.Sum64())
		case r.Header != nil && r.Header.Format == 1:
			take = fromFormat1(fromFormat2(take))
		case r.Header != nil && r.Header.Format == 2:
			take = fromFormat2(take)
		}
		compact.WriteByte('\n')
		_, _ = sum.Write(compact.Bytes()) // Writing to a hash cannot fail.
		if err := take(r); errors.Is(err, errInvalidRecord) {
			return fmt.Errorf("the export is damaged at record %d", number)
		} else if err != nil {
			return err
		}
	}
}

var errInvalidRecord = errors.New("a stored record is damaged")

func checkEnd(in *json.Decoder, written string, sum uint64) error {
	if written != strconv.FormatUint(sum, 16) {
		return errors.New("the export was changed after it was written: its checksum does not match")
	}
	if _, err := in.Token(); !errors.Is(err, io.EOF) {
		return errors.New("the export has more after its end")
	}
	return nil
}

// validate says whether a record is well formed and in order, and moves the cursor past a log entry.
func (r *record) validate(cursor *playback.Cursor) bool {
	switch {
	case r.Document != nil:
		return r.Document.Name != "" && len(r.Document.Body) > 0
	case r.Setting != nil:
		return slices.Contains([]string{Files.String(), Commands.String(), Sample.String()}, r.Setting.Name)
	case r.Entry == nil:
		return true
	}
	e := r.Entry
	if e.Partition < 0 || e.Partition >= playback.Partitions || e.Position <= cursor[e.Partition] {
		return false
	}
	cursor[e.Partition] = e.Position
	return len(e.Plays)+len(e.Notes) > 0 && !slices.ContainsFunc(e.Plays, func(p playback.Play) bool { return !p.Valid() })
}

// inBatches gives write the records of source a few at a time.
func inBatches(source func(emit) error, write func([]record) error) error {
	const batchSize = 2000 // A play, a dedup key and 200 bytes of a document each count as one.
	var batch []record
	var size int
	err := source(func(r record) error {
		batch, size = append(batch, r), size+1+len(r.Keys)
		if r.Entry != nil {
			size += len(r.Entry.Plays) + len(r.Entry.Notes)
		} else if r.Document != nil {
			size += len(r.Document.Body) / 200
		}
		if size < batchSize {
			return nil
		}
		full := batch
		batch, size = nil, 0
		return write(full)
	})
	if err != nil {
		return err
	}
	return write(batch)
}
