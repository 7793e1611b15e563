package replay

import (
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
)

// Observation is what was known of a link as a round began, and what it then gave.
type Observation struct {
	History bandwidth.History
	Now     time.Time
	Kbps    float64
}

// Observe plays a file's viewers and returns their rounds, less each one's
// first. Lists go by score per byte, so that they do not depend on a forecast.
func (d *Data) Observe(file *TraceFile, o Options) []Observation {
	var observations []Observation
	choose := greedy(scorePerByte)
	for number := range o.viewers() {
		var history bandwidth.History
		for i, r := range d.drawViewer(file, number, &o).rounds {
			if i > 0 {
				observations = append(observations, Observation{history, r.start, r.link.meanKbps()})
			}
			_, downloads := r.fetch(choose(&r), 0)
			history.Record(r.start.Add(deadlineMs*time.Millisecond), downloads, nil)
		}
	}
	return observations
}

func scorePerByte(c feed.Candidate) float64 { return c.Score / float64(c.Bytes) }
