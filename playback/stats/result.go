package stats

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"feedfit/playback"
)

// Result is the plays behind one QoE figure. It also sums them by client bucket, which limits any one client's part
// in it, and shows how alike a client's plays are. The zero value is empty, and a Batch adds to it.
type Result struct {
	playback.Tally
	FadedAt time.Time
	buckets []uint8 // those that have plays, in the order of sums
	sums    []bucketSum
}

type bucketSum struct{ Weight, Influence float32 }

// LeastBuckets is how many buckets must have plays before a result is acted on.
const LeastBuckets = 20

// Buckets counts those that have plays.
func (r *Result) Buckets() int { return len(r.buckets) }

// Trusted says whether the result rests on enough clients.
func (r *Result) Trusted() bool { return r.Buckets() >= LeastBuckets }

// Clone shares no memory.
func (r *Result) Clone() Result {
	return Result{r.Tally, r.FadedAt, slices.Clone(r.buckets), slices.Clone(r.sums)}
}

// Fading is the share of its weight that something from then still has.
func Fading(then, now time.Time, halfLife time.Duration) float64 {
	return math.Exp2(-max(0, float64(now.Sub(then))) / float64(halfLife))
}

// Fade discounts the plays for the time since it last did.
func (r *Result) Fade(now time.Time, halfLife time.Duration) {
	const forgotten = 0.01
	by := Fading(r.FadedAt, now, halfLife)
	if r.Weight*by < forgotten {
		*r = Result{FadedAt: now}
		return
	}
	r.Scale(by)
	kept := 0
	for i, sum := range r.sums {
		if weight := sum.Weight * float32(by); weight >= forgotten {
			r.buckets[kept], r.sums[kept] = r.buckets[i], bucketSum{weight, sum.Influence * float32(by)}
			kept++
		}
	}
	r.buckets, r.sums, r.FadedAt = r.buckets[:kept], r.sums[:kept], now
}

// Scoring says how plays become results.
type Scoring struct {
	Formula  playback.Formula
	HalfLife time.Duration
	MinPlays int // that measure one treatment
}

// Batch adds a client's plays to each result together, so that a bucket's limit does not favour the first of them.
// It passes over a report that is no new play, which would otherwise count as a faultless one.
type Batch struct {
	Scoring
	waiting []weighted
}

type weighted struct {
	*playback.Play
	result *Result
	weight float64
}

// Add counts a play by the next Flush.
func (b *Batch) Add(r *Result, p *playback.Play, weight float64) {
	if len(b.waiting) > 0 && b.waiting[0].Client != p.Client {
		b.Flush()
	}
	if p.Begins() {
		b.waiting = append(b.waiting, weighted{p, r, weight})
	}
}

// AddFading is Add for a result that fades. It weighs the play by its own age.
func (b *Batch) AddFading(r *Result, p *playback.Play, weight float64, now time.Time) {
	// Fading touches every bucket, so it waits until it would change the weights by a thousandth.
	worthFading := b.HalfLife / 700
	if now.Sub(r.FadedAt) > worthFading {
		r.Fade(now, b.HalfLife)
	}
	if p.AtMs != 0 && now.UnixMilli()-p.AtMs > worthFading.Milliseconds() {
		weight *= Fading(time.UnixMilli(p.AtMs), now, b.HalfLife)
	}
	b.Add(r, p, weight)
}

// Flush counts the plays that are waiting.
func (b *Batch) Flush() {
	for rest := b.waiting; len(rest) > 0; {
		same := 1
		for i := 1; i < len(rest); i++ {
			if rest[i].result == rest[0].result {
				rest[same], rest[i] = rest[i], rest[same]
				same++
			}
		}
		rest[0].result.add(&b.Scoring, rest[:same])
		rest = rest[same:]
	}
	clear(b.waiting)
	b.waiting = b.waiting[:0]
}

