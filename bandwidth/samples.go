package bandwidth

import (
	"math"
	"slices"
)

// A level is the square root of a rate in kbit/s. Rates are averaged as levels: a mobile link's swings are about
// symmetric in them, and unlike logarithms they stay finite in an outage, at rate 0.
func levelOf(kbps float64) float64 { return math.Sqrt(kbps) }

func kbpsOf(level float64) float64 { return square(max(0, level)) }

const (
	maxSamples = 10
	shortestMs = 1e-3 // keeps a weight above 0 as a float32
)

// samples holds rates, newest first. When it is full, two neighbours on one
// network merge, so the past is kept ever more coarsely and is not dropped.
type samples struct {
	list  [maxSamples]sample
	count uint8
}

// sample sums up the link over ms of transfer.
type sample struct {
	age   age // measured to the middle of the transfer time
	ms    float32
	level float32
	// deviation is the standard deviation of the levels merged into the sample. It is in sixteenths.
	deviation uint16
	class     Network
}

func (s *sample) variance() float64 { return square(float64(s.deviation) / 16) }

func deviationOf(variance float64) uint16 {
	return uint16(min(16*math.Sqrt(variance)+0.5, math.MaxUint16))
}

func (s *sample) kbps() float64 { return kbpsOf(float64(s.level)) + s.variance() }

func (s *samples) all() []sample { return s.list[:s.count] }

func (s *samples) addAge(ms float64) {
	for i := range s.all() {
		s.list[i].age = s.list[i].age.plus(ms)
	}
	s.dropFrom(maxAgeMs)
}

// dropFrom drops the samples that are ageMs old or older.
func (s *samples) dropFrom(ageMs float64) {
	for s.count > 0 && float64(s.list[s.count-1].age) >= ageMs {
		s.count--
		s.list[s.count] = sample{}
	}
}

// shortenNewest takes up to ms of transfer time from a class's newest sample.
func (s *samples) shortenNewest(class Network, ms float64) {
	if i := slices.IndexFunc(s.all(), func(s sample) bool { return s.class == class }); i >= 0 && ms > 0 {
		s.list[i].ms = max(shortestMs, s.list[i].ms-float32(ms))
	}
}

// bytesSince is about how much a network's class has carried in the last ageMs.
func (s *samples) bytesSince(ageMs float64, network Network) (bytes float64) {
	for _, old := range s.all() {
		if float64(old.age)-float64(old.ms)/2 <= ageMs && old.class.appliesTo(network.class()) {
			bytes += old.kbps() * float64(old.ms) / 8
		}
	}
	return bytes
}

// addAll takes one message's busy spans, oldest first.
func (s *samples) addAll(busy []span, network Network) {
	messageMs := totalMs(busy)
	for _, b := range busy {
		floor, ceiling := s.bounds(network, messageMs)
		level := min(levelOf(b.kbps()), ceiling)
		if b.bytes < smallBytes {
			level = max(level, floor)
		}
		s.add(sample{
			age: age(0).plus(b.endAgeMs + b.ms/2), ms: float32(max(b.sureMs, shortestMs)), level: float32(level),
			class: network.class(),
		})
	}
}

func (s *samples) add(added sample) {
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

// sparseMs is the transfer time under which little is known of a link.
const sparseMs = 500

// bounds limit the level that one transfer may show, in a message with messageMs of transfer.
//
// An unflagged cache hit looks like a very fast link, so a transfer counts as at most twice the fastest rate
// known, or the prior's. On a link that really is faster, each lifts the ceiling for the next. While
// little is known it may go further, and the more so the longer the message lasted.
// The floor is for a first transfer that brought next to nothing.
func (s *samples) bounds(network Network, messageMs float64) (floor, ceiling float64) {
	const riseMs, fallMs, firstRise = 200, 1000, 1
	prior, class := levelOf(networks[network].kbps), network.class()
	highest, knownMs := prior, 0.0
	for _, old := range s.all() {
		if old.class.appliesTo(class) || class.appliesTo(old.class) {
			highest, knownMs = max(highest, float64(old.level)), knownMs+float64(old.ms)
		}
	}
	if knownMs == 0 {
		floor = prior / (math.Sqrt2 + square(messageMs/fallMs))
	}
	rise := math.Sqrt2 + (firstRise+messageMs/riseMs)*max(0, 1-knownMs/sparseMs)
	return floor, min(rise*highest, levelOf(networks[network].mostKbps))
}

// mergeClosest merges the neighbours that are closest for their age. There are
// more samples than classes, so there is always a pair.
func (s *samples) mergeClosest() {
	const recentMs = 3000 // Differences in age count for less below this age.
	newer, older, closest := 0, 0, math.Inf(1)
	var previous [classes]int // previous holds the index, plus one, of each class's last sample.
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
		age:       newer.age.plus(float64(share) * float64(older.age-newer.age)),
		ms:        newer.ms + older.ms,
		level:     newer.level + share*step,
		deviation: deviationOf(mix(newer.variance(), older.variance(), float64(share)) + float64(share*(1-share)*step*step)),
		class:     newer.class,
	}
}
