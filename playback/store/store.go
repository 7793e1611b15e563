// Package store keeps what must outlive a process: Folder on one machine's disk, or Valkey for many replicas.
// Each has a play log, the documents that the leader saves, and the settings that any replica may change.
package store

import (
	"errors"
	"fmt"
	"io"
	"time"

	"feedfit/playback/playlog"
)

// Format is the version of the layout of a store and of an export, and of everything in them.
const Format = 3

// LeaseTime is how long a replica that has gone silent keeps the others waiting.
const LeaseTime = 3 * time.Second

// Store is one replica's view of the stored state. Log, Up and Export are safe for concurrent use, and the other
// methods are for one goroutine.
type Store interface {
	Log() playlog.Log
	// Up says whether plays can be stored.
	Up() bool
	// Export writes everything but the ticket keys as JSON Lines. It includes every play counted before it began.
	Export(w io.Writer) error

	// Poll says that this replica is alive, takes or renews the lease if it should, and describes the store.
	Poll(Presence) (Head, error)
	// Setting returns a setting, or the zero value if it has never been set.
	Setting(Name) (Setting, error)
	// Describe says where a setting is kept, for a message.
	Describe(Name) string
	// Swap replaces a setting if it is still at version, and otherwise fails with ErrConflict. It needs no lease.
	Swap(name Name, version int64, next Setting) error

	// Changed names the documents that were saved after a revision.
	Changed(since int64) ([]string, error)
	// Documents returns the named documents, leaving out those that do not exist.
	Documents(names []string) (map[string][]byte, error)
	// Save does all of a write or none. It fails with ErrConflict unless this replica has the lease,
	// and the store is at the revision that it expects.
	Save(Write) error

	// Close gives up the lease.
	Close() error
}

// Name identifies a setting.
type Name int

// These are the settings.
const (
	Keys     Name = iota // the text of the ticket keys
	Files                // the catalogue and the trial file
	Commands             // the standing effect of operators' commands
	Sample               // whose plays are kept

	// Names is the number of settings.
	Names
)

// String gives the name as it is stored.
func (n Name) String() string { return [...]string{"keys", "files", "commands", "sample"}[n] }

// Setting is a value that replicas share.
type Setting struct {
	Body    []byte
	Version int64 // rises with each change
	// Origin is when the first version was written. If two differ, the store was emptied, and the
	// later one comes from a replica that never saw the earlier.
	Origin int64
}

// Presence is what a replica says of itself.
type Presence struct {
	CanLead bool
	// Settled means that the replica accepts the stored files, and is not waiting to put its own in their place.
	Settled bool
	Terms   string // the settings by which it puts clients in arms
}

// Head describes a store.
type Head struct {
	Leads    bool         // this replica has the lease
	Settled  int          // live replicas whose Presence is settled
	Silent   int          // those that went silent without leaving, until a settled replica polls
	Terms    []string     // those of the live replicas, sorted, and each once
	Versions [Names]int64 // 0 for a setting that is not set
	Revision int64        // of the last save, or 0 if there has been none
	Deleted  int64        // the last revision that deleted a document
	Origin   int64        // is to the documents what Setting.Origin is to a setting
}

// Write is a set of documents to save. A nil document is deleted.
type Write struct {
	Documents      map[string][]byte
	From, Revision int64 // the store's, before and after
	Origin         int64
	// Seize is for a replica that has what the store has lost. It takes the lease from whoever has it,
	// and deletes any documents of another origin.
	Seize bool
}

var (
	// ErrConflict means that another replica got there first, and nothing was written.
	ErrConflict = errors.New("another replica has changed the store")
	// ErrUnsaved wraps the failure to store a change that is nevertheless in force.
	ErrUnsaved = errors.New(
		"the change is in force here, but could not be stored; it may be lost unless you send it again")
	// ErrNewer is wrapped by the refusal of a format that this version does not know.
	ErrNewer = errors.New("was written by a newer feedfit")
)

func newerFormatError(format uint64) error {
	const text = "%w (format %d; this one reads up to %d), and was left as it is; run that version"
	return fmt.Errorf(text, ErrNewer, format, Format)
}
