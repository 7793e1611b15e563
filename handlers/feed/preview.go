package feed

import (
	"time"

	"feedfit/bandwidth"
	"feedfit/bandwidth/regions"
	"feedfit/handlers/ticket"
)

// Preview gives a service whose Rerank answers a client as this one's would, but records no downloads and
// issues no tickets. It is not for Report.
func (s *Service) Preview() *Service {
	preview := *s
	preview.Histories, preview.Plays, preview.Events = readOnly{s.Histories}, nil, nil
	preview.Keys = func() ticket.Keyring { return nil }
	if s.Regions != nil {
		preview.Regions = untaught{s.Regions}
	}
	return &preview
}

type untaught struct{ Regions }

// Observe does nothing.
func (untaught) Observe(regions.Observation, time.Time) {}

type readOnly struct{ Histories }

// RecordAndLoad adds the message to the visit's copy of the history, and not to the stored one.
func (r readOnly) RecordAndLoad(
	key bandwidth.ClientKey, now time.Time, m bandwidth.Message, v *bandwidth.Visit,
) bool {
	degraded := r.Histories.RecordAndLoad(key, now, bandwidth.Message{}, v)
	v.Record(now, m)
	return degraded
}
