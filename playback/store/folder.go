package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"feedfit/playback/internal/boltfile"
	"feedfit/playback/playlog"
)

// These are the files of a data folder.
const (
	FileName    = "feedfit.db"
	KeyFileName = "ticket.key"
	// addressFileName holds the admin listener's address while a service runs, for an export to find.
	addressFileName = "admin.addr"
)

const (
	documentsBucket = "documents" // JSON by name
	settingsBucket  = "settings"  // JSON by Name
	formatKey       = "format"    // in boltfile.Meta
)

// ErrInUse means that another process has the folder open.
var ErrInUse = boltfile.ErrInUse

// Folder is a Store for one process, which always leads. A write that has returned survives a crash.
type Folder struct {
	dir      string
	db       *bolt.DB
	log      *playlog.File
	head     Head
	settings [Names]Setting
	unsaved  [Names]bool
}

// OpenFolder opens a data folder, or makes one, with room for maxPlays dedup keys.
// It upgrades an older format. It refuses a file that is damaged or newer, and leaves it alone.
func OpenFolder(dir string, maxPlays int) (*Folder, error) {
	if dir == "" {
		return nil, errors.New("no folder to keep data in, since this user has no home; set --data-dir")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("no folder to keep data in (%w); set --data-dir to one that can be written", err)
	}
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := boltfile.Create(path, writeFormat); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("create %s (%w); set --data-dir to a folder that can be written", path, err)
		}
	}
	db, err := boltfile.Open(path, false, acceptFormat)
	if errors.Is(err, ErrInUse) {
		err = fmt.Errorf("%w; give each its own --data-dir", err)
	}
	if err != nil {
		return nil, err
	}
	removeDrafts(dir)
	f := &Folder{dir: dir, db: db, head: Head{Leads: true, Revision: 1, Origin: 1}}
	if err := f.load(maxPlays); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return f, nil
}

// removeDrafts is for a folder that has its store, which no draft can then replace.
func removeDrafts(dir string) {
	boltfile.RemoveDrafts(filepath.Join(dir, FileName))
	boltfile.RemoveDrafts(filepath.Join(dir, KeyFileName))
}

func writeFormat(db *bolt.DB) error {
	return boltfile.Update(db, func(w *boltfile.Writer) error {
		w.PutNumber(formatKey, Format)
		return nil
	})
}

func acceptFormat(tx *bolt.Tx) error {
	if format := boltfile.Number(tx, formatKey); format > Format {
		return newerFormatError(format)
	}
	return nil
}

func (f *Folder) load(maxPlays int) error {
	keys, err := os.ReadFile(filepath.Join(f.dir, KeyFileName))
	if err == nil {
		f.settings[Keys] = Setting{Body: keys, Version: 1, Origin: 1}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = boltfile.Update(f.db, func(w *boltfile.Writer) error {
		if err := upgradeFile(w); err != nil {
			return err
		}
		for name := Keys + 1; name < Names; name++ {
			if body := boltfile.Get(w.Tx, settingsBucket, []byte(name.String())); body != nil {
				f.settings[name] = Setting{Body: bytes.Clone(body), Version: 1, Origin: 1}
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("upgrade %s: %w", f.db.Path(), err)
	}
	f.log, err = playlog.OpenFile(f.db, maxPlays)
	return err
}

// Announce tells an export where to find the service that has the folder open.
func (f *Folder) Announce(adminAddr string) error {
	return os.WriteFile(filepath.Join(f.dir, addressFileName), []byte(adminAddr), 0o600)
}

// Close waits for the write under way.
func (f *Folder) Close() error {
	_ = os.Remove(filepath.Join(f.dir, addressFileName)) // A file that is left behind is never read.
	return f.db.Close()
}

// Log gives the play log.
func (f *Folder) Log() playlog.Log { return f.log }

// Up says whether the last commit of plays succeeded.
func (f *Folder) Up() bool { return f.log.Up() }

// Poll also tries again to write the settings that a full disk refused.
func (f *Folder) Poll(Presence) (Head, error) {
	for name := range Names {
		if f.unsaved[name] {
			_ = f.writeSetting(name) // Swap has already reported the failure.
		}
		f.head.Versions[name] = f.settings[name].Version
	}
	return f.head, nil
}

// Setting returns a setting, or the zero value if it has never been set.
func (f *Folder) Setting(name Name) (Setting, error) { return f.settings[name], nil }

// Describe says where a setting is kept.
func (f *Folder) Describe(name Name) string {
	if name == Keys {
		return filepath.Join(f.dir, KeyFileName)
	}
	return fmt.Sprintf("the setting %q in %s", name, filepath.Join(f.dir, FileName))
}

// Swap keeps a change that the disk refuses, and fails with ErrUnsaved, so that an operator can still pause.
// Ticket keys are the exception: tickets must not be signed with a key that a restart would lose.
func (f *Folder) Swap(name Name, version int64, next Setting) error {
	if version != f.settings[name].Version {
		return ErrConflict
	}
	if name == Keys {
		err := writeKeys(f.dir, next.Body, os.Rename)
		if err == nil {
			f.settings[name] = next
		}
		return err
	}
	f.settings[name] = next
	if err := f.writeSetting(name); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsaved, err)
	}
	return nil
}

func (f *Folder) writeSetting(name Name) error {
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		w.Put(settingsBucket, []byte(name.String()), f.settings[name].Body)
		return nil
	})
	f.unsaved[name] = err != nil
	return err
}

func writeKeys(dir string, text []byte, place func(temp, path string) error) error {
	return WriteWhole(filepath.Join(dir, KeyFileName), func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n", text)
		return err
	}, place)
}

// WriteWhole writes a private temporary file and has place move it to path, so a failure leaves no partial file.
func WriteWhole(path string, write func(io.Writer) error, place func(temp, path string) error) error {
	return boltfile.WriteWhole(path, func(draft *os.File) error { return write(draft) }, place)
}

// Changed names every document, since only this process saves them and it asks only at its start.
func (f *Folder) Changed(int64) (names []string, err error) {
	err = f.db.View(func(tx *bolt.Tx) error {
		for name := range boltfile.Scan(tx, documentsBucket, nil) {
			names = append(names, string(name))
		}
		return nil
	})
	return names, err
}

// Documents returns the named documents, leaving out those that do not exist.
func (f *Folder) Documents(names []string) (map[string][]byte, error) {
	documents := map[string][]byte{}
	return documents, f.db.View(func(tx *bolt.Tx) error {
		for _, name := range names {
			if body := boltfile.Get(tx, documentsBucket, []byte(name)); body != nil {
				documents[name] = bytes.Clone(body)
			}
		}
		return nil
	})
}

// Save does all of a write or none.
func (f *Folder) Save(write Write) error {
	err := boltfile.Update(f.db, func(w *boltfile.Writer) error {
		for name, body := range write.Documents {
			w.Put(documentsBucket, []byte(name), body)
		}
		return nil
	})
	if err == nil {
		f.head.Revision = write.Revision
	}
	return err
}
