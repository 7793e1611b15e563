package bandwidth

import (
	"slices"
	"time"
)

// Hindsight pairs a forecast with the rate that was then measured.
type Hindsight struct {
	Forecast
	MeasuredKbps float64
}

// Hindsight sets a visit's downloads against what would have been forecast as
// they began. It is the zero value if they say nothing of the rate.
func (m *Model) Hindsight(v *Visit, now time.Time, downloads []Download, priorOf func(Network) Prior) Hindsight {
	if len(v.Skips) == len(downloads) {
		return Hindsight{}
	}
	var scratch [16]transfer
	transfers := slices.DeleteFunc(appendTransfers(scratch[:0], downloads), func(t transfer) bool {
		_, skipped := slices.BinarySearchFunc(v.Skips, t.index, func(s Skip, index int) int { return s.Index - index })
		return skipped
	})
	network, beganMs := transfers[0].Network, 0.0
	transfers = slices.DeleteFunc(transfers, func(t transfer) bool { return t.Network.class() != network.class() })
	for _, t := range transfers {
		beganMs = max(beganMs, t.endAgeMs+t.DurationMs)
	}
	began := now.Add(-time.Duration(beganMs) * time.Millisecond)
	forecast := m.ForecastFrom(priorOf(network), &v.Before, began, network, NextSeconds)
	var spanScratch [16]span
	spans := spanScratch[:0]
	for _, t := range transfers {
		if s, informative := flowOf(t, forecast.RTTMs); informative {
			spans = append(spans, s)
		}
	}
	var whole span
	for _, s := range joinOverlaps(spans, 0) {
		whole.bytes, whole.ms = whole.bytes+s.bytes, whole.ms+s.ms
	}
	if whole.ms == 0 {
		return Hindsight{}
	}
	return Hindsight{forecast, whole.kbps()}
}
