package handlers

import (
	"math"
	"slices"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/rerank"
)

type rerankAnswer struct {
	Videos      []video         `json:"videos"`
	Treatments  value           `json:"treatments"`
	Bandwidth   link            `json:"bandwidth"`
	Cohort      cohort          `json:"cohort"`
	Mode        rerank.Mode     `json:"mode"`
	Strategy    rerank.Strategy `json:"strategy"`
	DecisionID  string          `json:"decision_id,omitempty"`
	Arm         *arms           `json:"arm,omitempty"`
	Approximate bool            `json:"approximate,omitempty"`
	Degraded    bool            `json:"degraded,omitempty"`
	Shortened   rerank.Rule     `json:"shortened,omitempty"`
	Unmet       []unmet         `json:"unmet,omitempty"`
	Warnings    []warning       `json:"warnings,omitempty"`
	Skipped     []skipped       `json:"skipped,omitempty"`
	Explain     *explanation    `json:"explain,omitempty"`

	// The fields above point into these.
	figures  []figures
	rungs    []rung
	decision [16]byte
	arms     arms
}

type arms struct {
	Ranking  string `json:"ranking"`
	Playback string `json:"playback"`
}

// video has pointers for the fields that only one mode gives, since 0 and false are answers too.
type video struct {
	ID           value   `json:"id"`
	Index        int     `json:"index"`
	Kind         string  `json:"kind,omitempty"`
	Rendition    value   `json:"rendition,omitempty"`
	Ladder       []rung  `json:"ladder,omitempty"`
	TransmitMs   *int64  `json:"transmit_ms,omitempty"`
	ReadyMs      *int64  `json:"ready_ms,omitempty"`
	Fits         *bool   `json:"fits,omitempty"`
	PreloadMs    *int64  `json:"preload_ms,omitempty"`
	PreloadBytes *int64  `json:"preload_bytes,omitempty"`
	BufferMs     int64   `json:"buffer_ms,omitempty"`
	WaitMs       *int64  `json:"wait_ms,omitempty"`
	POnTime      float64 `json:"p_on_time"`
	Treatment    string  `json:"treatment"`
	Propensity   float64 `json:"propensity"`
	Ticket       string  `json:"ticket,omitempty"`
	Meta         value   `json:"meta,omitempty"`
}

type rung struct {
	ID      value `json:"id"`
	MinKbps int64 `json:"min_kbps"`
}

type warning struct {
	Field  string `json:"field"`
	Detail string `json:"detail"`
}

// unmet is a rule that does not hold for a pinned candidate.
type unmet struct {
	ID    value       `json:"id"`
	Index int         `json:"index"`
	Rule  rerank.Rule `json:"rule"`
}

type figures struct{ transmitMs, readyMs, preloadMs, preloadBytes, waitMs int64 }

type link struct {
	Kbps     float64          `json:"kbps"`
	LowKbps  float64          `json:"low_kbps"`
	HighKbps float64          `json:"high_kbps"`
	RTTMs    float64          `json:"rtt_ms"`
	Source   bandwidth.Source `json:"source"`
}

type cohort struct {
	Device  string `json:"device"`
	Cluster string `json:"network_cluster"`
}

