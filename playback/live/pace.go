package live

import (
	"sync/atomic"
	"time"

	"feedfit/playback/internal/yield"
)

// pacer keeps long work out of the way of requests. It sleeps after each burst of work, and bursts are short while
// there is traffic. Yielding is not enough: Go resumes a goroutine that has yielded before it looks at the network, and
// the kernel lets it finish its slice.
type pacer struct {
	traffic *atomic.Uint64
	// leastShare is the least share of time that the work gets, however long a busy processor makes each sleep.
	leastShare float64
	hurry      bool // turns sleeping off

	seen           uint64
	rested, busyAt time.Time
	slept          time.Duration
}

// pause sleeps if the current burst is over.
func (p *pacer) pause() {
	const (
		sleep, busyBurst     = 100 * time.Microsecond, 50 * time.Microsecond
		idleBurst, idleAfter = 5 * time.Millisecond, 50 * time.Millisecond
	)
	now, burst := time.Now(), idleBurst
	if requests := p.traffic.Load(); requests != p.seen {
		p.seen, p.busyAt = requests, now
	}
	if now.Sub(p.busyAt) < idleAfter {
		burst = min(idleBurst, max(busyBurst, time.Duration(float64(p.slept)*p.leastShare/(1-p.leastShare))))
	}
	if p.hurry || now.Sub(p.rested) <= burst {
		return
	}
	time.Sleep(sleep)
	yield.AfterSleep()
	p.rested = time.Now()
	p.slept = p.rested.Sub(now)
}
