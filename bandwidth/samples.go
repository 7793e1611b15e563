package bandwidth

import (
	"math"
	"slices"
)

// A level is the square root of a rate in kbit/s. Rates are averaged as levels:
// a mobile link's swings are about symmetric in them, and unlike logarithms
// they take an outage, rate 0, in their stride.
func levelOf(kbps float64) float64 { return math.Sqrt(kbps) }

func kbpsOf(level float64) float64 { return square(max(0, level)) }

const maxSamples = 10

// samples holds rates, newest first. When it is full, two neighbours on one
// network merge, so the past is kept ever more coarsely and is not dropped.
type samples struct {
	list  [maxSamples]sample
	count uint8
}

// sample sums up the link over ms of transfer.
type sample struct {
	age      age // of its middle
	ms       float32
	level    float32
	variance float32 // of the levels merged into it
	class    Network
}

func (s *samples) all() []sample { return s.list[:s.count] }

func (s *samples) grow(ms float64) {
	for i := range s.all() {
		if s.list[i].age = s.list[i].age.plus(ms); float64(s.list[i].age) >= maxAgeMs {
			s.count = uint8(i)
			return
		}
	}
}

func (s *samples) add(busy span, network Network) {
	const shortestMs = 1e-3 // keeps a weight above 0 as a float32
	added := sample{
		age:   age(0).plus(busy.endAgeMs + busy.ms/2),
		ms:    float32(max(busy.ms, shortestMs)),
		level: float32(min(levelOf(busy.kbps()), s.ceiling(network))),
		class: network.class(),
	}
	if s.count == maxSamples {
		s.mergeClosest()
	}
	s.insert(added)
}

func (s *samples) insert(added sample) {
	at := s.count
	for ; at > 0 && s.list[at-1].age >= added.age; at-- {
		s.list[at] = s.list[at-1]
	}
	s.list[at] = added
	s.count++
}

// ceiling bounds one transfer's pull, since an unflagged cache hit looks like a
// very fast link: it counts as at most twice the fastest rate known. On a
// link that really is faster, each transfer lifts the ceiling for the next.
func (s *samples) ceiling(network Network) float64 {
	highest := float32(-1)
	for _, old := range s.all() {
		if class := network.class(); old.class.informs(class) || class.informs(old.class) {
			highest = max(highest, old.level)
		}
	}
	if highest < 0 {
		return math.Inf(1)
	}
	return math.Sqrt2 * max(float64(highest), levelOf(networks[network].kbps))
}

// mergeClosest merges the neighbours that are closest for their age. There are
// more samples than classes, so there is always a pair.
func (s *samples) mergeClosest() {
	const recentMs = 3000 // differences in age count for less below this
	newer, older, closest := 0, 0, math.Inf(1)
	var previous [classes]int // a place, plus one
	for i, current := range s.all() {
		if j := previous[current.class] - 1; j >= 0 {
			if apart := (float64(current.age) + recentMs) / (float64(s.list[j].age) + recentMs); apart < closest {
				newer, older, closest = j, i, apart
			}
		}
		previous[current.class] = i + 1
	}
	merged := merge(s.list[newer], s.list[older])
	s.count = uint8(len(slices.Delete(slices.Delete(s.all(), older, older+1), newer, newer+1)))
	s.insert(merged)
}

func merge(newer, older sample) sample {
	share := older.ms / (newer.ms + older.ms)
	step := older.level - newer.level
	return sample{
		age:      newer.age.plus(float64(share) * float64(older.age-newer.age)),
		ms:       newer.ms + older.ms,
		level:    newer.level + share*step,
		variance: (1-share)*newer.variance + share*older.variance + share*(1-share)*step*step,
		class:    newer.class,
	}
}
