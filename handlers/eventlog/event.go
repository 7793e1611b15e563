package eventlog

import (
	"math"
	"reflect"
	"slices"

	"feedfit/bandwidth"
	"feedfit/rerank"
)

// These are the values of Header.Type.
const (
	DecisionType = "decision"
	PlayType     = "play"
)

var eventTypes = []reflect.Type{reflect.TypeFor[Decision](), reflect.TypeFor[Play]()}

// Header starts every line. docs/files.md describes each field of a line.
type Header struct {
	Type       string `json:"type"`
	TimeMs     int64  `json:"time_ms"`
	DecisionID string `json:"decision_id,omitempty"`
	Client     string `json:"client,omitempty"` // a pseudonym
	Arm        Arms   `json:"arm"`
	Device     string `json:"device"`
	Cluster    string `json:"network_cluster"`
}

// Arms are a client's places in the two experiments.
type Arms struct {
	Ranking  string `json:"ranking"`
	Playback string `json:"playback,omitempty"`
}

// Decision is one answer of /rerank.
type Decision struct {
	Header
	PolicyVersion string           `json:"policy_version"`
	Region        string           `json:"region,omitempty"`
	Source        bandwidth.Source `json:"source"`
	Degraded      bool             `json:"degraded,omitempty"`

	Request Request `json:"request"` // all that the planner was given

	Videos []Video `json:"videos"`
	Shadow []Slot  `json:"shadow,omitempty"` // the plan that was not served

	ExpectedScore    float64 `json:"expected_score"`
	TopExpectedScore float64 `json:"top_expected_score"`
}

// Slot is a place in a list.
type Slot struct {
	ID        string  `json:"id"`
	SizeBytes float64 `json:"size_bytes"` // of the chosen rendition
	Ladder    []Rung  `json:"ladder,omitempty"`
	PreloadMs int64   `json:"preload_ms"`
	BufferMs  int64   `json:"buffer_ms,omitempty"`
	WaitMs    int64   `json:"wait_ms"`
	POnTime   float64 `json:"p_on_time"`
}

// Rung is a rendition in a ladder.
type Rung struct {
	Kbps    float64 `json:"bitrate_kbps"`
	MinKbps float64 `json:"min_kbps"`
}

// SlotOf converts a planner's slot, and rounds its figures as an answer of /rerank does.
func SlotOf(s *rerank.Slot) Slot {
	whole := func(ms float64) int64 { return int64(math.Round(ms)) }
	slot := Slot{
		ID: s.Video.ID, SizeBytes: s.Video.Renditions[s.Rendition].Bytes, PreloadMs: whole(s.PreloadMs),
		BufferMs: whole(s.BufferMs), WaitMs: whole(s.WaitMs), POnTime: math.Round(1000*s.POnTime) / 1000,
		Ladder: slices.Grow([]Rung(nil), len(s.Ladder)),
	}
	for _, rung := range s.Ladder {
		slot.Ladder = append(slot.Ladder, Rung{s.Video.Renditions[rung.Rendition].Kbps, rung.MinKbps})
	}
	return slot
}

// Video is a place in the list that was served.
type Video struct {
	Slot
	Treatment  string  `json:"treatment"`
	Propensity float64 `json:"propensity"`
}

// Play is a play that /report accepted.
type Play struct {
	Header
	Place      int     `json:"place"`
	Content    string  `json:"content"`
	Treatment  string  `json:"treatment"`
	Altered    bool    `json:"altered"`
	Propensity float32 `json:"propensity"`

	StartupMs     float64 `json:"startup_ms"`
	Stalls        int64   `json:"stalls"`
	LargeSwitches int64   `json:"large_switches"`
	DegradedShare float64 `json:"degraded_share"`

	WatchMs *float64 `json:"watch_ms"`
	StallMs *float64 `json:"stall_ms"`
	Bytes   *float64 `json:"bytes"`
	Outcome string   `json:"outcome"`

	Part        int     `json:"part"`
	BitrateKbps float32 `json:"bitrate_kbps,omitempty"`
}
