package main

import (
	"context"
	"log/slog"
	"math"
	"time"

	"golang.org/x/time/rate"

	"feedfit/playback/azeem"
	"feedfit/playback/live"
)

const roundEvery = 200 * time.Millisecond

// newPace sleeps after each short spell of work. Yielding is not enough: Go
// resumes a goroutine that has yielded before it looks at the network.
func newPace() azeem.Pace {
	const rest, shortest, longest = 100 * time.Microsecond, 50 * time.Microsecond, 500 * time.Microsecond
	var until time.Time
	return func() {
		if stopped := time.Now(); stopped.After(until) {
			// An idle process oversleeps by a millisecond, and then can afford a longer spell.
			time.Sleep(rest)
			until = time.Now().Add(min(max(shortest, time.Since(stopped)/2), longest))
		}
	}
}

// learnUntilDone runs rounds, more quickly while plays are waiting and more slowly while they fail.
func learnUntilDone(ctx context.Context, learner *live.Learner, log *slog.Logger) {
	faults := rate.Sometimes{Interval: time.Minute}
	for wait := roundEvery; sleep(ctx, wait); {
		switch more, err := learner.Round(); {
		case err != nil:
			faults.Do(func() { log.Error("what was learnt could not be stored, and will be tried again", "error", err) })
			wait = 5 * roundEvery
		case more:
			wait = 0
		default:
			wait = roundEvery
		}
	}
}

// trainUntilDone need not be waited for: training stores nothing.
func trainUntilDone(ctx context.Context, learner *live.Learner, log *slog.Logger) {
	for sleep(ctx, roundEvery) {
		if began := time.Now(); learner.Train(newPace()) {
			log.Info("trained the predictor", "seconds", math.Round(time.Since(began).Seconds()*10)/10)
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
