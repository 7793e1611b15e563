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
	Strategy    rerank.Strategy `json:"strategy"`
	Approximate bool            `json:"approximate,omitempty"`
	Degraded    bool            `json:"degraded,omitempty"`
	Shortened   string          `json:"shortened,omitempty"`
	Skipped     []skipped       `json:"skipped,omitempty"`
	Explain     *explanation    `json:"explain,omitempty"`
}

type video struct {
	ID         value   `json:"id"`
	Index      int     `json:"index"`
	Rendition  value   `json:"rendition,omitempty"`
	TransmitMs int64   `json:"transmit_ms"`
	ReadyMs    int64   `json:"ready_ms"`
	Fits       bool    `json:"fits"`
	POnTime    float64 `json:"p_on_time"`
	Treatment  string  `json:"treatment"`
	Ticket     string  `json:"ticket,omitempty"`
	Meta       value   `json:"meta,omitempty"`
}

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
func (a *rerankAnswer) fill(request *rerankRequest, ids renditionIDs, req *feed.Request, result *feed.Answer) {
	sent, f := request.Candidates, &result.Forecast
	*a = rerankAnswer{
		Videos:      a.Videos[:0],
		Treatments:  appendTreatments(a.Treatments[:0], result.Videos),
		Bandwidth:   link{f.Kbps, math.Floor(f.LowKbps()), math.Ceil(f.HighKbps()), f.RTTMs, f.Source},
		Cohort:      cohort{result.Device, result.Cluster.String()},
		Strategy:    req.Strategy,
		Approximate: result.Approximate,
		Degraded:    result.Degraded,
		Skipped:     appendDownloadSkips(a.Skipped[:0], result.Skips),
	}
	if result.Short {
		a.Shortened = "max_per_group"
	}
	beforeMs := int64(math.Round(result.PendingMs))
	for i := range result.Videos {
		v := &result.Videos[i]
		readyMs := wholeMs(v.Slot, req.DeadlineMs)
		a.Videos = append(a.Videos, video{
			ID: sent[v.Index].ID, Index: v.Index, TransmitMs: max(0, readyMs-beforeMs), ReadyMs: readyMs,
			Fits: v.Fits, POnTime: math.Round(1000*v.POnTime) / 1000,
			Treatment: v.Treatment.ID, Ticket: view(v.Ticket), Meta: sent[v.Index].Meta,
		})
		if v.Rendition >= 0 {
			a.Videos[i].Rendition = ids[v.Index][v.Rendition]
		}
		beforeMs = readyMs
	}
	if result.Explanation != nil {
		a.Explain = explain(request, ids, result, a.Videos)
	}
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

// wholeMs rounds a ready time, but never across the deadline. Transmit times
// are differences of these, so that they add up exactly.
func wholeMs(slot rerank.Slot, deadlineMs float64) int64 {
	ms, last := int64(math.Round(slot.ReadyMs)), int64(deadlineMs)
	if slot.Fits {
		return min(ms, last)
	}
	return max(ms, last+1)
}
