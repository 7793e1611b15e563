package handlers

import (
	"slices"
	"strings"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback"
	"feedfit/rerank"
)

// The files named rerank_* check types, and which fields go together. Package rerank checks the values.

const (
	defaultCount      = 6
	defaultDeadlineMs = 3000
)

type rerankRequest struct {
	Candidates   []candidate `json:"candidates"`
	Downloads    []download  `json:"downloads"`
	Count        value       `json:"count"`
	DeadlineMs   value       `json:"deadline_ms"`
	ClientID     value       `json:"client_id"`
	Device       value       `json:"device"`
	Network      value       `json:"network"`
	Region       value       `json:"region"`
	Kbps         value       `json:"bandwidth_kbps"`
	RTTMs        value       `json:"rtt_ms"`
	Strategy     value       `json:"strategy"`
	Explain      value       `json:"explain"`
	MaxPerGroup  value       `json:"max_per_group"`
	PendingBytes value       `json:"pending_bytes"`
	Mode         value       `json:"mode"`
	Queued       []queued    `json:"queued"`

	MinGroupGap       value   `json:"min_group_gap"`
	MaxKbps           value   `json:"max_bitrate_kbps"`
	MinKbps           value   `json:"min_bitrate_kbps"`
	AllowedTreatments value   `json:"allowed_treatments"`
	Keep              value   `json:"keep"`
	MaxPreloadMs      value   `json:"max_preload_ms"`
	Player            *player `json:"player"`
	Costs             *costs  `json:"costs"`
}

// read types the request, into out's memory.
func (r *rerankRequest) read(out *feed.Request, candidates *candidateReader) error {
	var f fields
	candidates.reset(len(r.Candidates))
	device, network := f.name("device", r.Device), f.name("network", r.Network)
	*out = feed.Request{
		Request: rerank.Request{
			Mode: r.readMode(&f), Count: defaultCount, DeadlineMs: defaultDeadlineMs, Queued: out.Queued[:0],
			Videos:   slices.Grow(out.Videos[:0], len(r.Candidates))[:len(r.Candidates)],
			Strategy: rerank.Strategy(strings.ToLower(f.name("strategy", r.Strategy))),
		},
		Device: device, Network: bandwidth.ParseNetwork(network), Explain: f.flag("explain", r.Explain),
		Downloads: out.Downloads[:0], Limits: out.Limits,
	}
	clear(out.Videos)
	r.refuseOtherMode(&f, out.Mode)
	out.ClientID, out.Region = readClientID(&f, r.ClientID), readRegion(&f, r.Region)
	r.readRules(&f, &out.Request)
	r.readLimits(&f, &out.Limits)
	r.readStream(&f, &out.Request)
	if !r.Kbps.absent() {
		out.Kbps = f.in("bandwidth_kbps", r.Kbps, rerank.KbpsRange)
	}
	if !r.RTTMs.absent() {
		out.RTTMs, out.HasRTT = f.in("rtt_ms", r.RTTMs, rerank.RTTRange), true
	}
	if len(r.Downloads) > 0 {
		ranOn := bandwidth.ParseDownloadNetwork(network)
		for f.list, f.index = "downloads", 0; f.index < len(r.Downloads) && f.fault == nil; f.index++ {
			out.Downloads = append(out.Downloads, r.Downloads[f.index].read(&f, ranOn))
		}
	}
	for f.list, f.index = "queued", 0; f.index < len(r.Queued) && f.fault == nil; f.index++ {
		out.Queued = append(out.Queued, r.Queued[f.index].read(&f))
	}
	for f.list, f.index = "candidates", 0; f.index < len(r.Candidates) && f.fault == nil; f.index++ {
		candidates.read(&f, &r.Candidates[f.index], &out.Videos[f.index], out.Mode)
	}
	if f.fault != nil {
		return f.fault
	}
	return nil
}

var keeps = []rerank.Keep{rerank.KeepOrder, rerank.KeepList}

func (r *rerankRequest) readRules(f *fields, out *rerank.Request) {
	out.Keep = choose(f, "keep", r.Keep, keeps)
	if !r.Count.absent() {
		out.Count = int(f.whole("count", r.Count))
	}
	if !r.DeadlineMs.absent() {
		out.DeadlineMs = f.number("deadline_ms", r.DeadlineMs)
	}
	if !r.PendingBytes.absent() {
		out.PendingBytes = f.number("pending_bytes", r.PendingBytes)
	}
	if !r.MaxPerGroup.absent() {
		if out.MaxPerGroup = int(f.whole("max_per_group", r.MaxPerGroup)); out.MaxPerGroup == 0 {
			f.refuse("max_per_group", "must be above 0; leave it out for no limit")
		}
	}
	if !r.MinGroupGap.absent() {
		out.MinGroupGap = int(f.whole("min_group_gap", r.MinGroupGap))
	}
	if !r.MinKbps.absent() {
		out.MinKbps = f.number("min_bitrate_kbps", r.MinKbps)
	}
}

// readRegion gives "" for none.
func readRegion(f *fields, sent value) string {
	region, ok := sent.text()
	if !sent.absent() && (!ok || len(region) > bandwidth.MaxRegionBytes) {
		f.fail("region", sent, "a string of at most 64 bytes")
	}
	return region
}

// readClientID gives "" for a placeholder, since the viewers who are sent with one must not share a history.
func readClientID(f *fields, sent value) string {
	if id, ok := sent.id(); sent.absent() || ok && playback.IsPlaceholder(id) {
		return ""
	}
	return f.id("client_id", sent)
}

// asSent has a field of the planner's name the one that the caller sent: a candidate's
// own, where it has no renditions.
func (r *rerankRequest) asSent(field rerank.Field) rerank.Field {
	if field.List == "candidates" && !r.Candidates[field.Index].hasRenditions() {
		field.Rendition = 0
	}
	return field
}
