package patience

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// Estimate has an interval of three standard errors on the mean.
type Estimate struct {
	playback.Patience
	LowMs  float64 `json:"low_ms"`
	HighMs float64 `json:"high_ms"`
	Known  bool    `json:"known"` // good enough to plan with
}

// Some waits have nobody waiting, as when a start is timed in the background, or a player hangs in an outage. They are
// few among short waits and most of the long ones. So the estimate goes by the early bins, which end at 4 s, and takes
// out of those as many waits as lasted into the late one, which starts at 12 s.
const earlyBins, lateBin = 5, 8

// attendedMs is the waiting within an early bin, less that of waits which went on and on.
func (t *tally) attendedMs(bin int) float64 {
	return t.WaitedMs[bin] - widthMs(bin)*t.WaitedMs[lateBin]/widthMs(lateBin)
}

// early sums the early bins, but for one.
func (t *tally) early(but int) (attendedMs, giveUps float64) {
	for bin := range earlyBins {
		if bin != but {
			attendedMs, giveUps = attendedMs+t.attendedMs(bin), giveUps+t.GiveUps[bin]
		}
	}
	return attendedMs, giveUps
}

// spike gives the early bin whose give-ups are furthest above the others' rate, or -1 if none is clearly above.
// People give up at any moment, and a script at one.
func (t *tally) spike() int {
	spike, furthest := -1, 4.0
	for bin := range earlyBins {
		attendedMs, giveUps := t.early(bin)
		expected := giveUps / attendedMs * t.attendedMs(bin)
		if z := (t.GiveUps[bin] - 1.25*expected) / math.Sqrt(t.GiveUps[bin]); z > furthest {
			spike, furthest = bin, z
		}
	}
	return spike
}

// estimate fits exponential patience by maximum likelihood under censoring: the total wait over the total give-ups.
// It gives nil if there are too few, so apps that never send left_waiting cannot make viewers seem patient.
func (ts *tallies) estimate() *Estimate {
	const leastGiveUps = 50
	var mean stats.Ratio
	spike := ts.all.spike()
	for i := range ts.each {
		mean.Add(ts.each[i].early(spike))
	}
	// Apps that report only the plays that went badly would make viewers seem impatient, since no other wait would count.
	if mean.X < leastGiveUps || mean.Y <= 0 || ts.all.Ended[finished] < floats.Sum(ts.all.GiveUps[:]) {
		return nil
	}
	margin, meanMs := math.Exp(3*math.Sqrt(max(mean.LogVariance(), 1/mean.X))), mean.Value()
	e := &Estimate{LowMs: math.Floor(meanMs / margin), HighMs: math.Ceil(meanMs * margin)}
	e.Patience = playback.Patience{MeanMs: math.Round(meanMs), LeaveShare: math.Round(1000*ts.all.leaveShare()) / 1000}
	// Plans hardly differ among very patient viewers, who seldom give up.
	const closeMargin, veryPatientMs = 1.15, 15_000
	// Where over a third of the early waiting had to be taken out, too much of the rest may be unattended.
	attendedMs, _ := ts.all.early(-1)
	e.Known = margin <= closeMargin && 3*attendedMs > 2*floats.Sum(ts.all.WaitedMs[:earlyBins]) || e.LowMs >= veryPatientMs
	return e
}

// leaveShare is how much less often a session goes on after giving up than after a video that played.
// Sessions that are still under way lower both rates alike.
func (t *tally) leaveShare() float64 {
	if t.WentOn[finished] == 0 || t.Ended[gaveUp] == 0 {
		return 0
	}
	return max(0, 1-t.WentOn[gaveUp]/t.Ended[gaveUp]/(t.WentOn[finished]/t.Ended[finished]))
}
