package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Comparison is one arm's figure over a control arm's. Its 95% interval holds however often it is looked at.
type Comparison struct {
	Ratio   float64 `json:"ratio"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Value   float64 `json:"value"`
	Control float64 `json:"control"`
}

// Compare gives nil if either arm has under 50 units, or a sum of 0.
func Compare(arm, control *Ratio) *Comparison {
	const leastUnits = 50
	if min(arm.Units, control.Units) < leastUnits || min(arm.Y, arm.X, control.Y, control.X) == 0 {
		return nil
	}
	// This scale keeps the interval within 3 to 3.7 standard errors from 1,000 units an arm to 1,000,000.
	const scale, chance = 400, 0.05
	z := boundary(arm.Units*control.Units/(arm.Units+control.Units)/scale, chance)
	// A small arm may not yet have met the rare units that move a mean most, so none counts as steadier than the two.
	own, other := arm.Units*arm.LogVariance(), control.Units*control.LogVariance()
	pooled := (arm.Units*own + control.Units*other) / (arm.Units + control.Units)
	variance := max(own, pooled)/arm.Units + max(other, pooled)/control.Units
	ratio, margin := arm.Value()/control.Value(), math.Exp(z*math.Sqrt(variance))
	return &Comparison{ratio, ratio / margin, ratio * margin, arm.Value(), control.Value()}
}

// Differs says whether the interval leaves out 1. A nil comparison does not.
func (c *Comparison) Differs() bool { return c != nil && (c.Low > 1 || c.High < 1) }

// Mismatched says whether a count is too far from a share of all for chance, which gives that once in 1,000 times,
// however often it is looked at.
func Mismatched(count, all int, share float64) bool {
	const scale, chance = 50, 0.001
	variance := float64(all) * share * (1 - share)
	return variance > 0 &&
		math.Abs(float64(count)-float64(all)*share) > boundary(variance/scale, chance)*math.Sqrt(variance)
}

// boundary is the number of standard errors that a running mean passes, at any time at all, with only some chance.
// It is Robbins's normal mixture boundary, and size is the sample's size over the mixture's scale.
func boundary(size, chance float64) float64 {
	return math.Sqrt((1 + 1/size) * (math.Log1p(size) - 2*math.Log(chance)))
}

// Student is the distribution of an estimate's error, in standard errors, when those rest on few units.
func Student(degreesOfFreedom float64) distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}
}

// Cap finds the 99.5th percentile of positive values. The largest is always above it, so that no one unit can move
// a figure far.
type Cap struct {
	most, count int
	largest     []float32
	least       float32 // of those that the last trim kept
}

const capOneIn = 200

// NewCap has room for a number of values.
func NewCap(values int) Cap { return Cap{most: 2 + values/capOneIn} }

// Add passes over a value of 0.
func (c *Cap) Add(value float32) {
	if value > 0 {
		c.count++
	}
	if value > c.least {
		c.largest = append(c.largest, value)
		if len(c.largest) == 2*c.most {
			c.trim(c.most)
		}
	}
}

// Value gives the cap, once every value has been added.
func (c *Cap) Value() float32 {
	c.trim(2 + c.count/capOneIn)
	return c.least
}

func (c *Cap) trim(keep int) {
	if len(c.largest) > 0 {
		slices.Sort(c.largest)
		c.largest = slices.Delete(c.largest, 0, max(0, len(c.largest)-keep))
		c.least = c.largest[0]
	}
}
