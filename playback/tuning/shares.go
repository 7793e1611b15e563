package tuning

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// chancesOfBest is the share of its draws that a Thompson sampler would give
// each belief. It integrates, so the same beliefs always give the same shares.
func chancesOfBest(beliefs []stats.Belief) []float64 {
	const points = 64
	chances := make([]float64, len(beliefs))
	for point := range points {
		z := distuv.UnitNormal.Quantile((float64(point) + 0.5) / points)
		for i, b := range beliefs {
			draw, wins := b.QoE+z*math.Sqrt(b.Variance), 1.0
			for j, other := range beliefs {
				if j != i {
					wins *= distuv.UnitNormal.CDF((draw - other.QoE) / math.Sqrt(other.Variance))
				}
			}
			chances[i] += wins
		}
	}
	floats.Scale(1/floats.Sum(chances), chances)
	return chances
}

// apportion gives every treatment its floor, and the other slots by chance.
func apportion(chances []float64, floor float64) []uint8 {
	least := min(max(1, int(math.Ceil(floor*playback.Slots-1e-9))), playback.Slots/len(chances))
	spare := playback.Slots - least*len(chances)
	counts, owed := slices.Repeat([]uint8{uint8(least)}, len(chances)), slices.Clone(chances)
	floats.Scale(float64(spare), owed)
	for range spare {
		i := floats.MaxIdx(owed)
		counts[i]++
		owed[i]--
	}
	return counts
}

func evenly(treatments int) []uint8 {
	return apportion(slices.Repeat([]float64{1 / float64(treatments)}, treatments), 0)
}

// reassign leaves each owner as many of its slots as its count allows, and
// hands out the rest. An owner of -1 has gone.
func reassign(owners []int, counts []uint8) []uint8 {
	table, wanted := make([]uint8, len(owners)), slices.Clone(counts)
	var free []int
	for slot, owner := range owners {
		if owner < 0 || wanted[owner] == 0 {
			free = append(free, slot)
			continue
		}
		table[slot] = uint8(owner)
		wanted[owner]--
	}
	for owner, count := range wanted {
		for range count {
			table[free[0]], free = uint8(owner), free[1:]
		}
	}
	return table
}
