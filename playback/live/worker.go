package live

import (
	"cmp"
	"context"
	"math"
	"runtime/pprof"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"feedfit/playback"
	"feedfit/playback/internal/yield"
	"feedfit/playback/learner"
	"feedfit/playback/store"
)

// worker is the host's goroutine, and all that it owns. It works in rounds, each of which does a bounded
// amount of every kind of work, so that commands never wait long.
type worker struct {
	Options
	host    *Host
	group   *learner.Group
	waiting []*request
	leads   bool

	learners
	settings
	documents
	upkeep
	mode    mode
	trained chan func() // gives what installs the predictor, and is nil unless one is being trained

	pacer                      pacer
	roundAt, renewedAt         time.Time
	pollAt, advanceAt, limitAt time.Time // when each job is next due
}

func newWorker(h *Host, o Options, own ownFiles) *worker {
	w := &worker{Options: o, host: h, pacer: pacer{traffic: &h.traffic}, settings: newSettings(own)}
	w.reset()
	return w
}

// start reads the store.
func (w *worker) start() error {
	w.pacer.hurry, w.roundAt = true, time.Now()
	err := w.poll()
	for err == nil && !w.loaded {
		err = w.load()
	}
	if err == nil {
		err = w.poll() // The other replicas must know at once that this one has settled on the files.
	}
	w.publish()
	w.starting = false
	return err
}

func (w *worker) run() {
	defer close(w.host.stopped)
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("route", "learning")))
	errorLogLimit, ticks := rate.Sometimes{Interval: time.Minute}, time.Tick(w.Interval)
	closed := make(chan time.Time)
	close(closed)
	for wake := ticks; ; {
		select {
		case <-wake:
			yield.AfterSleep()
		case r := <-w.host.requests:
			w.accept(r)
		case own := <-w.host.reloads:
			w.own, w.offering, w.insisting, w.pollAt = own, true, true, time.Time{}
		case install := <-w.trained:
			install()
			w.trained = nil
		case <-w.host.stop:
			w.flush()
			return
		}
		more, err := w.round()
		wake = ticks
		if err != nil {
			errorLogLimit.Do(func() { w.Log.Error("learning waits for the store", "error", err) })
		} else if more {
			wake = closed
		}
	}
}

// round runs one round, and says whether work is left. What it fails to do, a later round tries again.
func (w *worker) round() (more bool, err error) {
	w.roundAt = time.Now()
	w.pacer.hurry = slices.ContainsFunc(w.waiting, func(r *request) bool { return !r.catchUp })
	if !w.roundAt.Before(w.pollAt) {
		w.pollAt = w.roundAt.Add(w.Interval * 9 / 10)
		err = w.poll()
	}
	if err == nil {
		err = w.load()
	}
	if err != nil {
		w.pollAt = time.Time{}
		w.answer(err, func(*request) bool { return true })
		return false, err
	}
	w.answer(nil, func(r *request) bool { return w.loaded && (!r.catchUp || w.waitedTooLong(r)) })
	w.pacer.hurry = false
	offerErr := w.appendOffers()
	if len(w.unread) > 0 {
		return true, nil
	}
	more, err = w.learn()
	return more, cmp.Or(err, offerErr)
}

func (w *worker) appendOffers() error {
	notes := make([]playback.Note, len(w.host.offers))
	for i := range notes {
		notes[i] = <-w.host.offers
	}
	if len(notes) == 0 {
		return nil
	}
	return w.host.Append(notes...)
}

// learn folds in plays for the leader, or for a request that needs them, and then does the leader's work.
func (w *worker) learn() (more bool, err error) {
	var readErr error
	if w.leads || len(w.waiting) > 0 {
		more, readErr = w.fold()
	}
	caughtUp := !more || readErr != nil
	if w.leads {
		w.throttle(&w.advanceAt, w.advance)
		if readErr == nil { // Each call to a shard that hangs would hold up the round.
			w.throttle(&w.limitAt, func() { err = w.limitLog() })
		}
	}
	w.publish()
	if w.leads {
		unsaved, saveErr := w.save(false)
		more, err = more || unsaved, cmp.Or(saveErr, err)
	}
	w.answer(unavailable(readErr), func(*request) bool { return caughtUp })
	return more, cmp.Or(readErr, err)
}

