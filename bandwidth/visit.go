package bandwidth

import (
	"slices"
	"time"
)

// Message is what one request says of its client's link.
type Message struct {
	Downloads []Download
}

func (m Message) clone() Message {
	m.Downloads = slices.Clone(m.Downloads)
	return m
}

// Visit is a client's history, as one message found and left it.
type Visit struct {
	History History
	Before  History // set only if the message had downloads
	Skips   []Skip  // the downloads that were not used

	changed bool
}

// Record adds a message to v.History.
func (v *Visit) Record(now time.Time, m Message) {
	v.Skips, v.changed = v.Skips[:0], false
	if len(m.Downloads) > 0 {
		v.Before = v.History
		v.Skips = v.History.Record(now, m.Downloads, v.Skips)
		v.changed = len(v.Skips) < len(m.Downloads)
	}
}
