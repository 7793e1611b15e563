package feed

import (
	"time"

	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// stamp gives each video a ticket that says what it was served.
func (s *Service) stamp(req *Request, a *Answer, keys ticket.Keyring, now time.Time) {
	a.issuer.Begin(keys, ticket.List{Client: a.client, Issued: now}, s.Random)
	a.tickets = a.tickets[:0]
	for i := range a.treatments.served {
		served := &a.treatments.served[i]
		served.Decision, served.Ranking, served.PlaybackArm = a.Decision, a.Arms.Ranking, a.Arms.Playback
		served.Round, served.Split = a.treatments.policy.Round, s.Rollout.Control
	}
	for i := range a.Videos {
		assignment := a.treatments.served[contentOf(&a.Slots[i])]
		assignment.Propensity = float32(a.Videos[i].Propensity)
		video := ticket.Video{Place: uint8(i)}
		if req.Mode == rerank.Stream {
			video.Wait = playback.ExpectedWaitOf(a.Slots[i].WaitMs)
		}
		start := len(a.tickets)
		a.tickets = a.issuer.Append(a.tickets, &assignment, video)
		a.Videos[i].Ticket = a.tickets[start:] // If the buffer grows, earlier tickets stay whole in the old one.
	}
}
