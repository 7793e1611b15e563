package live

import (
	"math"
	"slices"
	"time"

	"feedfit/playback"
)

// result is the plays behind one QoE figure. It also sums them by lane, which
// limits any one client's part in it, and shows how alike a client's plays are.
// The zero value is empty.
type result struct {
	playback.Tally
	Lanes   []uint8   `json:"lanes"` // those with plays
	Weights []float32 `json:"lane_weights"`
	Sums    []float32 `json:"lane_sums"` // of weighted influence
	At      time.Time `json:"at,omitzero"`
}

// weighted is a play, and how much it counts.
type weighted struct {
	*playback.Play
	weight float64
}

// leastLanes is how many lanes must have plays before a result is acted on.
const leastLanes = 20

func (r *result) trusted() bool { return len(r.Lanes) >= leastLanes }

// add counts plays, scaling down those of a lane that would pass its limit.
func (r *result) add(s *Settings, plays []weighted) {
	var held, offered [playback.Lanes]float64
	for i, lane := range r.Lanes {
		held[lane] = float64(r.Weights[i])
	}
	for _, p := range plays {
		offered[p.Lane] += p.weight
	}
	limit := laneLimit(&held, &offered, min(max(1, float64(s.MinPlays)/50), 10))
	scaled := func(p weighted) float64 { return p.weight * min(1, max(0, limit-held[p.Lane])/offered[p.Lane]) }
	for _, p := range plays {
		r.Add(s.Formula, p.Figures, scaled(p))
	}
	influence := r.Influence(s.Formula)
	var sums, weights [playback.Lanes]float64
	for _, p := range plays {
		weights[p.Lane] += scaled(p)
		sums[p.Lane] += scaled(p) * influence(p.Figures)
	}
	for lane, weight := range weights {
		if weight == 0 {
			continue
		}
		i := slices.Index(r.Lanes, uint8(lane))
		if i < 0 {
			i, r.Lanes, r.Weights, r.Sums = len(r.Lanes), append(r.Lanes, uint8(lane)), append(r.Weights, 0), append(r.Sums, 0)
		}
		r.Weights[i] += float32(weight)
		r.Sums[i] += float32(sums[lane])
	}
}

// laneLimit is twice the mean lane's weight, once all are held to it: 1/64 of
// the result when every lane has plays, and never over 1/leastLanes. While too
// few have any for that, each may have a few.
func laneLimit(held, offered *[playback.Lanes]float64, few float64) float64 {
	limit := math.Inf(1)
	for range 200 {
		var total, used float64
		for lane := range held {
			if weight := max(held[lane], min(held[lane]+offered[lane], limit)); weight > 0 {
				total, used = total+weight, used+1
			}
		}
		lower := max(few, 2*total/max(used, 2*leastLanes))
		if lower > 0.999*limit {
			return lower
		}
		limit = lower
	}
	return limit
}

// fading is the share of its weight that something from then still has.
func fading(then, now time.Time, halfLife time.Duration) float64 {
	return math.Exp2(-max(0, float64(now.Sub(then))) / float64(halfLife))
}

// fade discounts the plays for the time since it last did.
func (r *result) fade(now time.Time, halfLife time.Duration) {
	const forgotten = 0.01
	by := fading(r.At, now, halfLife)
	if r.Weight*by < forgotten {
		*r = result{At: now}
		return
	}
	r.Scale(by)
	kept := 0
	for i, lane := range r.Lanes {
		if weight := r.Weights[i] * float32(by); weight >= forgotten {
			r.Lanes[kept], r.Weights[kept], r.Sums[kept] = lane, weight, r.Sums[i]*float32(by)
			kept++
		}
	}
	r.Lanes, r.Weights, r.Sums, r.At = r.Lanes[:kept], r.Weights[:kept], r.Sums[:kept], now
}

// belief is a QoE and its uncertainty.
type belief struct {
	QoE      float64 `json:"qoe"`
	Variance float64 `json:"variance"`
}

// belief takes the larger of two variances: that of independent plays, and that
// seen between lanes, which allows for a client's plays being alike. r must not be empty.
func (r *result) belief(f playback.Formula) belief {
	b := belief{r.QoE(f), r.Variance(f)}
	if lanes := float64(len(r.Lanes)); lanes > 1 {
		var weight, sum, squares float64
		for i := range r.Lanes {
			weight, sum = weight+float64(r.Weights[i]), sum+float64(r.Sums[i])
		}
		for i := range r.Lanes {
			off := float64(r.Sums[i]) - float64(r.Weights[i])*sum/weight
			squares += off * off
		}
		b.Variance = max(b.Variance, squares/(weight*weight)*lanes/(lanes-1))
	}
	return b
}

// clearlyBelow says whether r is over margin points worse than other. It is
// asked again with every play, so it wants four standard errors.
func (r *result) clearlyBelow(other *result, margin float64, f playback.Formula) bool {
	if !r.trusted() || !other.trusted() {
		return false
	}
	a, b := r.belief(f), other.belief(f)
	return b.QoE-a.QoE > margin+4*math.Sqrt(a.Variance+b.Variance)
}

func (r *result) valid() bool {
	return len(r.Lanes) == len(r.Weights) && len(r.Lanes) == len(r.Sums) &&
		!slices.ContainsFunc(r.Lanes, func(lane uint8) bool { return lane >= playback.Lanes })
}
