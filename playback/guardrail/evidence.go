package guardrail

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// column is one of the sums that guardrails need. Their numbers are stored.
type column uint8

const (
	playCount column = iota
	failedStarts
	slowStarts
	playErrors
	degradedSum
	watchCount
	watchSum
	bytesCount
	bytesSum
	// The recent columns fade quickly, so that a fault which begins today is not lost among weeks of good plays.
	recentPlayCount
	recentSlowStarts
	columns
)

const (
	// clientGroups is how many parts clients are hashed into. The spread between them
	// shows how alike a client's plays are. It is less than playback.Buckets to save memory.
	clientGroups = 24
	// recentPerHalfLife is how many times faster the recent columns fade: in 6 hours by default.
	recentPerHalfLife = 28
	// One play counts for no more than these, so that a looping clip decides nothing.
	mostWatchMs = 180_000
	mostBytes   = 100e6
)

// evidence is one treatment's plays in one cohort, as guardrails see them. The zero value is empty.
type evidence struct {
	sums            [columns][clientGroups]float32
	weight, squares float64   // sums over the plays' weights
	at              time.Time // when the sums were last faded
}

// evidenceSet is the evidence of treatments that have run over one period, by version.
type evidenceSet map[uint64]*evidence

func (set evidenceSet) valid() bool {
	for _, e := range set {
		if e == nil {
			return false
		}
	}
	return true
}

// addEvidence counts a play, weighed by its own age too.
func (l *Learner) addEvidence(set *evidenceSet, p *playback.Play, weight float64, now time.Time) {
	e := (*set)[p.Treatment]
	if e == nil {
		if *set == nil {
			*set = evidenceSet{}
		}
		e = &evidence{at: now}
		(*set)[p.Treatment] = e
	}
	// Fading touches every sum, so it waits until it would change the recent ones by a hundredth.
	worthFading := l.batch.HalfLife / recentPerHalfLife / 70
	if now.Sub(e.at) > worthFading {
		e.fade(now, l.batch.HalfLife)
	}
	recentWeight := weight
	if p.AtMs != 0 && now.UnixMilli()-p.AtMs > worthFading.Milliseconds() {
		left := stats.Fading(time.UnixMilli(p.AtMs), now, l.batch.HalfLife)
		weight, recentWeight = weight*left, weight*math.Pow(left, recentPerHalfLife)
	}
	e.add(p, l.batch.Formula.SlowStartMs, weight, recentWeight)
}

// add counts failures among all plays, since an app may send an outcome only when it is a bad one.
// It counts watch time and bytes among the plays that have them, and whose figures are possible.
func (e *evidence) add(p *playback.Play, slowStartMs, weight, recentWeight float64) {
	group := p.Client % clientGroups
	add := func(c column, value float64) { e.sums[c][group] += float32(value) }
	possible := p.Flaw() == ""
	if possible {
		add(watchSum, weight*min(p.WatchMs.Value, mostWatchMs))
		add(bytesSum, weight*min(p.Bytes.Value, mostBytes))
	}
	if !p.Begins() { // A preload's bytes are a cost of the videos that were reached.
		return
	}
	e.weight, e.squares = e.weight+weight, e.squares+weight*weight
	add(playCount, weight)
	add(recentPlayCount, recentWeight)
	add(degradedSum, weight*p.DegradedShare)
	if p.NeverStarted() {
		add(failedStarts, weight)
	}
	if p.NeverStarted() || p.StartupMs > slowStartMs {
		add(slowStarts, weight)
		add(recentSlowStarts, recentWeight)
	}
	if p.Outcome == playback.OutcomeError {
		add(playErrors, weight)
	}
	if possible && p.WatchMs.Known {
		add(watchCount, weight)
	}
	if possible && p.Bytes.Known {
		add(bytesCount, weight)
	}
}

func (e *evidence) fade(now time.Time, halfLife time.Duration) {
	by := stats.Fading(e.at, now, halfLife)
	e.scale(by, math.Pow(by, recentPerHalfLife))
	e.at = now
}

