package eventlog

import (
	"fmt"
	"slices"
	"strconv"

	"feedfit/rerank"
)

// Request is a rerank.Request, under the names that the API uses.
type Request struct {
	Mode        rerank.Mode     `json:"mode"`
	Strategy    rerank.Strategy `json:"strategy"`
	Count       int             `json:"count"`
	Keep        rerank.Keep     `json:"keep,omitempty"`
	MaxPerGroup int             `json:"max_per_group,omitempty"`
	MinGroupGap int             `json:"min_group_gap,omitempty"`
	MinKbps     float64         `json:"min_bitrate_kbps,omitempty"`
	Bounds      []rerank.Bounds `json:"bounds,omitempty"`
	Bandwidth   Bandwidth       `json:"bandwidth"`

	DeadlineMs   float64 `json:"deadline_ms,omitempty"`
	PendingBytes float64 `json:"pending_bytes,omitempty"`

	Player       rerank.Player `json:"player,omitzero"`
	MaxPreloadMs *float64      `json:"max_preload_ms,omitempty"`
	Costs        Costs         `json:"costs,omitzero"`
	PatienceMs   float64       `json:"patience_ms"`
	LeaveShare   float64       `json:"leave_share"`
	Queued       []Queued      `json:"queued,omitempty"`

	Candidates []Candidate `json:"candidates"`

	renditions []Rendition      // the backing array of every candidate's Renditions
	groups     map[string]int32 // empty between requests
}

// Bandwidth is the forecast, and the simpler measures that the baseline strategies go by.
type Bandwidth struct {
	Kbps          float64 `json:"kbps"`
	RTTMs         float64 `json:"rtt_ms"`
	Spread        float64 `json:"spread"`
	Upside        float64 `json:"upside"`
	LevelShare    float64 `json:"level_share,omitempty"`
	Outage        float64 `json:"outage,omitempty"`
	Unmeasured    bool    `json:"unmeasured,omitempty"`
	MeterKbps     float64 `json:"meter_kbps"`
	LastRoundKbps float64 `json:"last_round_kbps,omitempty"`
	HasLastRound  bool    `json:"has_last_round,omitempty"`
}

// Costs are the caller's prices.
type Costs struct {
	WaitSecond *float64 `json:"wait_second,omitempty"`
	Megabyte   *float64 `json:"megabyte,omitempty"`
}

// Queued is a video that comes before the list.
type Queued struct {
	Kind        string  `json:"kind,omitempty"`
	DurationMs  float64 `json:"duration_ms"`
	WatchMs     float64 `json:"watch_ms"`
	SizeBytes   float64 `json:"size_bytes"`
	CachedBytes float64 `json:"cached_bytes,omitempty"`
	PositionMs  float64 `json:"position_ms,omitempty"`
	Group       int32   `json:"group,omitempty"`
}

// Candidate is a video that the planner could choose.
type Candidate struct {
	ID         string      `json:"id"`
	Kind       string      `json:"kind,omitempty"`
	DurationMs float64     `json:"duration_ms,omitempty"`
	WatchMs    float64     `json:"watch_ms,omitempty"`
	Retention  []float64   `json:"retention,omitempty"`
	Group      int32       `json:"group,omitempty"`
	Pin        *int32      `json:"pin,omitempty"`
	Bounds     uint8       `json:"bounds,omitempty"` // an index of Request.Bounds
	Renditions []Rendition `json:"renditions"`
}

// Rendition is one encoding of a candidate.
type Rendition struct {
	Score       float64 `json:"score"`
	Bytes       float64 `json:"size_bytes"`
	CachedBytes float64 `json:"cached_bytes,omitempty"`
	Kbps        float64 `json:"bitrate_kbps,omitempty"`
	StartBytes  float64 `json:"start_bytes,omitempty"`
}