// add counts plays of one bucket, scaled down alike if it has no room for them. A bucket may have twice the mean
// weight: 1/64 of the result when every bucket has plays, and never over 1/LeastBuckets. While
// too few have any for that, each may have a few plays.
func (r *Result) add(s *Scoring, plays []weighted) {
	bucket := plays[0].Client.Bucket()
	i, held, used := bytes.IndexByte(r.buckets, bucket), 0.0, len(r.buckets)+1
	if i >= 0 {
		held, used = float64(r.sums[i].Weight), len(r.buckets)
	}
	var offered float64
	for _, p := range plays {
		offered += p.weight
	}
	few, share := min(max(1, float64(s.MinPlays)/50), 10), 2/float64(max(used, 2*LeastBuckets))
	taken := min(offered, max(few-held, (share*r.Weight-held)/(1-share)))
	if taken < 1e-6 {
		return
	}
	if i < 0 {
		i, r.buckets, r.sums = len(r.buckets), append(r.buckets, bucket), append(r.sums, bucketSum{})
	}
	for _, p := range plays {
		r.Add(s.Formula, p.Play, p.weight*taken/offered)
	}
	r.sums[i].Weight += float32(taken)
	for _, p := range plays {
		r.sums[i].Influence += float32(p.weight * taken / offered * r.Influence(s.Formula, p.Play))
	}
}

// Belief is a QoE and its uncertainty.
type Belief struct {
	QoE      float64 `json:"qoe"`
	Variance float64 `json:"variance"`
}

// ClearlyBelow says whether b is over margin points worse than other. It is
// asked again with every play, so it wants four standard errors.
func (b Belief) ClearlyBelow(other Belief, margin float64) bool {
	return other.QoE-b.QoE > margin+4*math.Sqrt(b.Variance+other.Variance)
}

// Belief takes the larger of two variances: that of independent plays, and that between buckets.
// It discounts outlying buckets. The result must not be empty.
func (r *Result) Belief(f playback.Formula) Belief {
	b := Belief{r.QoE(f), r.Variance(f)}
	if len(r.sums) < 2 {
		return b
	}
	sums := append(make([]bucketSum, 0, playback.Buckets), r.sums...)
	plain := meanOf(sums)
	discountOutliers(sums, plain.Value())
	mean := meanOf(sums)
	return Belief{playback.OnScale(b.QoE + mean.Value() - plain.Value()), max(b.Variance, mean.Variance())}
}

// QoEOrNil gives nil for a result that is nil or empty.
func (r *Result) QoEOrNil(f playback.Formula) *float64 {
	if r == nil || r.Weight == 0 {
		return nil
	}
	return new(r.Belief(f).QoE)
}

func meanOf(sums []bucketSum) (influence Ratio) {
	for _, s := range sums {
		influence.Add(float64(s.Influence), float64(s.Weight))
	}
	return influence
}

// distance is how much the bucket's plays add up to beyond the mean, on either side.
func (s bucketSum) distance(mean float64) float64 {
	return math.Abs(float64(s.Influence) - float64(s.Weight)*mean)
}

// discountOutliers scales down a bucket that has far more plays than the rest and lies far outside their spread,
// and by more the further it does. One client's flood is all in one bucket, where a real change shows in them all.
func discountOutliers(sums []bucketSum, mean float64) {
	const (
		deviations = 5
		least      = 1000 // Ten plays at their worst cost this many points, and an honest client may well have as many.
	)
	if len(sums) < LeastBuckets || !slices.ContainsFunc(sums, func(s bucketSum) bool { return s.distance(mean) > least }) {
		return
	}
	slices.SortFunc(sums, func(a, b bucketSum) int { return cmp.Compare(a.distance(mean), b.distance(mean)) })
	n := len(sums) - len(sums)/LeastBuckets
	usual := meanOf(sums[:n])
	limit := max(least, deviations*usual.X*math.Sqrt(usual.Variance()/usual.Units))
	// Result.add caps a bucket at twice the mean weight.
	weight := usual.X / usual.Units
	heavy := weight * min(1+deviations*math.Sqrt(max(0, usual.Units/usual.EvenUnits()-1)), 1.9)
	for i := n; i < len(sums); i++ {
		if over := sums[i].distance(usual.Value()) / limit; over > 1 && float64(sums[i].Weight) > heavy {
			by := float32(math.Pow(over, -4))
			sums[i] = bucketSum{sums[i].Weight * by, sums[i].Influence * by}
		}
	}
}