func (e *evidence) scale(by, recentBy float64) {
	e.weight, e.squares = e.weight*by, e.squares*by*by
	for c := range columns {
		if c == recentPlayCount {
			by = recentBy
		}
		for group := range clientGroups {
			e.sums[c][group] *= float32(by)
		}
	}
}

// refresh fades a set to the present. It scales down one that has more plays than any guardrail needs, since
// sums of float32 would stop growing. One client's flood does not count toward that.
func (set evidenceSet) refresh(now time.Time, halfLife time.Duration) {
	const mostPlays = 2_000_000
	full := false
	for _, e := range set {
		e.fade(now, halfLife)
		full = full || e.weight*e.weight > mostPlays*e.squares && e.sample(playCount, playCount).mean().plays > mostPlays
	}
	if full {
		for _, e := range set {
			e.scale(0.1, 0.1)
		}
	}
}

// sample is the plays behind one mean, by client group.
type sample struct {
	counts, sums    [clientGroups]float64
	weight, squares float64
}

// sample gives the plays behind the mean of sum over count. Nil evidence gives an empty sample.
func (e *evidence) sample(sum, count column) (s sample) {
	if e == nil {
		return s
	}
	s.weight, s.squares = e.weight, e.squares
	for group := range clientGroups {
		s.counts[group], s.sums[group] = float64(e.sums[count][group]), float64(e.sums[sum][group])
	}
	return s
}

// plus adds other's plays, or with a sign of -1 takes them away.
func (s sample) plus(other sample, sign float64) sample {
	s.weight, s.squares = s.weight+sign*other.weight, s.squares+sign*other.squares
	floats.AddScaled(s.counts[:], sign, other.counts[:])
	floats.AddScaled(s.sums[:], sign, other.sums[:])
	return s
}

// mean is a sample's mean, and how well it is known. The zero value is that of no plays.
type mean struct {
	value         float64
	variance      float64 // of one play, raised by how alike a client's plays are
	plays, groups float64 // effective, so uneven weights count for fewer
}

// leastGroups is how many client groups a mean needs before it is acted on. It takes 10 to 20 clients.
const leastGroups = 6

func (m mean) trusted() bool { return m.groups >= leastGroups }

func (s sample) mean() mean {
	r := stats.GroupMean(s.sums[:], s.counts[:])
	if r.Units == 0 || s.squares <= 0 {
		return mean{}
	}
	plays, groups := r.X*s.weight/s.squares, r.EvenUnits()
	// A few uneven groups pull the mean toward themselves, and so understate the variance.
	return mean{r.Value(), plays * r.Variance() * groups / max(1, groups-1), plays, groups}
}

// packedEvidence is the start of stored evidence. After it come the sums of each column that has any.
type packedEvidence struct {
	At              int64
	Weight, Squares float64
	Columns         uint32 // a bit for each column whose sums follow
}

// MarshalText gives the packed evidence in base64.
func (e *evidence) MarshalText() ([]byte, error) {
	head, sums := packedEvidence{e.at.UnixNano(), e.weight, e.squares, 0}, make([]float32, 0, int(columns)*clientGroups)
	for c := range columns {
		if e.sums[c] != [clientGroups]float32{} {
			head.Columns |= 1 << c
			sums = append(sums, e.sums[c][:]...)
		}
	}
	packed, headErr := binary.Append(make([]byte, 0, 1280), binary.LittleEndian, head)
	packed, err := binary.Append(packed, binary.LittleEndian, sums)
	return base64.StdEncoding.AppendEncode(nil, packed), errors.Join(headErr, err)
}

// UnmarshalText reads packed evidence.
func (e *evidence) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(make([]byte, 0, 1280), text)
	read := func(into any) {
		if err == nil {
			var n int
			n, err = binary.Decode(packed, binary.LittleEndian, into)
			packed = packed[n:]
		}
	}
	var head packedEvidence
	read(&head)
	e.at, e.weight, e.squares = time.Unix(0, head.At), head.Weight, head.Squares
	for c := range columns {
		if head.Columns&(1<<c) != 0 {
			read(e.sums[c][:])
		}
	}
	return err
}
