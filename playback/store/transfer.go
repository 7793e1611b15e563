package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
)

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
	return writeExport(w, func(write func(record) error) error {
		return db.View(func(tx *bolt.Tx) error {
			return errors.Join(
				write(record{Header: &header{Format, number(tx, droppedKey)}}),
				tx.Bucket(documentsBucket).ForEach(func(name, body []byte) error {
					return write(record{Document: &document{string(name), body}})
				}),
				tx.Bucket(playsBucket).ForEach(func(key, text []byte) error {
					b := batch{Last: binary.BigEndian.Uint64(key)}
					return errors.Join(json.Unmarshal(text, &b.Plays), write(record{Plays: &b}))
				}),
				exportMarks(tx, write),
			)
		})
	})
}

func exportMarks(tx *bolt.Tx, write func(record) error) error {
	cursor := tx.Bucket(marksBucket).Cursor()
	for key, lane := cursor.First(); key != nil; {
		var marks []mark
		for ; key != nil && len(marks) < marksInRecord; key, lane = cursor.Next() {
			marks = append(marks, markOf(key, lane[0]))
		}
		if err := write(record{Marks: marks}); err != nil {
			return err
		}
	}
	return nil
}

func markOf(key []byte, lane byte) mark {
	return mark{uint64(binary.BigEndian.Uint32(key)), binary.BigEndian.Uint64(key[4:]), uint64(lane)}
}

func (m mark) key() []byte { return markKey(time.Unix(int64(m[0]), 0), m[1]) }

// Import makes the folder's store from an export. It calls accept when all of
// the export has proved whole, and makes nothing if either fails.
func Import(dir string, in *json.Decoder, accept func() error) error {
	path := filepath.Join(dir, FileName)
	taken := fmt.Errorf("%s exists, and is never overwritten; import into another --data-dir, or stop its service and move it away", path)
	if _, err := os.Stat(path); err == nil {
		return taken
	}
	err := create(path, func(db *bolt.DB) error {
		err := readExport(in, func(records []record) error {
			return update(db, func(w *writer) {
				for _, r := range records {
					w.putRecord(r)
				}
			})
		})
		if err != nil {
			return err
		}
		return accept()
	})
	if errors.Is(err, fs.ErrExist) {
		return taken
	}
	return err
}

func (w *writer) putRecord(r record) {
	switch {
	case r.Header != nil:
		w.putNumber(droppedKey, r.Header.Dropped)
		w.putNumber(lastKey, r.Header.Dropped)
	case r.Document != nil:
		w.put(documentsBucket, []byte(r.Document.Name), r.Document.Body)
	case r.Plays != nil:
		w.putPlays(r.Plays.Last, r.Plays.Plays)
	}
	for _, m := range r.Marks {
		w.put(marksBucket, m.key(), []byte{byte(m[2])})
	}
}
