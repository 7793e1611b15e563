package session

import "math"

// meter is the player's measured rate: the lower of two averages by download time.
type meter [2]struct{ sum, weight float64 }

var halfLivesMs = [len(meter{})]float64{3000, 9000}

func (m *meter) add(d Download, firstByteMs float64) {
	flowMs := d.EndMs - d.StartMs - firstByteMs
	if flowMs <= 0 {
		return
	}
	for i := range m {
		share := -math.Expm1(-math.Ln2 * flowMs / halfLivesMs[i])
		m[i].sum += share * (8*d.Bytes/flowMs - m[i].sum)
		m[i].weight += share * (1 - m[i].weight)
	}
}

func (m *meter) measured() bool { return m[0].weight > 0 }

func (m *meter) kbps() float64 { return min(m[0].sum/m[0].weight, m[1].sum/m[1].weight) }
