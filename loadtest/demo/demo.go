// Package demo runs simulated viewers that call a running service over HTTP, and narrates a scenario: a new device
// arrives, is tuned, and then drifts. A ranking experiment runs beside it.
package demo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"feedfit/loadtest/fleet"
	"feedfit/loadtest/replay"
	"feedfit/playback"
	"feedfit/playback/tuning"
)

// Settings are the service's flags that bring weeks down to seconds.
var Settings = []string{
	"--min-plays", "2000", "--half-life", "10s", "--explore-for", "30s", "--holdout", "0.1", "--max-plays", "20000000",
	"--control-share", "0.5",
}

// newCohort is the cohort to watch. The trial does not have its device.
var newCohort = playback.Cohort{Device: "simulated new phone", Cluster: playback.Fair, Content: playback.HD}

// Demo is one run.
type Demo struct {
	Trial []byte // the text of the trial file that the service should start with

	fleet     *fleet.Fleet
	catalogue *playback.Catalogue
	sessions  *replay.Data
	broken    atomic.Pointer[string] // broken names the treatment that an update has made stall on the new device.
}

// New draws the fleet.
func New(rng *rand.Rand) (*Demo, error) {
	const devices = 5
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		return nil, err
	}
	sessions, err := replay.Load("", "")
	if err != nil {
		return nil, err
	}
	d := &Demo{fleet: fleet.New(devices, rng), catalogue: catalogue, sessions: sessions}
	d.Trial = d.fleet.TrialFile(catalogue, rng)
	d.broken.Store(new(""))
	return d, nil
}

// Run sends traffic to the service's two addresses, and writes what happens to out, until ctx ends.
func (d *Demo) Run(ctx context.Context, main, admin string, out io.Writer) {
	const apps, visitEvery = 16, 50 * time.Millisecond
	query := url.Values{
		"device": {newCohort.Device}, "network_cluster": {newCohort.Cluster.String()},
		"content": {newCohort.Content.String()},
	}.Encode()
	fmt.Fprintf(out,
		"All of this is simulated. Ctrl-C stops it.\n\n"+
			"Dashboard:      http://%s/\nThe new device: http://%[1]s/#/cohort?%s\n\n",
		admin, query)
	var viewers sync.WaitGroup
	defer viewers.Wait()
	for app := range apps {
		v := newViewer(d, "http://"+main, app)
		viewers.Go(func() { every(ctx, visitEvery, func() { v.visit(ctx) }) })
	}
	viewers.Go(func() { d.playSessions(ctx, "http://"+main) })
	s := narrator{Demo: d, out: out, began: time.Now()}
	every(ctx, 500*time.Millisecond, func() {
		if status, err := call[tuning.CohortStatus, play](ctx, "http://"+admin+"/api/cohort?"+query, nil); err == nil {
			s.follow(status)
		}
	})
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ; do() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// narrator prints only what the service shows. The drift is the one thing that it causes.
type narrator struct {
	*Demo
	out       io.Writer
	began     time.Time
	phase     playback.Phase
	nextDrift time.Time
	drifting  bool
}

func (s *narrator) say(format string, args ...any) {
	fmt.Fprintf(s.out, "%4.0f s  %s\n", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}

func (s *narrator) follow(status tuning.CohortStatus) {
	const driftDelay = 10 * time.Second
	leader, brokenShare := status.Treatments[0], 0.0
	var ids []string
	for _, t := range status.Treatments {
		ids = append(ids, t.ID)
		if t.Share > leader.Share {
			leader = t
		}
		if t.ID == *s.broken.Load() {
			brokenShare = t.Share
		}
	}
	switch {
	case status.Phase != s.phase:
		s.phase, s.nextDrift, s.drifting = status.Phase, time.Now().Add(driftDelay), false
		s.say("The new device is in the %s phase after %d plays, with %s.", s.phase, status.Plays, strings.Join(ids, ", "))
	case s.phase != playback.PhaseReady:
	case s.drifting && brokenShare < 0.1:
		s.nextDrift, s.drifting = time.Now().Add(2*driftDelay), false
		s.say("Traffic has followed: %s is down to %.0f%%, and %s leads with %.0f%%.", *s.broken.Load(), 100*brokenShare,
			leader.ID, 100*leader.Share)
	case !s.drifting && time.Now().After(s.nextDrift):
		s.broken.Store(&leader.ID)
		s.drifting = true
		s.say("Drift: an update makes %s stall on it. It had %.0f%% of the traffic.", leader.ID, 100*leader.Share)
	}
}
