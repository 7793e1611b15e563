package regions

import (
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"feedfit/bandwidth"
)

// Observation is a viewer's rate, with nothing that identifies the viewer, or else a region's name.
type Observation struct {
	place bandwidth.Place
	slot  uint8
	viewer
	name string
}

// Observe takes a rate that a client has just got.
func Observe(client bandwidth.ClientKey, r bandwidth.Rate, now time.Time) Observation {
	h, slot := hourOf(now), uint8(xxhash.Sum64(client[:]))
	client[0], client[1] = client[0]^byte(h), client[1]^byte(h>>8)
	rank := uint8(xxhash.Sum64(client[:]) >> 8)
	return Observation{place: r.Place, slot: slot, viewer: viewer{h, rank, rateOf(r.Kbps), swingOf(r.Variability)}}
}

// Naming tells a table the name of a region, which histories know only by its hash.
func Naming(name string) Observation {
	return Observation{place: bandwidth.Place{Region: bandwidth.RegionOf(name)}, name: strings.TrimSpace(name)}
}

// Slot is the same for all of a client's observations, which must reach a table in order.
func (o Observation) Slot() uint8 { return o.slot }

// Regions are those that an observation counts for.
func (o Observation) Regions() []bandwidth.Region {
	if o.rate == 0 || o.place.Region == Service {
		return []bandwidth.Region{o.place.Region}
	}
	return []bandwidth.Region{Service, o.place.Region}
}

// AppendBinary never fails.
func (o Observation) AppendBinary(b []byte) ([]byte, error) {
	b = append(binary.LittleEndian.AppendUint64(b, uint64(o.place.Region)), byte(o.place.Network))
	return append(appendViewer(b, o.slot, o.viewer), o.name...), nil
}

// UnmarshalBinary reads what AppendBinary wrote.
func (o *Observation) UnmarshalBinary(b []byte) error {
	const networkAt, viewerAt, nameAt = 8, 9, 9 + viewerBytes
	if len(b) < nameAt || b[networkAt] >= byte(bandwidth.Networks) {
		return errors.New("an observation cannot be read")
	}
	o.place.Region, o.place.Network = bandwidth.Region(binary.LittleEndian.Uint64(b)), bandwidth.Network(b[networkAt])
	o.slot, o.viewer = readViewer(b[viewerAt:])
	o.name = string(b[nameAt:])
	return nil
}
