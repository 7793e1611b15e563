package playback

import (
	"encoding/json"
	"time"
)

// Group is the part that a client plays in learning. A client is in one at a time.
type Group uint8

// The numbers of the groups are stored.
const (
	Plain   Group = iota // The client's plays are counted, and compared with nothing.
	Holdout              // The client is kept on the default treatment, to measure the gain.
	InTrial              // The client is given a treatment at random.
	Tuned                // The client is given a treatment from its cohort's set.
)

// Served is what a video was given, and on what terms.
type Served struct {
	Cohort
	// Treatment is the Version of the treatment that the viewer drew, whatever their own limits then made of it.
	// So limits cannot give one treatment other viewers than the rest. It is 0 for a list that was served as sent.
	Treatment uint64 `json:"treatment"`
	Group     Group  `json:"group,omitempty"`
	Stage     uint16 `json:"stage,omitempty"` // of the cohort's set, or a trial's number
	Slots     uint8  `json:"slots,omitempty"` // of the treatment in the set, or 0 if it is not being compared

	Decision uint64     `json:"decision,omitempty"` // the answer that listed the video
	Ranking  RankingArm `json:"ranking,omitempty"`
	Round    uint8      `json:"round,omitempty"` // with Split, which run of the ranking experiment
	Split    Split      `json:"split,omitempty"`
	Disputed bool       `json:"disputed,omitempty"` // replicas disagreed on who is in which arm

	ExpectedCluster Cluster `json:"expected_cluster,omitempty"` // of a client that had not been measured
	Heft            Heft    `json:"heft,omitempty"`
}

// Heft says whether a video's bitrate was above the mean of the candidates that it was offered with.
type Heft uint8

// The numbers are stored.
const (
	HeftUnknown Heft = iota
	Light
	Heavy
)

// RankingArm says how the list that had a video was chosen.
type RankingArm uint8

// The numbers of the ranking arms are stored.
const (
	RankingUnknown RankingArm = iota
	RankingPlanned
	RankingControl
	RankingShadow
	RankingCaller
)

// Client is 32 bits of a hash of a client's id. They are independent of the bits that choose its group.
type Client uint32

// Buckets is how many parts clients are hashed into. A bucket stands in for a client
// wherever one must be limited or allowed for, so nothing is kept for each client.
const Buckets = 128

// Bucket gives the client's bucket.
func (c Client) Bucket() uint8 { return uint8(c % Buckets) }

// Outcome says how a play ended.
type Outcome uint8

// The numbers of the outcomes are stored.
const (
	OutcomeUnknown Outcome = iota
	OutcomePlayed
	OutcomeLeftWaiting
	OutcomeError
)

var outcomeNames = []string{"unknown", "played", "left_waiting", "error"}

func (o Outcome) String() string { return outcomeNames[o] }

// ParseOutcome reads an outcome's name in any letter case.
func ParseOutcome(name string) (Outcome, bool) { return parseName[Outcome](outcomeNames, name) }

// Optional is a figure that an app may leave out. The zero value is unknown.
type Optional struct {
	Value float64
	Known bool
}

// MarshalJSON gives the value. Fields of this type are tagged omitzero.
func (o Optional) MarshalJSON() ([]byte, error) { return json.Marshal(o.Value) }

// UnmarshalJSON reads a known value.
func (o *Optional) UnmarshalJSON(text []byte) error {
	o.Known = true
	return json.Unmarshal(text, &o.Value)
}

// Viewing is what the viewer did with a video, as far as the app says.
type Viewing struct {
	WatchMs     Optional `json:"watch_ms,omitzero"`
	StallMs     Optional `json:"stall_ms,omitzero"`
	Bytes       Optional `json:"bytes,omitzero"`
	Outcome     Outcome  `json:"outcome,omitempty"`
	BitrateKbps float32  `json:"bitrate_kbps,omitempty"` // of what was watched, or 0 if unknown
}

// Play is one report of a viewing.
type Play struct {
	Served
	PlayMetrics
	Viewing
	Sequel       bool         `json:"sequel,omitempty"` // a later part, with only what happened since the last
	ExpectedWait ExpectedWait `json:"expected_wait,omitempty"`
	Client       Client       `json:"client"`
	AtMs         int64        `json:"at_ms,omitempty"`    // Unix time of the report, or 0 if unknown
	ListedS      uint32       `json:"listed_s,omitempty"` // Unix time of the list, or 0 if unknown
}

