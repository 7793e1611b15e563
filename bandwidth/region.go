package bandwidth

import (
	"strings"

	"github.com/cespare/xxhash/v2"
)

// MaxRegionBytes bounds a region's name.
const MaxRegionBytes = 64

// Region stands for where a viewer connects from. It is a hash of the name, which is stored, and is 0 for none.
type Region uint64

// RegionOf ignores outer spaces and the case of ASCII letters.
func RegionOf(name string) Region {
	var scratch [MaxRegionBytes]byte
	folded := append(scratch[:0], strings.TrimSpace(name)...)
	if len(folded) == 0 {
		return 0
	}
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return Region(xxhash.Sum64(folded))
}

// Place is a region, and the kind of network used there.
type Place struct {
	Region  Region
	Network Network
}

// Place is the last one with a region that a message named.
func (h *History) Place() Place { return h.place }

// Rate is what a client got in a place, for others there to start from. The zero value is none.
type Rate struct {
	Place
	Kbps        float64
	Variability float64 // as a Prior's, or 0 if the link was not watched for long enough
}

// session sums up a network's samples of the last hour.
func (h *History) session(network Network, elapsedMs float64) (session habit) {
	const sessionMs = 3_600_000
	var newest age
	for _, s := range h.samples.all() {
		if s.class.appliesTo(network.class()) && float64(s.age)+elapsedMs < sessionMs {
			if session.weight == 0 {
				newest = s.age
			}
			session.moments.add(s, 1)
			session.spanMs = float64(s.age - newest)
		}
	}
	return session
}

// stage rises from 0, for too little to tell, as more of a session is seen. Its rate is passed on only at a rise.
func (h *habit) stage() (stage int) {
	for _, reached := range [...]bool{h.weight >= 30, h.weight >= 1000, h.weight >= 4000, h.watchedMs() >= ownMs} {
		if reached {
			stage++
		}
	}
	return stage
}

func (h *habit) rate(place Place) Rate {
	r := Rate{Place: place, Kbps: max(1, h.squares/h.weight)}
	if h.watchedMs() >= ownMs {
		r.Variability = h.swing() / usualSwing(h.mean())
	}
	return r
}