// fill overwrites the answer, keeping its memory.
func (a *rerankAnswer) fill(request *rerankRequest, req *feed.Request, result *feed.Answer) {
	sent, f := request.Candidates, &result.Forecast
	*a = rerankAnswer{
		Videos:      emptied(a.Videos),
		Treatments:  appendTreatments(a.Treatments[:0], result.Videos),
		Bandwidth:   link{f.Kbps, math.Floor(f.LowKbps()), math.Ceil(f.HighKbps()), f.RTTMs, f.Source},
		Cohort:      cohort{result.Device, result.Cluster.String()},
		Mode:        req.Mode,
		Strategy:    result.Strategy,
		Approximate: result.Approximate,
		Degraded:    result.Degraded,
		Shortened:   result.Shortened,
		Unmet:       a.Unmet[:0],
		Warnings:    a.Warnings[:0],
		rungs:       a.rungs[:0],
		Skipped:     appendDownloadSkips(a.Skipped[:0], result.Skips, req.Downloads),
		figures:     slices.Grow(a.figures[:0], len(result.Slots))[:len(result.Slots)],
	}
	if result.Decision != 0 {
		a.arms = arms{result.Arms.Ranking.String(), result.Arms.Playback.String()}
		a.DecisionID, a.Arm = view(feed.AppendDecisionID(a.decision[:0], result.Decision)), &a.arms
	}
	for _, u := range result.Unmet {
		a.Unmet = append(a.Unmet, unmet{sent[u.Index].ID, u.Index, u.Rule})
	}
	for _, w := range result.Warnings {
		a.Warnings = append(a.Warnings, warning{request.asSent(w.Field).String(), w.Detail})
	}
	beforeMs := pendingMs(req, result)
	for i := range result.Slots {
		slot, own := &result.Slots[i], &a.figures[i]
		a.Videos = append(a.Videos, video{
			ID: sent[slot.Index].ID, Index: slot.Index, POnTime: thousandths(slot.POnTime),
			Treatment: result.Videos[i].Treatment.ID, Ticket: view(result.Videos[i].Ticket), Meta: sent[slot.Index].Meta,
			Propensity: result.Videos[i].Propensity,
		})
		v := &a.Videos[i]
		kind, planned := req.Videos[slot.Index].Kind, result.Strategy != rerank.AsSent
		if kind != rerank.Clip {
			v.Kind = kind.String()
		}
		if planned && sent[slot.Index].hasRenditions() {
			renditions := sent[slot.Index].Renditions
			v.Rendition, v.Ladder = renditions[slot.Rendition].ID, a.ladderOf(slot, renditions)
		}
		if req.Mode == rerank.Stream {
			own.preloadMs, own.preloadBytes, own.waitMs = whole(slot.PreloadMs), whole(slot.PreloadBytes), whole(slot.WaitMs)
			v.BufferMs, v.WaitMs = whole(slot.BufferMs), &own.waitMs
			if planned && kind != rerank.External {
				v.PreloadMs, v.PreloadBytes = &own.preloadMs, &own.preloadBytes
			}
			continue
		}
		own.readyMs = wholeReadyMs(slot, req.DeadlineMs)
		own.transmitMs, beforeMs = max(0, own.readyMs-beforeMs), own.readyMs
		v.TransmitMs, v.ReadyMs, v.Fits = &own.transmitMs, &own.readyMs, &slot.Fits
	}
	if result.Explanation != nil {
		a.Explain = explain(request, req, result, a.Videos)
	}
}

// ladderOf is in the answer's memory. If that grows, earlier ladders stay whole in the old copy.
func (a *rerankAnswer) ladderOf(slot *rerank.Slot, renditions []rendition) []rung {
	from := len(a.rungs)
	for _, r := range slot.Ladder {
		a.rungs = append(a.rungs, rung{renditions[r.Rendition].ID, whole(r.MinKbps)})
	}
	return a.rungs[from:]
}

func whole(x float64) int64 { return int64(math.Round(x)) }

func thousandths(x float64) float64 { return math.Round(1000*x) / 1000 }

func pendingMs(req *feed.Request, result *feed.Answer) int64 {
	return whole(8 * req.PendingBytes / result.Forecast.Kbps)
}

// appendTreatments joins the videos' treatments, each once, into an object.
func appendTreatments(object value, videos []feed.Video) value {
	object = append(object, '{')
	for i, v := range videos {
		if slices.ContainsFunc(videos[:i], func(earlier feed.Video) bool { return earlier.Treatment == v.Treatment }) {
			continue
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = append(object, v.Treatment.JSON...)
	}
	return append(object, '}')
}

// wholeReadyMs rounds a ready time, but never across the deadline. Transmit times
// are differences of these, so that they add up exactly.
func wholeReadyMs(slot *rerank.Slot, deadlineMs float64) int64 {
	ms, last := whole(slot.ReadyMs), int64(deadlineMs)
	if slot.Fits {
		return min(ms, last)
	}
	return max(ms, last+1)
}
