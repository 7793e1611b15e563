package live

import (
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"feedfit/playback"
	"feedfit/playback/learner"
	"feedfit/playback/playlog"
	"feedfit/playback/store"
)

// Options are what a Host needs. All but Learners are required.
type Options struct {
	Settings Settings
	Files    playback.Files // this replica's own, which may differ from the stored ones
	MaxPlays int
	Store    store.Store
	Keys     Keyring
	Now      func() time.Time
	Log      *slog.Logger
	Interval time.Duration // between rounds; with 0, as in a simulation, a round runs only in answer to a request

	// Learners make any beyond playback's own. Each is called again if the host must start afresh.
	Learners []func(*learner.Documents) learner.Learner
}

// Interval is short enough for a command to reach every replica well within a second.
const Interval = 200 * time.Millisecond

// Keyring takes the ticket keys, which to a Host are only text that replicas must agree on.
type Keyring interface {
	// Adopt puts keys to use, unless they are damaged.
	Adopt(text string) error
	// Rotated returns the keys in use with a new one added, or a first key if none are in use.
	Rotated(now time.Time) string
	// Merged returns the keys in use with those of a replica that did not know of them.
	Merged(other string, now time.Time) string
}

// Host is safe for concurrent use. Its methods that take a context wait for its goroutine, and the others never do.
type Host struct {
	log      playlog.Log
	snapshot atomic.Pointer[Snapshot]
	polled   atomic.Pointer[time.Time] // when the store last answered the goroutine
	traffic  atomic.Uint64             // requests, for which the goroutine makes way

	requests      chan *request
	reloads       chan ownFiles
	offers        chan playback.Note
	stop, stopped chan struct{}
}

// Snapshot is what the host last published. It never changes.
type Snapshot struct {
	Policy    *playback.Policy
	Sample    playlog.Sample
	Catalogue CatalogueStatus
	Figures   *Figures // some seconds old, and nil until the store has been read
	leads     bool
}

// Start loads what is stored, and starts the goroutine. With a store that is down, it
// serves the default treatment until the store is reached. The caller closes the store after the Host.
func Start(o Options) (*Host, error) {
	const mostOffers = 4096
	own, err := newOwnFiles(o.Files)
	if err != nil {
		return nil, err
	}
	h := &Host{
		log: o.Store.Log(), requests: make(chan *request), reloads: make(chan ownFiles),
		offers: make(chan playback.Note, mostOffers), stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	h.snapshot.Store(&Snapshot{Policy: &playback.Policy{Default: o.Files.Catalogue.Default()}})
	h.polled.Store(new(time.Now()))
	w := newWorker(h, o, own)
	switch err := w.start(); {
	case errors.Is(err, ErrUnavailable):
		o.Log.Warn("everyone gets the default treatment until the store is reached", "cause", err)
	case err != nil:
		return nil, err
	}
	go w.run()
	return h, nil
}

// Close saves everything, so that the next start has no log to replay. Call it once.
func (h *Host) Close() {
	close(h.stop)
	<-h.stopped
}

// Snapshot gives the latest snapshot.
func (h *Host) Snapshot() *Snapshot { return h.snapshot.Load() }

// Policy gives the current policy to a request, and notes that there is traffic.
func (h *Host) Policy() *playback.Policy {
	h.traffic.Add(1)
	return h.snapshot.Load().Policy
}

// Silence is how long it is since the host last heard from the store.
func (h *Host) Silence() time.Duration { return time.Since(*h.polled.Load()) }

// Leads says whether this replica is the one that learns.
func (h *Host) Leads() bool { return h.snapshot.Load().leads && h.Silence() < store.LeaseTime }

// Add appends those of one client's claims that are in the sample to the log.
func (h *Host) Add(claims []playback.Claim) ([]playback.Verdict, error) {
	h.traffic.Add(1)
	sample := h.snapshot.Load().Sample
	if len(sample.Steps) == 0 {
		return h.log.Append(claims)
	}
	verdicts := make([]playback.Verdict, len(claims))
	var kept []playback.Claim
	var places []int
	for i := range claims {
		verdicts[i] = playback.SampledOut
		if sample.Keeps(&claims[i]) {
			kept, places = append(kept, claims[i]), append(places, i)
		}
	}
	if kept == nil {
		return verdicts, nil
	}
	answers, err := h.log.Append(kept)
	for i, verdict := range answers {
		verdicts[places[i]] = verdict
	}
	return verdicts, err
}

// Append adds notes to the log. They are durable when it returns, or else it fails with ErrUnavailable.
func (h *Host) Append(notes ...playback.Note) error { return unavailable(h.log.Note(notes)) }

// Offer queues a note for the next round, and says whether there was room. An outage or a crash loses what is queued.
func (h *Host) Offer(note playback.Note) bool {
	select {
	case h.offers <- note:
		return true
	default:
		return false
	}
}

// ownFiles are a replica's own files, with their stored form.
type ownFiles struct {
	playback.Files
	text []byte
}

func newOwnFiles(files playback.Files) (ownFiles, error) {
	text, err := json.Marshal(files)
	return ownFiles{files, text}, err
}

// Reload has every replica serve other files, as soon as the store can be reached.
func (h *Host) Reload(files playback.Files) error {
	own, err := newOwnFiles(files)
	if err == nil {
		select {
		case h.reloads <- own:
		case <-h.stopped:
		}
	}
	return err
}