// fold takes in the next entries, and says whether more are waiting.
func (w *worker) fold() (more bool, err error) {
	const playsPerRound = 5000
	w.setView()
	for left := playsPerRound; ; {
		entries, more, err := w.host.log.Read(w.group.Cursor())
		for i := range entries {
			w.group.Fold(&entries[i])
			count := len(entries[i].Plays) + len(entries[i].Notes)
			w.unsavedPlays, w.uncountedPlays, left = w.unsavedPlays+count, w.uncountedPlays+count, left-count
			w.pause()
		}
		if !more || err != nil || left <= 0 {
			return more, err
		}
	}
}

func (w *worker) advance() {
	const stepsPerPause = 16 // Most cost less than reading the clock.
	w.train()
	w.policy()
	for step := 1; w.group.Advance(); step++ {
		if step%stepsPerPause == 0 {
			w.pause()
		}
	}
}

// throttle runs a job at most once an interval. A job that looks at every cohort can take longer than that,
// so the wait is in proportion to the time it took.
func (w *worker) throttle(due *time.Time, job func()) {
	if began := time.Now(); !began.Before(*due) || w.Interval == 0 {
		job()
		*due = began.Add(min(max(5*time.Since(began), w.Interval*9/10), 5*time.Second))
	}
}

// poll syncs with the store. A change of settings is published before anything else is done.
func (w *worker) poll() error {
	head, err := w.heartbeat()
	if err != nil {
		return err
	}
	before := w.known
	w.noteTerms(head.Terms)
	err = cmp.Or(w.syncSettings(head), w.syncDocuments(head))
	changed := !slices.EqualFunc(before[:], w.known[:], func(a, b store.Setting) bool { return a.Version == b.Version })
	if changed || w.group.Disputed != (w.disagreement != nil) {
		w.pacer.hurry = true
		w.publish()
	}
	return err
}

// heartbeat is the only thing that renews the lease, so a host that is stuck loses it.
func (w *worker) heartbeat() (store.Head, error) {
	began := time.Now()
	head, err := w.Store.Poll(store.Presence{CanLead: !w.damaged, Settled: !w.offering, Terms: w.Settings.terms()})
	if err == nil {
		w.host.polled.Store(&began)
	}
	return head, unavailable(err)
}

// pause comes between calls to the learners. It sleeps less as a round goes on. Once the next is due, it stops
// sleeping, and keeps the lease.
func (w *worker) pause() {
	if age := time.Since(w.roundAt); age < w.Interval {
		w.pacer.leastShare = float64(age) / float64(2*w.Interval)
		w.pacer.pause()
		return
	}
	w.pacer.hurry = true
	if min(time.Since(w.renewedAt), w.host.Silence()) > store.LeaseTime/4 {
		w.renewedAt = time.Now()
		_, _ = w.heartbeat() // The next poll finds out whether the lease was kept.
	}
}

func (w *worker) setView() {
	w.group.Now, w.group.Leads, w.group.Disputed = w.Now(), w.leads, w.disagreement != nil
}

// policy has the learners publish.
func (w *worker) policy() *playback.Policy {
	w.setView()
	return w.group.Publish()
}

func (w *worker) publish() { w.publishWith(w.Interval == 0) }

// publishWith stores a new snapshot, and logs what has changed. It keeps the last policy while all is being loaded.
func (w *worker) publishWith(freshFigures bool) *Snapshot {
	last := w.host.Snapshot()
	next := Snapshot{last.Policy, w.sample, w.catalogueStatus(), last.Figures, w.leads}
	if w.loaded {
		next.Policy = w.policy()
		w.host.snapshot.Store(new(next)) // Requests need not wait for the figures.
		next.Figures = w.recentFigures(last.Figures, freshFigures)
		w.logMode(next.Policy)
	}
	w.host.snapshot.Store(&next)
	if is := next.Catalogue; is.Version != last.Catalogue.Version {
		w.Log.Info("serving a catalogue", "catalogue", is.Version, "treatments", is.Treatments)
	}
	if next.Catalogue.Differs && !last.Catalogue.Differs {
		w.Log.Warn("this replica's treatments or trial file differ from those that all replicas serve; " +
			"send SIGHUP to a replica to have all serve its files")
	}
	if share := next.Sample.Share(); share < 1 && share != last.Sample.Share() {
		w.Log.Warn("a day's plays are over max-plays, so only those of a random sample of clients are kept",
			"sample_share", math.Round(share*1e6)/1e6)
	} else if share != last.Sample.Share() {
		w.Log.Info("every client's plays are kept again", "sample_share", 1)
	}
	return &next
}
