package store

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"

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

// Export writes everything as lines of JSON, as it stood at one moment. A file
// that must grow waits for it, so w should be quick.
func (s *Store) Export(w io.Writer) error { return export(s.db, w) }

// ExportFolder is Export for a store that no service has open.
func ExportFolder(dir string, w io.Writer) error {
	db, _, err := openChecked(filepath.Join(dir, FileName), true)
	if err != nil {
		return err
	}
	defer db.Close()
	return export(db, w)
}

func export(db *bolt.DB, w io.Writer) error {
	buffered, sum := bufio.NewWriter(w), xxhash.New()
	out := json.NewEncoder(io.MultiWriter(buffered, sum))
	err := db.View(func(tx *bolt.Tx) error {
		return errors.Join(
			out.Encode(record{Header: &header{Format, number(tx, droppedKey)}}),
			tx.Bucket(documentsBucket).ForEach(func(name, body []byte) error {
				return out.Encode(record{Document: &document{string(name), body}})
			}),
			tx.Bucket(playsBucket).ForEach(func(key, text []byte) error {
				b := batch{Last: binary.BigEndian.Uint64(key)}
				return errors.Join(json.Unmarshal(text, &b.Plays), out.Encode(record{Plays: &b}))
			}),
			exportMarks(tx, out),
		)
	})
	if err != nil {
		return err
	}
	return errors.Join(out.Encode(record{End: strconv.FormatUint(sum.Sum64(), 16)}), buffered.Flush())
}

func exportMarks(tx *bolt.Tx, out *json.Encoder) error {
	const inLine = 1000
	cursor := tx.Bucket(marksBucket).Cursor()
	for key, lane := cursor.First(); key != nil; {
		var marks []mark
		for ; key != nil && len(marks) < inLine; key, lane = cursor.Next() {
			marks = append(marks, mark{uint64(binary.BigEndian.Uint32(key)), binary.BigEndian.Uint64(key[4:]), uint64(lane[0])})
		}
		if err := out.Encode(record{Marks: marks}); err != nil {
			return err
		}
	}
	return nil
}

// Import makes the folder's store from an export. It calls accept when all of
// the export has proved whole, and makes nothing if either fails.
func Import(dir string, in *json.Decoder, accept func() error) error {
	path := filepath.Join(dir, FileName)
	taken := fmt.Errorf("%s exists, and is never overwritten; import into another --data-dir, or stop its service and move it away", path)
	if _, err := os.Stat(path); err == nil {
		return taken
	}
	err := create(path, func(db *bolt.DB) error {
		im := importer{in: in, sum: xxhash.New()}
		for !im.ended {
			if err := update(db, im.readSome); err != nil {
				return fmt.Errorf("the export %w", err)
			}
		}
		return accept()
	})
	if errors.Is(err, fs.ErrExist) {
		return taken
	}
	return err
}

type importer struct {
	in      *json.Decoder
	sum     *xxhash.Digest
	records int
	ended   bool
}

// readSome takes as many records as one transaction should hold.
func (im *importer) readSome(w *writer) {
	for i := 0; i < 100 && w.err == nil && !im.ended; i++ {
		var r record
		err := im.in.Decode(&r)
		im.records++
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			w.err = errors.New("is cut short")
		case err != nil:
			w.err = fmt.Errorf("is damaged at record %d: %w", im.records, err)
		case r.Header != nil && r.Header.Format > Format:
			w.err = newer(r.Header.Format)
		case r.End != "":
			im.ended, w.err = true, im.checkEnd(r.End)
		case (r.Header != nil) != (im.records == 1) || !r.put(w):
			w.err = fmt.Errorf("is damaged at record %d", im.records)
		default:
			// The checksum is of the records, so line endings and indents do not matter.
			w.err = errors.Join(w.err, json.NewEncoder(im.sum).Encode(r))
		}
	}
}

func (im *importer) checkEnd(sum string) error {
	if sum != strconv.FormatUint(im.sum.Sum64(), 16) {
		return errors.New("was changed after it was written: its checksum does not match")
	}
	if _, err := im.in.Token(); !errors.Is(err, io.EOF) {
		return errors.New("has more after its end")
	}
	return nil
}

// put says whether the record is a possible one.
func (r *record) put(w *writer) bool {
	switch {
	case r.Header != nil:
		w.putNumber(droppedKey, r.Header.Dropped)
		w.putNumber(lastKey, r.Header.Dropped)
	case r.Document != nil && r.Document.Name == "":
		return false
	case r.Document != nil:
		body, err := json.Marshal(r.Document.Body)
		w.put(documentsBucket, []byte(r.Document.Name), body)
		return err == nil
	case r.Plays != nil:
		follows := r.Plays.Last == number(w.tx, lastKey)+uint64(len(r.Plays.Plays))
		w.putPlays(r.Plays.Last, r.Plays.Plays)
		return follows && !slices.ContainsFunc(r.Plays.Plays, func(p playback.Play) bool { return !p.Valid() })
	}
	for _, m := range r.Marks {
		if m[2] >= playback.Lanes {
			return false
		}
		w.put(marksBucket, markKey(time.Unix(int64(m[0]), 0), m[1]), []byte{byte(m[2])})
	}
	return true
}
