package main

import (
	"context"
	"log/slog"
	"math"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"feedfit/config"
	"feedfit/playback"
	"feedfit/playback/azeem"
	"feedfit/playback/live"
)

const roundEvery = 200 * time.Millisecond

// traffic counts the requests that learning must make way for.
type traffic struct{ requests atomic.Uint64 }

// newPace sleeps after each spell of work, and spells are short while there is
// traffic. Yielding is not enough: Go resumes a goroutine that has yielded
// before it looks at the network, and the kernel lets it finish its slice.
func (t *traffic) newPace() azeem.Pace {
	const rest, busySpell, idleSpell, idleAfter = 100 * time.Microsecond, 50 * time.Microsecond, 5 * time.Millisecond, 50 * time.Millisecond
	var rested, busy time.Time
	var seen uint64
	return func() {
		now, spell := time.Now(), idleSpell
		if requests := t.requests.Load(); requests != seen {
			seen, busy = requests, now
		}
		if now.Sub(busy) < idleAfter {
			spell = busySpell
		}
		if now.Sub(rested) > spell {
			time.Sleep(rest)
			rested = time.Now()
		}
	}
}

// learning is the learner, and the traffic that it keeps out of the way of.
type learning struct {
	*live.Learner
	traffic
	log *slog.Logger
}

// newLearning says in the log what will be served.
func newLearning(settings config.Serve, catalogue *playback.Catalogue, trial *playback.Trial, kept state, log *slog.Logger) (*learning, error) {
	l := &learning{log: log}
	l.Learner = live.New(live.Options{
		Settings: settings.Learning, Catalogue: catalogue, Trial: trial, Store: kept, Now: time.Now, Pace: l.newPace(), Log: log,
	})
	status, err := l.Status()
	switch {
	case err != nil && !kept.Up():
		log.Warn("everyone gets the default treatment until the store is reached")
	case err != nil:
		return nil, err
	case status.Paused:
		log.Warn("everyone gets the default treatment until POST /api/resume on the admin listener")
	case status.TunedFrom != live.TunedFromNothing:
		log.Info("tuning from trial results", "from", status.TunedFrom, "treatments", len(catalogue.Treatments))
	case status.Trial != nil:
		log.Info("tuning begins when the trial ends", "plays", status.Trial.Plays, "goal", status.Trial.Goal)
	case settings.Learning.TrialShare > 0:
		log.Warn("the last trial has no results for these treatments; begin another with POST /api/trial on the admin listener")
	default:
		log.Info("no trial results, so everyone gets the default treatment; begin a trial with --trial-share 0.1, or give results with --rct",
			"treatment", catalogue.Default().ID)
	}
	return l, nil
}

// policy is Policy for a request.
func (l *learning) policy() *playback.Policy {
	l.requests.Add(1)
	return l.Policy()
}

// learnUntilDone runs rounds, more quickly while plays are waiting and more slowly while they fail.
func (l *learning) learnUntilDone(ctx context.Context) {
	pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("route", "learning")))
	faults := rate.Sometimes{Interval: time.Minute}
	for wait := roundEvery; sleep(ctx, wait); {
		switch more, err := l.Round(); {
		case err != nil:
			faults.Do(func() { l.log.Error("learning waits for the store", "error", err) })
			wait = 2 * roundEvery
		case more:
			wait = 0
		default:
			wait = roundEvery
		}
	}
}

// trainUntilDone need not be waited for: training stores nothing.
func (l *learning) trainUntilDone(ctx context.Context) {
	pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("route", "training")))
	for sleep(ctx, roundEvery) {
		if began := time.Now(); l.Train(l.newPace()) {
			l.log.Info("trained the predictor", "seconds", math.Round(time.Since(began).Seconds()*10)/10)
		}
	}
}

// sleep says whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
