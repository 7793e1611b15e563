package bandwidth

import (
	"slices"
	"time"
)

// Message is what one request says of its client's link. It has downloads or throughputs, and not both.
type Message struct {
	Downloads   []Download
	Throughputs []Throughput
}

func (m Message) clone() Message {
	m.Downloads, m.Throughputs = slices.Clone(m.Downloads), slices.Clone(m.Throughputs)
	return m
}

// Visit is a client's history, as one message found and left it.
type Visit struct {
	History History
	Before  History // set only if the message had downloads
	Skips   []Skip  // the downloads or throughputs that were not used

	changed bool
}

// Record adds a message to v.History.
func (v *Visit) Record(now time.Time, m Message) {
	v.Skips, v.changed = v.Skips[:0], false
	switch {
	case len(m.Downloads) > 0:
		v.Before = v.History
		v.Skips = v.History.Record(now, m.Downloads, v.Skips)
		v.changed = len(v.Skips) < len(m.Downloads)
	case len(m.Throughputs) > 0:
		v.Skips = v.History.recordThroughputs(now, m.Throughputs, v.Skips)
		v.changed = len(v.Skips) < len(m.Throughputs) ||
			slices.ContainsFunc(m.Throughputs, func(t Throughput) bool { return t.Opening })
	}
}
