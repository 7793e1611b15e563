package playback

import "time"

// Reason names a guardrail.
type Reason string

// There is one reason for each guardrail.
const (
	ReasonErrors       Reason = "errors"
	ReasonFailedStarts Reason = "failed_starts"
	ReasonSlowStarts   Reason = "slow_starts"
	ReasonWatchTime    Reason = "watch_time"
	ReasonData         Reason = "data"
	ReasonDegraded     Reason = "degraded"
)

// Reasons lists every reason.
func Reasons() []Reason {
	return []Reason{ReasonErrors, ReasonFailedStarts, ReasonSlowStarts, ReasonWatchTime, ReasonData, ReasonDegraded}
}

// Reference says what a treatment was compared with.
type Reference string

// A treatment is compared with the default, or with all the other treatments together.
const (
	AgainstDefault Reference = "default"
	AgainstOthers  Reference = "others"
)

// Finding is one comparison of a treatment with its reference. docs/api.md describes its JSON, which is stored.
type Finding struct {
	Reason         Reason    `json:"reason"`
	Against        Reference `json:"against"`
	Value          float64   `json:"value"`
	Reference      float64   `json:"reference"`
	Limit          float64   `json:"limit"`
	StandardError  float64   `json:"standard_error"`
	Plays          int32     `json:"plays"`
	ReferencePlays int32     `json:"reference_plays"`
}

// Stop is a guardrail's ruling on one treatment in one cohort.
type Stop struct {
	Treatment uint64 `json:"treatment"`
	Ruling
}

// Ruling is what a stop says, and on what evidence.
type Ruling struct {
	Finding
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until"`
	From      *Cohort   `json:"from,omitempty"`      // the cohort that has the evidence, if it is another
	Probation bool      `json:"probation,omitempty"` // Until has passed, and the treatment is being tried again
}

// StopOf gives a treatment's stop, or nil.
func StopOf(stops []Stop, treatment uint64) *Stop {
	for i := range stops {
		if stops[i].Treatment == treatment {
			return &stops[i]
		}
	}
	return nil
}
