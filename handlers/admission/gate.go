// Package admission decides which connections and requests the service takes on,
// so that neither overload nor a caller with no credential can starve the recommender.
package admission

import (
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"feedfit/handlers/endpoint"
	"feedfit/handlers/problem"
)

// Gate turns requests away when the service is past its capacity, and knows when it is draining.
// It is safe for concurrent use.
type Gate struct {
	// Each route has a budget of its own, so that the open one cannot starve the other.
	PlanBodies, ReportBodies BodyBudget

	limits      Limits
	refusals    *rate.Limiter
	draining    atomic.Bool
	arrived     atomic.Uint64 // plans and reports
	reportSlots quota
	clients     clientBuckets
}

// Limits are the settings of a Gate.
type Limits struct {
	// MaxWait is the wait for the processor past which plans are refused. Reports are refused at half of it.
	MaxWait time.Duration
	// Wait gives the present wait, and must not block.
	Wait func() Wait
	// BodyBytes is what the large bodies of one route may hold between them.
	BodyBytes int64
}

// NewGate returns an open gate.
func NewGate(limits Limits) *Gate {
	// A refusal costs about 25 µs. At this rate they leave over 80% of the processor for answers.
	const refusalsPerCore = 7500
	// Reports wait for the store, and what waits holds memory.
	const reportSlots = 500
	perSecond := refusalsPerCore * min(runtime.GOMAXPROCS(0), runtime.NumCPU())
	g := &Gate{limits: limits, refusals: rate.NewLimiter(rate.Limit(perSecond), perSecond/5)}
	g.PlanBodies.bytes.add(limits.BodyBytes)
	g.ReportBodies.bytes.add(limits.BodyBytes)
	g.reportSlots.add(reportSlots)
	return g
}

// Wait says how long requests are queuing for the processor.
func (g *Gate) Wait() Wait { return g.limits.Wait() }

// Drain makes every answer from now on ask its caller to close the connection.
func (g *Gate) Drain() { g.draining.Store(true) }

// Draining says whether Drain has been called.
func (g *Gate) Draining() bool { return g.draining.Load() }

// AwaitQuiet returns once plans and reports have stopped arriving, or after five seconds.
// Closing a connection that is still in use would fail the request that is just being written.
func (g *Gate) AwaitQuiet() { g.awaitQuiet(time.Sleep) }

// awaitQuiet counts short sleeps, so that a pause of this process, in which nothing is read, is not taken for quiet.
func (g *Gate) awaitQuiet(sleep func(time.Duration)) {
	const quiet, steps, longest = 300 * time.Millisecond, 10, 5 * time.Second
	end, seen := time.Now().Add(longest), g.arrived.Load()
	for left := steps; seen > 0 && left > 0 && time.Now().Before(end); {
		sleep(quiet / steps)
		left--
		if arrived := g.arrived.Load(); arrived != seen {
			seen, left = arrived, steps
		}
	}
}

var errOverloaded = problem.RetryLater(http.StatusServiceUnavailable,
	"the service is past its capacity; try again later")

// AdmitPlans refuses each plan that has itself waited too long.
func (g *Gate) AdmitPlans(next endpoint.Func) endpoint.Func {
	return g.admit(func(w Wait) bool { return w.AtLeast > g.limits.MaxWait }, next)
}

// AdmitReports refuses all reports as soon as most requests wait half as long as a plan may.
func (g *Gate) AdmitReports(next endpoint.Func) endpoint.Func {
	return g.admit(func(w Wait) bool { return max(w.Usual, w.AtLeast) > g.limits.MaxWait/2 }, next)
}

// smallBytes is the size under which a request's cost is mostly that of HTTP.
const smallBytes = 16 << 10

// admit refuses a late request without decoding it.
func (g *Gate) admit(isLate func(Wait) bool, next endpoint.Func) endpoint.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		g.arrived.Add(1)
		if g.Draining() {
			w.Header().Set("Connection", "close")
		}
		if !isLate(g.Wait()) {
			return serveAndYield(next, w, r)
		}
		// Refusing a small request costs nearly as much as answering it, so fewer of those are refused.
		const smallCost = 8
		cost := 1
		if r.ContentLength < smallBytes {
			cost = smallCost
		}
		mayRefuse := g.refusals.AllowN(time.Now(), cost)
		if !mayRefuse {
			return next(w, r)
		}
		discard(r)
		return errOverloaded
	}
}

var discardBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// discard takes one large read of a body, where net/http would clear it in many small ones.
func discard(r *http.Request) {
	buffer := discardBuffers.Get().(*[64 << 10]byte)
	defer discardBuffers.Put(buffer)
	for range 2 { // The first read gives only what came with the headers.
		_, _ = r.Body.Read(buffer[:]) // net/http sees to whatever is left, or has failed.
	}
}

// quota is an amount that goroutines take from and give back to.
type quota struct{ left atomic.Int64 }

func (q *quota) add(n int64) { q.left.Add(n) }

// take takes nothing, and returns false, if less than n is left.
func (q *quota) take(n int64) bool {
	left := q.left.Add(-n)
	if left < 0 {
		q.add(n)
	}
	return left >= 0
}
