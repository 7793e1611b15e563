package feed

import (
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/eventlog"
	"feedfit/handlers/ticket"
	"feedfit/playback"
)

// decisionEvent is the memory that logging a decision reuses.
type decisionEvent struct {
	eventlog.Decision
	scratch []byte
}

// admit says whether to log an event of a client, and gives its pseudonym. A viewer with none is drawn at random.
func (s *Service) admit(client *bandwidth.ClientKey, listed time.Time) (pseudonym string, admitted bool) {
	keys := s.Keys()
	if client == nil || len(keys) == 0 {
		return "", s.Events.Admits(fractionOf(s.Random()))
	}
	number := keys.Pseudonym(*client, listed)
	if !s.Events.Admits(fractionOf(number)) {
		return "", false
	}
	return hexOf(number), true
}

func fractionOf(bits uint64) float64 { return float64(bits>>11) / (1 << 53) }

func hexOf(number uint64) string {
	var room [16]byte
	return string(AppendDecisionID(room[:0], number))
}

// LogDecision adds an answer that Rerank has just given to the event log, if there is one.
func (s *Service) LogDecision(a *Answer) {
	if s.Events == nil {
		return
	}
	now := s.Now()
	pseudonym, admitted := s.admit(a.treatments.client, now)
	if !admitted {
		return
	}
	d := &a.event.Decision
	d.Header = eventlog.Header{
		Type: eventlog.DecisionType, TimeMs: now.UnixMilli(), Client: pseudonym,
		Arm: eventlog.Arms{Ranking: a.Arms.Ranking.String()}, Device: a.Device, Cluster: a.Cluster.String(),
	}
	if a.Decision != 0 {
		d.DecisionID, d.Arm.Playback = hexOf(a.Decision), a.Arms.Playback.String()
	}
	d.PolicyVersion, d.Source, d.Degraded = hexOf(a.treatments.policy.Version), a.Forecast.Source, a.Degraded
	d.Region = a.region
	d.ExpectedScore, d.TopExpectedScore = a.Worth.Expected, a.TopWorth.Expected
	d.Request.Set(&a.task)
	d.Videos, d.Shadow = d.Videos[:0], d.Shadow[:0]
	for i, v := range a.Videos {
		slot := eventlog.SlotOf(&a.Slots[i])
		d.Videos = append(d.Videos, eventlog.Video{Slot: slot, Treatment: v.Treatment.ID, Propensity: v.Propensity})
	}
	if a.Shadow != nil {
		for i := range a.Shadow.Slots {
			d.Shadow = append(d.Shadow, eventlog.SlotOf(&a.Shadow.Slots[i]))
		}
	}
	eventlog.Add(s.Events, d, &a.event.scratch)
}

// logPlay takes a play that has been counted.
func (s *Service) logPlay(report *Report, play *Play) {
	t, err := report.tickets.Open(play.Ticket)
	if err != nil {
		return // It opened a moment ago.
	}
	pseudonym, admitted := s.admit(&t.Client, t.Issued)
	if !admitted {
		return
	}
	eventlog.Add(s.Events, &eventlog.Play{
		Header: eventlog.Header{
			Type: eventlog.PlayType, TimeMs: report.now.UnixMilli(), DecisionID: hexOf(t.Decision), Client: pseudonym,
			Arm:    eventlog.Arms{Ranking: t.Ranking.String(), Playback: t.PlaybackArm.String()},
			Device: t.Device, Cluster: t.Cluster.String(),
		},
		Place: int(t.Place), Content: t.Content.String(), Treatment: s.treatmentID(&t), Altered: t.Altered,
		Propensity: t.Propensity, StartupMs: play.StartupMs, Stalls: play.Stalls, LargeSwitches: play.LargeSwitches,
		DegradedShare: play.DegradedShare, WatchMs: valueOf(&play.WatchMs), StallMs: valueOf(&play.StallMs),
		Bytes: valueOf(&play.Bytes), Outcome: play.Outcome.String(), Part: max(1, int(play.Part)),
		BitrateKbps: play.BitrateKbps,
	}, &report.scratch)
}

// treatmentID names the treatment that was served, or is "" if that has left the catalogue.
func (s *Service) treatmentID(t *ticket.Ticket) string {
	policy := s.Policy()
	if t.Replaced {
		return policy.Default.ID
	}
	if policy.Catalogue != nil {
		if place, known := policy.Catalogue.FindVersion(t.Treatment); known {
			return policy.Catalogue.Treatments[place].ID
		}
	}
	return ""
}

func valueOf(o *playback.Optional) *float64 {
	if !o.Known {
		return nil
	}
	return &o.Value
}
