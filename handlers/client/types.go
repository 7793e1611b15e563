package client

import "encoding/json"

// Request is the body of /rerank, which docs/api.md describes. A zero value is left out, and so gets its default.
// A size has no default, so a forgotten one gives a BadRequest fallback that names it.
type Request struct {
	Candidates []Candidate `json:"candidates"`
	Count      int         `json:"count,omitempty"`
	// Mode defaults to "stream" if candidates have a DurationMs, and otherwise to "batch".
	Mode         string     `json:"mode,omitempty"`
	Queued       []Queued   `json:"queued,omitempty"`
	DeadlineMs   float64    `json:"deadline_ms,omitempty"`
	ClientID     string     `json:"client_id,omitempty"`
	Device       string     `json:"device,omitempty"`
	Network      string     `json:"network,omitempty"`
	Region       string     `json:"region,omitempty"`
	Downloads    []Download `json:"downloads,omitempty"`
	Kbps         float64    `json:"bandwidth_kbps,omitempty"`
	RTTMs        *float64   `json:"rtt_ms,omitempty"`
	Strategy     string     `json:"strategy,omitempty"`
	Explain      bool       `json:"explain,omitempty"`
	MaxPerGroup  int        `json:"max_per_group,omitempty"`
	PendingBytes int64      `json:"pending_bytes,omitempty"`
	MinGroupGap  int        `json:"min_group_gap,omitempty"`
	Keep         string     `json:"keep,omitempty"` // "order" or "list"
	Player       *Player    `json:"player,omitempty"`
	Costs        Costs      `json:"costs,omitzero"`
	MaxPreloadMs *float64   `json:"max_preload_ms,omitempty"`
	MinKbps      float64    `json:"min_bitrate_kbps,omitempty"`

	MaxKbps float64 `json:"max_bitrate_kbps,omitempty"` // this viewer's own cap
	// AllowedTreatments are the ids that the app can apply. Nil allows all, and an empty list only the default.
	AllowedTreatments []string `json:"allowed_treatments,omitzero"`

	// These are sent as headers, if they are set.
	RequestID   string `json:"-"`
	TraceParent string `json:"-"`
}

// Player is how the app fetches. With one, the plan also gives each video a buffer, and a ladder if it picks.
type Player struct {
	SegmentMs    float64 `json:"segment_ms,omitempty"`
	PreloadCount *int    `json:"preload_count,omitempty"`
	Picks        string  `json:"picks,omitempty"` // "never", "at_start" or "each_segment"
}

// Costs are prices in the unit of the scores.
type Costs struct {
	WaitSecond *float64 `json:"wait_second,omitempty"`
	Megabyte   *float64 `json:"megabyte,omitempty"`
}

// Candidate is a video on offer. It has a size, or renditions.
type Candidate struct {
	ID          string      `json:"id"`
	Score       float64     `json:"score"`
	SizeBytes   int64       `json:"size_bytes,omitempty"`
	CachedBytes int64       `json:"cached_bytes,omitempty"`
	DurationMs  float64     `json:"duration_ms,omitempty"`
	WatchMs     float64     `json:"watch_ms,omitempty"`
	Content     string      `json:"content,omitempty"`
	Renditions  []Rendition `json:"renditions,omitempty"`
	Group       string      `json:"group,omitempty"`
	Pin         *int        `json:"pin,omitempty"`
	Kind        string      `json:"kind,omitempty"`         // "video", "image", "live" or "external"
	Kbps        float64     `json:"bitrate_kbps,omitempty"` // of a live stream with no renditions
	StartBytes  int64       `json:"start_bytes,omitempty"`
	Retention   []float64   `json:"retention,omitempty"`
}

// Queued is a video that the viewer will see before the list.
type Queued struct {
	DurationMs  float64 `json:"duration_ms,omitempty"`
	WatchMs     float64 `json:"watch_ms,omitempty"`
	SizeBytes   int64   `json:"size_bytes,omitempty"`
	CachedBytes int64   `json:"cached_bytes,omitempty"`
	PositionMs  float64 `json:"position_ms,omitempty"`
	Group       string  `json:"group,omitempty"`
	Kind        string  `json:"kind,omitempty"`
}

// Rendition is one encoding of a video.
type Rendition struct {
	ID          string   `json:"id"`
	SizeBytes   int64    `json:"size_bytes,omitempty"`
	Kbps        float64  `json:"bitrate_kbps"`
	Score       *float64 `json:"score,omitempty"`
	CachedBytes int64    `json:"cached_bytes,omitempty"`
	StartBytes  int64    `json:"start_bytes,omitempty"`
}

