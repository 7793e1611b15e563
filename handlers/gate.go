package handlers

import (
	"encoding/binary"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"feedfit/bandwidth"
)

// Gate turns requests away when the service is past its capacity, and knows when it is draining.
type Gate struct {
	maxWait  time.Duration
	wait     func() Wait
	refusals *rate.Limiter
	draining atomic.Bool
	arrived  atomic.Uint64

	plans, reports lane
	reportSlots    atomic.Int64          // left
	senders        [1 << 17]atomic.Int64 // for clients by hash, when each will have paid off its reports, in Unix ms
}

// lane is what one route may hold, so that the open one cannot starve the other.
type lane struct {
	bodyBytes atomic.Int64 // left
}

// Limits are a Gate's.
type Limits struct {
	MaxWait   time.Duration // for the processor, past which plans are refused; reports are at half of it
	Wait      func() Wait
	BodyBytes int64 // for large bodies, on each route
}

// Wait is how long requests are queuing for the processor. It is zero unless the queue has lasted.
type Wait struct {
	Usual   time.Duration
	AtLeast time.Duration // for the request whose turn it is
}

// NewGate returns an open one.
func NewGate(limits Limits) *Gate {
	// A refusal costs about 25 µs. At this rate they leave over 80% of the processor for answers.
	const refusalsPerCore = 7500
	// Reports wait for the store, and what waits holds memory.
	const reportSlots = 500
	perSecond := refusalsPerCore * runtime.GOMAXPROCS(0)
	g := &Gate{maxWait: limits.MaxWait, wait: limits.Wait, refusals: rate.NewLimiter(rate.Limit(perSecond), perSecond/5)}
	g.plans.bodyBytes.Store(limits.BodyBytes)
	g.reports.bodyBytes.Store(limits.BodyBytes)
	g.reportSlots.Store(reportSlots)
	return g
}

// Drain fails /readyz, and asks each caller to close its connection.
func (g *Gate) Drain() { g.draining.Store(true) }

// Arrived counts plans and reports.
func (g *Gate) Arrived() uint64 { return g.arrived.Load() }

func retryLater(status int, format string, args ...any) *problem {
	p := refuse(status, format, args...)
	p.retryAfter, p.text = "1", p.encoded()
	return p
}

var (
	errOverloaded = retryLater(http.StatusServiceUnavailable, "the service is past its capacity; try again later")
	errNoMemory   = retryLater(http.StatusServiceUnavailable, "body: too many large bodies are being read at once; try again later")
	errFlood      = retryLater(http.StatusTooManyRequests, "ticket: this client sends reports too often; put more in each")
)

// Plans are refused one by one, when they have waited too long. Reports are refused as soon as most wait half as long.
func (g *Gate) planIsLate(w Wait) bool   { return w.AtLeast > g.maxWait }
func (g *Gate) reportIsLate(w Wait) bool { return max(w.Usual, w.AtLeast) > g.maxWait/2 }

// admit refuses a late request without decoding it.
func (g *Gate) admit(isLate func(Wait) bool, next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		g.arrived.Add(1)
		if g.draining.Load() {
			w.Header().Set("Connection", "close")
		}
		if !isLate(g.wait()) {
			return next(w, r)
		}
		// Refusing a small request costs nearly as much as answering it, so fewer of those are refused.
		const smallBytes, smallCost = 16 << 10, 8
		cost := 1
		if r.ContentLength < smallBytes {
			cost = smallCost
		}
		if !g.refusals.AllowN(time.Now(), cost) {
			return next(w, r)
		}
		discard(r)
		return errOverloaded
	}
}

var discardRooms = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// discard takes one large read of a body, where net/http would clear it in many small ones.
func discard(r *http.Request) {
	room := discardRooms.Get().(*[64 << 10]byte)
	defer discardRooms.Put(room)
	for range 2 { // the first gives only what came with the headers
		_, _ = r.Body.Read(room[:]) // net/http sees to what is left, or has failed
	}
}

// take says whether there was enough left.
func take(left *atomic.Int64, n int64) bool {
	if left.Add(-n) < 0 {
		left.Add(n)
		return false
	}
	return true
}

// allowSender gives each client a burst of reports, and then a steady rate.
func (g *Gate) allowSender(client bandwidth.ClientKey, now time.Time) bool {
	const everyMs, burst = 50, 500
	paid := &g.senders[binary.LittleEndian.Uint32(client[8:])%uint32(len(g.senders))]
	for {
		was := paid.Load()
		next := max(was, now.UnixMilli()) + everyMs
		if next > now.UnixMilli()+burst*everyMs {
			return false
		}
		if paid.CompareAndSwap(was, next) {
			return true
		}
	}
}
