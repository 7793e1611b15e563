package feed

import (
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// stamp gives each video a ticket that says what it was served.
func (s *Service) stamp(req *Request, a *Answer, keys ticket.Keyring, now time.Time) {
	a.issuer.Begin(keys, ticket.List{Client: a.client, Issued: now}, s.Random)
	a.tickets = a.tickets[:0]
	policy, expected := a.treatments.policy, expectedCluster(req, a)
	for i := range a.treatments.served {
		served := &a.treatments.served[i]
		served.Decision, served.Ranking, served.PlaybackArm = a.Decision, a.Arms.Ranking, a.Arms.Playback
		served.Round, served.Split, served.Disputed = policy.Round, s.Rollout.Control, policy.Disputed
		served.ExpectedCluster = expected
	}
	var heavyFrom float64
	if s.Rollout.Control > 0 { // Two hefts take two encryptions, so only an experiment pays for them.
		heavyFrom = 1.001 * meanWeight(req) // Rounding must not part equal videos.
	}
	for i := range a.Videos {
		slot := &a.Slots[i]
		assignment := a.treatments.served[contentOf(slot)]
		assignment.Propensity = float32(a.Videos[i].Propensity)
		if heavyFrom > 0 {
			assignment.Heft = playback.Light
			if weightOf(&req.Videos[slot.Index], req.Mode) > heavyFrom {
				assignment.Heft = playback.Heavy
			}
		}
		video := ticket.Video{Place: uint8(i)}
		if req.Mode == rerank.Stream && a.Strategy != rerank.AsSent {
			video.Wait = playback.ExpectedWaitOf(slot.WaitMs)
		}
		start := len(a.tickets)
		a.tickets = a.issuer.Append(a.tickets, &assignment, video)
		a.Videos[i].Ticket = a.tickets[start:] // If the buffer grows, earlier tickets stay whole in the old one.
	}
}

// expectedCluster places a client that has not been measured by its prior, which its arm cannot have affected.
func expectedCluster(req *Request, a *Answer) playback.Cluster {
	if a.Cluster != playback.UnknownCluster || req.Network == bandwidth.Unknown && req.Region == "" {
		return playback.UnknownCluster
	}
	return playback.ClusterOf(a.Forecast.SlowKbps, a.Forecast.RTTMs)
}

// weightOf is a clip's highest bitrate, or in batch mode its largest size. Other kinds have none.
func weightOf(v *rerank.Video, mode rerank.Mode) (weight float64) {
	if v.Kind != rerank.Clip || mode == rerank.Stream && v.DurationMs == 0 {
		return 0
	}
	for i := range v.Renditions {
		weight = max(weight, v.Renditions[i].Bytes)
	}
	if mode == rerank.Stream {
		return weight / v.DurationMs
	}
	return weight
}

func meanWeight(req *Request) float64 {
	var sum, clips float64
	for i := range req.Videos {
		if weight := weightOf(&req.Videos[i], req.Mode); weight > 0 {
			sum, clips = sum+weight, clips+1
		}
	}
	return sum / max(1, clips)
}