// Download is a measurement that the caller forwards.
type Download struct {
	Bytes      int64    `json:"bytes"`
	DurationMs float64  `json:"duration_ms"`
	TTFBMs     *float64 `json:"ttfb_ms,omitempty"`
	AgeMs      *float64 `json:"age_ms,omitempty"`
	Cached     bool     `json:"cached,omitempty"`
	Network    string   `json:"network,omitempty"`
}

// List is what to serve. After a fallback, its videos have only ID, Index, Kind and Rendition, and in stream mode a
// preload of 3 s. If the request had a Player, they have neither of the last two, and the Strategy is "as_sent".
type List struct {
	Videos     []Video                    `json:"videos"`
	Mode       string                     `json:"mode,omitempty"`
	Strategy   string                     `json:"strategy,omitempty"`   // "as_sent": the app uses its own settings
	Treatments map[string]json.RawMessage `json:"treatments,omitempty"` // to be passed on to the app unchanged
	Bandwidth  Bandwidth                  `json:"bandwidth,omitzero"`
	DecisionID string                     `json:"decision_id,omitempty"`
	Arm        Arm                        `json:"arm,omitzero"`
	Degraded   bool                       `json:"degraded,omitempty"`
	Shortened  string                     `json:"shortened,omitempty"`
	Unmet      []Unmet                    `json:"unmet,omitempty"`
	Warnings   []Warning                  `json:"warnings,omitempty"`
	Explain    json.RawMessage            `json:"explain,omitempty"`

	// Fallback is nil when the list is feedfit's.
	Fallback *Fallback `json:"-"`
}

// Video is a listed candidate. Stream mode sets its preload and wait, and batch mode its other times.
type Video struct {
	ID           string  `json:"id"`
	Index        int     `json:"index"`          // in Request.Candidates
	Kind         string  `json:"kind,omitempty"` // "" for a video
	Rendition    string  `json:"rendition,omitempty"`
	Ladder       []Rung  `json:"ladder,omitempty"`
	BufferMs     int64   `json:"buffer_ms,omitempty"`
	PreloadMs    int64   `json:"preload_ms,omitempty"`
	PreloadBytes int64   `json:"preload_bytes,omitempty"`
	WaitMs       int64   `json:"wait_ms,omitempty"`
	TransmitMs   int64   `json:"transmit_ms"`
	ReadyMs      int64   `json:"ready_ms"`
	Fits         bool    `json:"fits"`
	POnTime      float64 `json:"p_on_time"`
	Treatment    string  `json:"treatment,omitempty"`
	Propensity   float64 `json:"propensity,omitempty"`
	Ticket       string  `json:"ticket,omitempty"`
}

// Rung is a rendition that the player takes once its measured rate reaches MinKbps.
type Rung struct {
	ID      string  `json:"id"`
	MinKbps float64 `json:"min_kbps"`
}

// Warning names a figure of the request that cannot be true.
type Warning struct {
	Field  string `json:"field"`
	Detail string `json:"detail"`
}

// Arm is a viewer's places in the experiments, for your own logs. It is empty without a client id.
type Arm struct {
	Ranking  string `json:"ranking"`  // "planned", "control", "shadow" or "caller"
	Playback string `json:"playback"` // "tuned", "holdout" or "trial"
}

// Unmet is a rule that does not hold for a pinned candidate: "pin", "max_per_group" or "min_group_gap".
type Unmet struct {
	ID    string `json:"id"`
	Index int    `json:"index"`
	Rule  string `json:"rule"`
}

// Bandwidth is the forecast.
type Bandwidth struct {
	Kbps     float64 `json:"kbps"`
	LowKbps  float64 `json:"low_kbps"`
	HighKbps float64 `json:"high_kbps"`
	RTTMs    float64 `json:"rtt_ms"`
	Source   string  `json:"source"`
}

// Fallback says why a list is the caller's own.
type Fallback struct {
	Reason Reason
	Err    error
}

func (f *Fallback) Error() string { return string(f.Reason) + ": " + f.Err.Error() }

func (f *Fallback) Unwrap() error { return f.Err }

// Reason is one of a few codes, fit for a metric's label.
type Reason string

// These are the reasons for a fallback.
const (
	Timeout      Reason = "timeout"
	Canceled     Reason = "canceled"
	Unreachable  Reason = "unreachable"
	Overloaded   Reason = "overloaded" // The service answered 429 or 503.
	Unauthorized Reason = "unauthorized"
	BadRequest   Reason = "bad_request" // Fallback.Err names the field.
	ServerError  Reason = "server_error"
	BadAnswer    Reason = "bad_answer"
)