// Set makes r a planner's request, into which it then points. Groups get numbers in place of their names.
func (r *Request) Set(req *rerank.Request) {
	link := &req.Link
	*r = Request{
		Mode: req.Mode, Strategy: req.Strategy, Count: req.Count, Keep: req.Keep,
		MaxPerGroup: req.MaxPerGroup, MinGroupGap: req.MinGroupGap, MinKbps: req.MinKbps, Bounds: req.Bounds,
		Bandwidth: Bandwidth{
			link.Kbps, link.RTTMs, link.Spread, link.Upside, link.LevelShare, link.Outage, req.Unmeasured,
			req.MeterKbps, req.LastRound.Kbps, req.LastRound.Measured,
		},
		DeadlineMs: req.DeadlineMs, PendingBytes: req.PendingBytes,
		Player: req.Player, MaxPreloadMs: pointerTo(&req.MaxPreloadMs),
		Costs:      Costs{pointerTo(&req.Costs.WaitSecond), pointerTo(&req.Costs.Megabyte)},
		PatienceMs: req.Patience.MeanMs, LeaveShare: req.Patience.LeaveShare,
		Queued: r.Queued[:0], Candidates: r.Candidates[:0], renditions: r.renditions[:0], groups: r.groups,
	}
	for i := range req.Videos {
		v, from := &req.Videos[i], len(r.renditions)
		for _, rendition := range v.Renditions {
			r.renditions = append(r.renditions, Rendition(rendition))
		}
		c := Candidate{
			ID: v.ID, Kind: nameOf(v.Kind), DurationMs: v.DurationMs, WatchMs: v.WatchMs, Retention: v.Retention,
			Group: r.numberOf(v.Group), Bounds: v.Treatment, Renditions: r.renditions[from:],
		}
		if v.Pinned {
			c.Pin = &v.Pin
		}
		r.Candidates = append(r.Candidates, c)
	}
	for _, q := range req.Queued {
		r.Queued = append(r.Queued,
			Queued{nameOf(q.Kind), q.DurationMs, q.WatchMs, q.Bytes, q.CachedBytes, q.PositionMs, r.numberOf(q.Group)})
	}
	clear(r.groups)
}

func (r *Request) numberOf(group string) int32 {
	if group == "" {
		return 0
	}
	if r.groups == nil {
		r.groups = map[string]int32{}
	}
	if r.groups[group] == 0 {
		r.groups[group] = int32(len(r.groups) + 1)
	}
	return r.groups[group]
}

// ForPlanner is the reverse of Set. The planner checks what it gives.
func (r *Request) ForPlanner() (rerank.Request, error) {
	b := &r.Bandwidth
	req := rerank.Request{
		Mode: r.Mode, Strategy: r.Strategy, Count: r.Count, Keep: r.Keep,
		MaxPerGroup: r.MaxPerGroup, MinGroupGap: r.MinGroupGap, MinKbps: r.MinKbps, Bounds: r.Bounds,
		Link: rerank.Link{
			Kbps: b.Kbps, RTTMs: b.RTTMs, Spread: b.Spread, Upside: b.Upside, LevelShare: b.LevelShare, Outage: b.Outage,
		},
		MeterKbps: b.MeterKbps, Unmeasured: b.Unmeasured,
		LastRound:  rerank.LastRound{Kbps: b.LastRoundKbps, Measured: b.HasLastRound},
		DeadlineMs: r.DeadlineMs, PendingBytes: r.PendingBytes,
		Player: r.Player, MaxPreloadMs: optionalOf(r.MaxPreloadMs),
		Costs:    rerank.Costs{WaitSecond: optionalOf(r.Costs.WaitSecond), Megabyte: optionalOf(r.Costs.Megabyte)},
		Patience: rerank.Patience{MeanMs: r.PatienceMs, LeaveShare: r.LeaveShare},
	}
	var err error
	kindOf := func(name string) rerank.Kind {
		kind := slices.Index(rerank.KindNames[:], name)
		if kind < 0 && name != "" {
			err = fmt.Errorf("kind: there is none named %.60q", name)
		}
		return rerank.Kind(max(0, kind))
	}
	for _, q := range r.Queued {
		req.Queued = append(req.Queued, rerank.Queued{
			Length: rerank.Length{DurationMs: q.DurationMs, WatchMs: q.WatchMs}, Kind: kindOf(q.Kind),
			Bytes: q.SizeBytes, CachedBytes: q.CachedBytes, PositionMs: q.PositionMs, Group: groupOf(q.Group),
		})
	}
	for _, c := range r.Candidates {
		v := rerank.Video{
			ID: c.ID, Length: rerank.Length{DurationMs: c.DurationMs, WatchMs: c.WatchMs}, Retention: c.Retention,
			Group: groupOf(c.Group), Kind: kindOf(c.Kind), Treatment: c.Bounds,
		}
		if c.Pin != nil {
			v.Pin, v.Pinned = *c.Pin, true
		}
		for _, rendition := range c.Renditions {
			v.Renditions = append(v.Renditions, rerank.Rendition(rendition))
		}
		req.Videos = append(req.Videos, v)
	}
	return req, err
}

func pointerTo(o *rerank.Optional) *float64 {
	if !o.Set {
		return nil
	}
	return &o.Value
}

func optionalOf(n *float64) rerank.Optional {
	if n == nil {
		return rerank.Optional{}
	}
	return rerank.Optional{Value: *n, Set: true}
}

// nameOf is "" for the default kind.
func nameOf(kind rerank.Kind) string {
	if kind == rerank.Clip {
		return ""
	}
	return kind.String()
}

func groupOf(number int32) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(int(number))
}
