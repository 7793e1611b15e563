package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	bolt "go.etcd.io/bbolt"

	"feedfit/playback/internal/boltfile"
	"feedfit/playback/playlog"
)

// Export writes a consistent snapshot. A write that must grow the file waits for it, so w should be quick.
func (f *Folder) Export(w io.Writer) error { return exportFile(f.db, w) }

func exportFile(db *bolt.DB, w io.Writer) error {
	return db.View(func(tx *bolt.Tx) error {
		return writeExport(w, boltfile.Number(tx, formatKey), func(out emit) error {
			return emitAll(playlog.Snapshot{Tx: tx}, func(out emit) error { return emitFile(tx, out) }, out)
		})
	})
}

func emitFile(tx *bolt.Tx, out emit) (err error) {
	if boltfile.Number(tx, formatKey) == 1 {
		err = emitFormat1File(tx, out)
	}
	for name, body := range boltfile.Scan(tx, settingsBucket, nil) {
		err = cmp.Or(err, out(record{Setting: &document{string(name), body}}))
	}
	for name, body := range boltfile.Scan(tx, documentsBucket, nil) {
		err = cmp.Or(err, out(record{Document: &document{string(name), body}}))
	}
	return err
}

// ExportFolder writes all that a folder holds. If a service has it open, it calls
// askService with that service's admin address, to write what its Export gives.
func ExportFolder(dir string, w io.Writer, askService func(adminAddr string) error) error {
	keys, err := os.ReadFile(filepath.Join(dir, KeyFileName))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s holds no feedfit data; --data-dir names the folder", dir)
	}
	if err == nil {
		err = writeKeyLine(w, keys)
	}
	if err != nil {
		return err
	}
	db, err := boltfile.Open(filepath.Join(dir, FileName), true, acceptFormat)
	if err == nil {
		defer db.Close()
		return exportFile(db, w)
	}
	if !errors.Is(err, ErrInUse) {
		return err
	}
	addr, err := os.ReadFile(filepath.Join(dir, addressFileName))
	if err == nil {
		err = askService(string(addr))
	}
	if err != nil {
		return fmt.Errorf("a service is running on %s, and asking it failed: %w", dir, err)
	}
	return nil
}

// ImportFolder makes a folder's store from an export. It makes no store unless the export is complete and undamaged.
func ImportFolder(dir string, export *Export) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(dir, FileName)
	const advice = "import into another --data-dir, or stop its service and move it away"
	taken := fmt.Errorf("%s exists, and is never overwritten; %s", path, advice)
	if _, err := os.Stat(path); err == nil {
		return taken
	}
	err := boltfile.Create(path, func(db *bolt.DB) error {
		err := inBatches(export.records, func(records []record) error {
			return boltfile.Update(db, func(w *boltfile.Writer) error {
				w.PutNumber(formatKey, Format)
				for _, r := range records {
					putRecord(w, r)
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
		return installKeys(dir, export.Keys)
	})
	if errors.Is(err, fs.ErrExist) {
		return taken
	}
	if err == nil {
		removeDrafts(dir)
	}
	return err
}

// installKeys never replaces different keys, since that would void their tickets.
func installKeys(dir, keys string) error {
	err := writeKeys(dir, []byte(keys), os.Link)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	path := filepath.Join(dir, KeyFileName)
	kept, err := os.ReadFile(path)
	if err == nil && !slices.EqualFunc(bytes.Fields(kept), bytes.Fields([]byte(keys)), bytes.EqualFold) {
		return fmt.Errorf("%s holds other keys, and is never overwritten; move it away", path)
	}
	return err
}

func putRecord(w *boltfile.Writer, r record) {
	switch {
	case r.Entry != nil:
		playlog.PutEntry(w, *r.Entry)
	case r.Document != nil:
		w.Put(documentsBucket, []byte(r.Document.Name), r.Document.Body)
	case r.Setting != nil:
		w.Put(settingsBucket, []byte(r.Setting.Name), r.Setting.Body)
	case r.Position > 0:
		playlog.PutPosition(w, r.Position)
	}
	playlog.PutKeys(w, r.Keys...)
}
