package rerank

import "math"

// pool holds the options that a best list may need. An option is left out when
// enough others match or beat it on both score and cost to fill the list.
type pool struct {
	free   []item   // the options of the videos that are not pinned, cheapest first
	pinned [][]item // those of each pinned video, cheapest first; the videos are in list order

	best               topK
	eligible, bucketed []int32
	admitted, pinItems []item
}

// filter narrows what a pool takes.
type filter struct {
	maxCost   float64
	onlyFirst bool // only each video's first rendition
}

var anyOption = filter{maxCost: math.Inf(1)}

// gather fills the pool for lists with up to count free places. The options' costs must be set.
func (p *pool) gather(c *constraints, count int, e filter) {
	// The loop works in locals, which the compiler keeps in registers.
	options, eligible, n, dearest := c.options, sized(p.eligible, len(c.options)), 0, uint64(0)
	maxCost, byVideo := e.maxCost+slackMs, len(c.pins) > 0 || e.onlyFirst
	for i := range options {
		o := &options[i]
		if o.cost > maxCost || byVideo && (c.videos[o.video].Pinned || e.onlyFirst && int32(i) != first(c, o.video)) {
			continue
		}
		eligible[n], dearest = int32(i), max(dearest, math.Float64bits(o.cost))
		n++
	}
	p.eligible, p.free = eligible[:n], p.free[:0]
	p.best.resetUnder(c, c.room, count)
	if n <= bucketAbove {
		p.keep(c, p.eligible)
	} else {
		start := int32(0)
		for _, end := range p.bucketByCost(c.options, dearest) {
			if end > start {
				p.keep(c, p.bucketed[start:end])
				start = end
			}
		}
	}

	// pinItems is never regrown below, since pinned points into it.
	p.pinned, p.pinItems = p.pinned[:0], sized(p.pinItems, len(c.options))[:0]
	for _, place := range c.pins {
		from, to := c.optionsOf(c.pinned[place])
		if e.onlyFirst {
			to = from + 1
		}
		start := len(p.pinItems)
		for o := from; o < to; o++ {
			p.pinItems = append(p.pinItems, c.item(o))
		}
		sortByCost(p.pinItems[start:])
		p.best.reset(1)
		p.pinned = append(p.pinned, p.best.keep(p.pinItems[start:start], p.pinItems[start:]))
	}
}

// Items are put in buckets by cost, so that most are dropped without being sorted.
const (
	costBuckets     = 96
	costBucketShift = 49 // Shifting a float64's bits by this gives 8 buckets to a doubling.
	bucketAbove     = 24 // This few are sorted outright.
)

// keep adds the survivors of a bucket that is dearer than all buckets before it.
func (p *pool) keep(c *constraints, bucket []int32) {
	admitted, options, least := p.admitted[:0], c.options, p.best.threshold()
	for _, o := range bucket {
		if options[o].score > least {
			admitted = append(admitted, c.item(o))
		}
	}
	if len(admitted) == 0 {
		return
	}
	sortByCost(admitted)
	p.free, p.admitted = p.best.keep(p.free, admitted), admitted
}

// bucketByCost counting-sorts eligible into bucketed, and returns where each bucket ends.
// It takes the bits of the highest cost: the bits of floats that are 0 or more rise with their values.
func (p *pool) bucketByCost(options []option, dearest uint64) (ends [costBuckets]int32) {
	bucket := func(o int32) uint64 {
		return costBuckets - 1 - min((dearest-math.Float64bits(options[o].cost))>>costBucketShift, costBuckets-1)
	}
	eligible, bucketed := p.eligible, sized(p.bucketed, len(p.eligible))
	for _, o := range eligible {
		ends[bucket(o)]++
	}
	start := int32(0)
	for b, size := range ends {
		ends[b] = start
		start += size
	}
	for _, o := range eligible {
		b := bucket(o)
		bucketed[ends[b]] = o
		ends[b]++
	}
	p.bucketed = bucketed
	return ends
}
