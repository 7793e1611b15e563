package feed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
	"feedfit/playback"
)

// Report is what a viewer's app measured, and holds the memory that reading it takes.
// The zero value is ready for Authenticate, and each use overwrites the last.
type Report struct {
	Network   bandwidth.Network
	Downloads []bandwidth.Download
	Plays     []Play

	client  bandwidth.ClientKey
	now     time.Time
	tickets ticket.Opener
	visit   bandwidth.Visit
	scratch []byte // for a play's line of the event log
}

// Play is how one video played. The zero value is invalid.
type Play struct {
	Ticket string
	Part   uint16 // 0 and 1 are both the first
	playback.PlayMetrics
	playback.Viewing
}

// PlayReason is a stable code for why a play was not counted.
type PlayReason string

// The reasons. docs/api.md describes each.
const (
	PlayInvalid    PlayReason = "invalid"
	PlayBadTicket  PlayReason = "bad_ticket"
	PlayExpired    PlayReason = "expired"
	PlayRepeat     PlayReason = "repeat"
	PlayStoreFull  PlayReason = "store_full"
	PlaySampledOut PlayReason = "sampled_out"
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
	Hindsight bandwidth.Hindsight
}

// ErrNotStored means that a report should be sent again. What was counted of it will then be a repeat.
var ErrNotStored = errors.New("could not be stored")

// Authenticate begins a report with its own ticket, and gives its client. It fails with
// ticket.ErrInvalid or ticket.ErrExpired, and with ErrNotStored while the keys are not known.
func (s *Service) Authenticate(report *Report, text string) (bandwidth.ClientKey, error) {
	keys := s.Keys()
	if len(keys) == 0 {
		return bandwidth.ClientKey{}, ErrNotStored
	}
	report.now = s.Now()
	report.tickets.Begin(keys, report.now)
	t, err := report.tickets.Open(text)
	report.client = t.Client
	return t.Client, err
}

// Report takes in every usable entry of a report that Authenticate has accepted.
// Its only error is ErrNotStored. The receipt is good until the report is used again.
func (s *Service) Report(report *Report) (receipt Receipt, err error) {
	// Plays go first, since they know a retry for a day. Downloads know one only for seconds.
	receipt.Plays, err = s.addPlays(report)
	if err != nil {
		return Receipt{}, fmt.Errorf("%w: %w", ErrNotStored, err)
	}
	now := report.now
	if len(report.Downloads) > 0 {
		visit, message := &report.visit, bandwidth.Message{Downloads: report.Downloads}
		if err := s.Histories.Append(report.client, now, message, visit); err != nil {
			return Receipt{}, fmt.Errorf("%w: %w", ErrNotStored, err)
		}
		receipt.Downloads, receipt.Hindsight = visit.Skips, s.hindsight(visit, now, report.Downloads)
		s.teach(report.client, visit, "", now)
	}
	return receipt, nil
}

func (s *Service) addPlays(report *Report) (skips []PlaySkip, err error) {
	reasons := make([]PlayReason, len(report.Plays))
	claims := make([]playback.Claim, 0, len(report.Plays))
	for i := range report.Plays {
		claim, reason := report.claim(&report.Plays[i])
		reasons[i] = reason
		if reason == "" {
			if claim.Cluster == playback.UnknownCluster && claim.ExpectedCluster == playback.UnknownCluster {
				claim.ExpectedCluster = s.clusterOfNetwork(report.Network, report.now)
			}
			claims = append(claims, claim)
		}
	}
	var verdicts []playback.Verdict
	if len(claims) > 0 {
		verdicts, err = s.Plays.Add(claims)
		if err != nil {
			return nil, err
		}
	}
	for i, reason := range reasons {
		if reason == "" {
			reason, verdicts = verdictReasons[verdicts[0]], verdicts[1:]
		}
		if reason != "" {
			skips = append(skips, PlaySkip{i, reason})
		} else if s.Events != nil {
			s.logPlay(report, &report.Plays[i])
		}
	}
	return skips, nil
}

// clusterOfNetwork places an unmeasured client whose network only its app knows. Its arm cannot have affected that,
// as it has the report's downloads.
func (s *Service) clusterOfNetwork(network bandwidth.Network, now time.Time) playback.Cluster {
	if network == bandwidth.Unknown {
		return playback.UnknownCluster
	}
	var stranger bandwidth.Visit
	f := s.Model.ForecastFrom(s.prior(&stranger, network), &stranger.History, now, network, bandwidth.NextMinute)
	return playback.ClusterOf(f.SlowKbps, f.RTTMs)
}

var verdictReasons = [...]PlayReason{
	playback.Counted: "", playback.Repeated: PlayRepeat, playback.NoRoom: PlayStoreFull,
	playback.SampledOut: PlaySampledOut,
}

// claim gives a reason only if the play is unusable.
func (r *Report) claim(play *Play) (playback.Claim, PlayReason) {
	if play.Ticket == "" || !play.PlayMetrics.Valid() || !play.Viewing.Valid() {
		return playback.Claim{}, PlayInvalid
	}
	t, err := r.tickets.Open(play.Ticket)
	switch {
	case errors.Is(err, ticket.ErrExpired):
		return playback.Claim{}, PlayExpired
	case err != nil || t.Client != r.client:
		return playback.Claim{}, PlayBadTicket
	}
	counted := playback.Play{
		Served: t.Served, PlayMetrics: play.PlayMetrics, Viewing: play.Viewing, Sequel: play.Part > 1, ExpectedWait: t.Wait,
		Client: LogClient(r.client), AtMs: r.now.UnixMilli(), ListedS: uint32(t.Issued.Unix()),
	}
	serial := t.SerialOf(max(play.Part, 1), counted.OnlyPreloaded())
	return playback.Claim{Play: counted, Serial: serial, Expires: t.Expires()}, ""
}

// LogClient names a client to the learners, by other bits of its key than those that choose its arms.
func LogClient(key bandwidth.ClientKey) playback.Client {
	return playback.Client(binary.BigEndian.Uint32(key[len(key)-4:]))
}