// OnlyPreloaded says whether the play gives nothing but bytes, which is how apps report a video that was never reached.
func (p *Play) OnlyPreloaded() bool {
	return p.Bytes.Known && p.Outcome == OutcomeUnknown && p.PlayMetrics == PlayMetrics{} &&
		p.WatchMs.Value+p.StallMs.Value == 0
}

// Begins says whether the report adds to the number of plays, and not only to their time and data.
func (p *Play) Begins() bool { return !p.Sequel && !p.OnlyPreloaded() }

// Reached says whether a play tells what its viewer did.
func (p *Play) Reached() bool { return p.Viewing != Viewing{} && !p.OnlyPreloaded() }

// Stalled is also true of a play that was left during a stall, which its player may not have counted.
func (p *Play) Stalled() bool {
	return p.Stalls > 0 || p.Outcome == OutcomeLeftWaiting && !p.NeverStarted()
}

// WaitedMs is start-up and stalls together.
func (p *Play) WaitedMs() float64 { return p.StartupMs + p.StallMs.Value }

// NeverStarted says whether the play is known to have shown nothing to a viewer who waited for it.
func (p *Play) NeverStarted() bool {
	if p.WatchMs.Known {
		return p.WatchMs.Value == 0 && (p.StartupMs > 0 || p.Outcome == OutcomeLeftWaiting)
	}
	return p.Outcome == OutcomeLeftWaiting && p.Stalls == 0 && p.StallMs.Value == 0
}

// Flaw names a figure that no real play can have. Capping one would still dilute a ratio, so its play is set aside.
type Flaw string

// These are the flaws.
const (
	FlawWatchTime Flaw = "watch_time"
	FlawWaiting   Flaw = "waiting"
	FlawBytes     Flaw = "bytes"
	FlawBitrate   Flaw = "bitrate"
)

// Flaw gives "" for a play that is possible.
func (p *Play) Flaw() Flaw {
	const (
		headStartMs   = 30 * 60_000 // A simulator may watch this far ahead of the clock.
		mostStartupMs = 60_000
		mostWaitingMs = 5 * 60_000
		mostBytes     = 10e9
		mostKbps      = 200_000
	)
	ageMs := TicketLife.Milliseconds()
	if p.ListedS != 0 {
		ageMs = max(0, p.AtMs-1000*int64(p.ListedS))
	}
	switch {
	case p.WatchMs.Value > float64(ageMs+headStartMs):
		return FlawWatchTime
	case p.StartupMs > mostStartupMs || p.WaitedMs() > mostWaitingMs:
		return FlawWaiting
	case p.Bytes.Value > mostBytes:
		return FlawBytes
	case p.BitrateKbps > mostKbps:
		return FlawBitrate
	}
	return ""
}

// TicketLife is how long after its list a play may be reported.
const TicketLife = 24 * time.Hour

// Claim is a reported play, with what makes it count only once.
type Claim struct {
	Play
	Serial  uint64    // of the play's ticket
	Expires time.Time // when the ticket does
}

// Verdict says what became of a claim.
type Verdict uint8

// A claim gets one of these verdicts.
const (
	Counted Verdict = iota
	Repeated
	NoRoom
	SampledOut // The client is not in the sample that is being kept.
)

// Valid says whether a play could have come from a ticket and a checked report.
func (p *Play) Valid() bool {
	return p.Cluster <= Great && p.Content < Contents && p.Group <= Tuned && p.Slots <= Slots &&
		p.Ranking <= RankingCaller && p.Split <= WholeSplit && p.ExpectedCluster <= Great && p.Heft <= Heavy &&
		p.PlayMetrics.Valid() && p.Viewing.Valid()
}

// Valid says whether the figures are possible.
func (f *PlayMetrics) Valid() bool {
	return f.StartupMs >= 0 && f.Stalls >= 0 && f.LargeSwitches >= 0 && f.DegradedShare >= 0 && f.DegradedShare <= 1
}

// Valid says whether the figures are possible.
func (v *Viewing) Valid() bool {
	return v.WatchMs.Value >= 0 && v.StallMs.Value >= 0 && v.Bytes.Value >= 0 && v.BitrateKbps >= 0 &&
		v.Outcome <= OutcomeError
}
