package feed

import (
	"errors"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
)

// Report is what a viewer's app measured. Nothing in it is kept after the call.
type Report struct {
	Ticket    string
	Downloads []bandwidth.Download
	Plays     []Play
}

// Play is how one video played. The zero value is invalid.
type Play struct {
	Ticket        string
	StartupMs     float64
	Stalls        int64
	LargeSwitches int64
	DegradedShare float64
}

func (p *Play) possible() bool {
	return p.Ticket != "" && p.StartupMs >= 0 && p.Stalls >= 0 && p.LargeSwitches >= 0 &&
		p.DegradedShare >= 0 && p.DegradedShare <= 1
}

// PlayReason is a stable code for why a play was not counted.
type PlayReason string

// The reasons. docs/api.md describes each.
const (
	PlayInvalid   PlayReason = "invalid"
	PlayBadTicket PlayReason = "bad_ticket"
	PlayExpired   PlayReason = "expired"
	PlayRepeat    PlayReason = "repeat"
	PlayStoreFull PlayReason = "store_full"
)

// PlaySkip names a play that was not counted, by its place in the report.
type PlaySkip struct {
	Index  int
	Reason PlayReason
}

// Receipt lists the entries of a report that were not used.
type Receipt struct {
	Downloads []bandwidth.Skip
	Plays     []PlaySkip
}

// Report takes in every usable entry. It fails only on the report's own
// ticket, with ErrBadTicket or ErrExpiredTicket.
func (s *Service) Report(report *Report) (Receipt, error) {
	now := s.Now()
	sender, err := s.Secret.open(report.Ticket, now)
	if err != nil {
		return Receipt{}, err
	}
	var history bandwidth.History
	receipt := Receipt{Downloads: s.Histories.Append(sender.client, now, report.Downloads, &history, nil)}
	for i := range report.Plays {
		if reason := s.count(&report.Plays[i], sender.client, now); reason != "" {
			receipt.Plays = append(receipt.Plays, PlaySkip{i, reason})
		}
	}
	return receipt, nil
}

// count returns "" when it counted the play.
func (s *Service) count(play *Play, sender bandwidth.ClientKey, now time.Time) PlayReason {
	if !play.possible() {
		return PlayInvalid
	}
	t, err := s.Secret.open(play.Ticket, now)
	switch {
	case errors.Is(err, ErrExpiredTicket):
		return PlayExpired
	case err != nil || t.client != sender:
		return PlayBadTicket
	}
	switch err := s.Plays.Count(t.Play, now); {
	case errors.Is(err, playback.ErrRepeat):
		return PlayRepeat
	case err != nil:
		return PlayStoreFull
	}
	return ""
}
