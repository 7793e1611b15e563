package bandwidth

import (
	"cmp"
	"slices"
	"time"
)

// Message is what one request says of its client's link. It has downloads or throughputs, and not both.
type Message struct {
	Place       Place // remembered if it has a region
	Downloads   []Download
	Throughputs []Throughput
}

func (m Message) clone() Message {
	m.Downloads, m.Throughputs = slices.Clone(m.Downloads), slices.Clone(m.Throughputs)
	return m
}

// network is that of the last measurement, or else of the place.
func (m Message) network() Network {
	switch {
	case len(m.Downloads) > 0:
		return m.Downloads[len(m.Downloads)-1].Network
	case len(m.Throughputs) > 0:
		return m.Throughputs[len(m.Throughputs)-1].Network
	}
	return m.Place.Network
}

// Visit is a client's history, as one message found and left it.
type Visit struct {
	History History
	Before  History // set only if the message had downloads
	Skips   []Skip  // the downloads or throughputs that were not used
	Rate    Rate    // set only if the message told much more of the session than was known
	Moved   bool    // the message named another region than the history had

	changed bool
}

// Record adds a message to v.History.
func (v *Visit) Record(now time.Time, m Message) {
	h := &v.History
	v.Skips, v.Rate = v.Skips[:0], Rate{}
	v.changed = m.Place.Region != 0 && m.Place != h.place
	v.Moved = v.changed && m.Place.Region != h.place.Region
	if !v.changed && len(m.Downloads)+len(m.Throughputs) == 0 {
		return
	}
	network := cmp.Or(m.network(), m.Place.Network, h.place.Network)
	known := h.session(network, h.elapsedMs(now))
	if v.Moved && h.place.Region == 0 { // What was measured with no region was measured in this one.
		known = habit{}
	}
	if v.changed {
		h.advance(now)
		h.place = m.Place
	}
	v.recordMeasurements(now, m)
	if session := h.session(network, 0); session.stage() > known.stage() {
		v.Rate = session.rate(Place{h.place.Region, network})
	}
}

func (v *Visit) recordMeasurements(now time.Time, m Message) {
	switch {
	case len(m.Downloads) > 0:
		v.Before = v.History
		v.Skips = v.History.Record(now, m.Downloads, v.Skips)
	case len(m.Throughputs) > 0:
		v.Skips = v.History.recordThroughputs(now, m.Throughputs, v.Skips)
	}
	v.changed = v.changed || len(v.Skips) < len(m.Downloads)+len(m.Throughputs) ||
		slices.ContainsFunc(m.Throughputs, func(t Throughput) bool { return t.Opening })
}
