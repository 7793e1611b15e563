// Package stats estimates means and ratios from plays, with the uncertainty that lies between clients. A client's
// plays are alike, so the units are clients, or groups that hold whole clients. It has no I/O, lock or clock.
package stats

import (
	"math"
	"slices"
)

// Ratio estimates one sum over another from independent units. A mean is a ratio whose second sum counts.
// The zero value has no units.
type Ratio struct {
	Units, Y, X float64
	yy, xy, xx  float64
}

// Add counts a unit's two totals.
func (r *Ratio) Add(y, x float64) {
	r.Units, r.Y, r.X, r.yy, r.xy, r.xx = r.Units+1, r.Y+y, r.X+x, r.yy+y*y, r.xy+x*y, r.xx+x*x
}

// Merge adds other's units, with their totals multiplied by weight.
func (r *Ratio) Merge(other *Ratio, weight float64) {
	square := weight * weight
	r.Units, r.Y, r.X = r.Units+other.Units, r.Y+weight*other.Y, r.X+weight*other.X
	r.yy, r.xy, r.xx = r.yy+square*other.yy, r.xy+square*other.xy, r.xx+square*other.xx
}

// Value is the estimate. X must be above 0.
func (r *Ratio) Value() float64 { return r.Y / r.X }

// Variance is that of Value, by the delta method. It is 0 for a single unit.
func (r *Ratio) Variance() float64 {
	v := r.Value()
	return max(0, r.yy-2*v*r.xy+v*v*r.xx) / (r.X * r.X) * r.Units / max(1, r.Units-1)
}

// LogVariance is the variance of Value's logarithm. Y must be above 0.
func (r *Ratio) LogVariance() float64 { return r.Variance() / (r.Value() * r.Value()) }

// EvenUnits is how many units of one size these are worth.
func (r *Ratio) EvenUnits() float64 { return r.X * r.X / max(r.xx, math.SmallestNonzeroFloat64) }

// GroupMean estimates a mean from each group's sum and count. It discounts a group that has over three times the
// median's count, and by more the more it has, so one client's flood can neither make a result nor hide one.
func GroupMean(sums, counts []float64) (r Ratio) {
	const forgotten = 1e-3
	sorted := append(make([]float64, 0, 32), counts...)
	slices.Sort(sorted)
	empty, _ := slices.BinarySearch(sorted, forgotten)
	heavy := 3 * sorted[(empty+len(sorted)-1)/2]
	for group, count := range counts {
		if count >= forgotten {
			by := min(1, heavy*heavy/(count*count))
			r.Add(by*sums[group], by*count)
		}
	}
	return r
}
