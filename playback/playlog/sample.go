package playlog

import (
	"math"
	"slices"
	"time"

	"feedfit/playback"
)

// grace allows for replicas' clocks, and for a request that saw its ticket as live and is still waiting.
const grace = time.Minute

// Sample says whose plays are kept. Each client has a level, from its hash, and a sample keeps the clients at or above
// its own level. Raising that level frees the dropped clients' dedup keys at once, since their retries are turned away
// too. For the same reason, the level can fall only for tickets that are yet to be issued. The zero value keeps
// everyone. A Sample is stored as JSON.
type Sample struct {
	Steps []Step `json:"steps"` // in order of rising time and falling level
}

// Step is the level for tickets that expire from some time on.
type Step struct {
	From  int64 `json:"from"` // in Unix seconds
	Level uint8 `json:"level"`
}

// levelsPerHalving makes each level keep 8% fewer clients than the one below.
const levelsPerHalving = 8

func shareAt(level uint8) float64 { return math.Exp2(-float64(level) / levelsPerHalving) }

// levelOf uses the bits of the client that its bucket does not.
func levelOf(client playback.Client) uint8 {
	draw := (float64(client/playback.Buckets) + 0.5) / (1 << 32 / playback.Buckets)
	return uint8(-levelsPerHalving * math.Log2(draw))
}

func (s Sample) levelAt(expires int64) uint8 {
	var level uint8
	for i, step := range s.Steps {
		if i == 0 || step.From <= expires {
			level = step.Level
		}
	}
	return level
}

// Share is the share of clients whose plays are kept, for newly issued tickets.
func (s Sample) Share() float64 { return shareAt(s.levelAt(math.MaxInt64)) }

// Keeps says whether a claim is in the sample.
func (s Sample) Keeps(claim *playback.Claim) bool {
	return len(s.Steps) == 0 || levelOf(claim.Client) >= s.levelAt(claim.Expires.Unix())
}

// window is an hour in which tickets expire. Keys are counted and dropped by window and level.
type window int64

const windowSeconds = 3600

func windowOf(expires int64) window { return window(expires / windowSeconds) }

// liveWindows gives the first and last windows in which a live ticket can expire.
func liveWindows(now time.Time) (first, last window) {
	return windowOf(now.Add(-grace).Unix()), windowOf(now.Add(playback.TicketLife + grace).Unix())
}

// floor is the lowest level whose keys are needed in a window.
func (s Sample) floor(w window) uint8 { return s.levelAt(int64(w+1)*windowSeconds - 1) }

// Usage describes the last day's plays.
type Usage struct {
	Kept    int
	Offered float64 // about how many would have been kept with no sampling
}

func (u *Usage) add(keys int, floor uint8) {
	u.Kept, u.Offered = u.Kept+keys, u.Offered+float64(keys)/shareAt(floor)
}

// Adjusted returns the sample that keeps a day's plays within capacity, and whether it differs from s.
func (s Sample) Adjusted(usage Usage, capacity int, now time.Time) (Sample, bool) {
	// The two targets are apart, so that the level stays still under steady traffic.
	const afterShrinking, afterGrowing, growEvery = 0.9, 0.8, 10 * time.Minute
	levelFor := func(fill float64) uint8 {
		return uint8(min(max(0, math.Ceil(levelsPerHalving*math.Log2(usage.Offered/fill/float64(capacity)))), 254))
	}
	newest, unissued := s.levelAt(math.MaxInt64), now.Add(playback.TicketLife+grace)
	steps := slices.Clone(s.Steps)
	for len(steps) > 1 && steps[1].From < now.Add(-grace).Unix() {
		steps = steps[1:]
	}
	if usage.Kept > capacity {
		level := max(levelFor(afterShrinking), min(newest, 254)+1)
		steps = append(steps, Step{From: unissued.Unix()})
		for i := range steps {
			steps[i].Level = max(steps[i].Level, level)
		}
		return Sample{slices.CompactFunc(steps, func(a, b Step) bool { return a.Level == b.Level })}, true
	}
	level := levelFor(afterGrowing)
	if usage.Offered < 0.95*float64(capacity) {
		level = 0
	}
	if level >= newest || steps[len(steps)-1].From > unissued.Add(-growEvery).Unix() && len(steps) > 1 {
		return s, false
	}
	return Sample{append(steps, Step{unissued.Unix(), level})}, true
}
