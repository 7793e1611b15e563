package feed

import (
	"encoding/binary"
	"slices"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
	"feedfit/rerank"
)

// Request asks for one viewer's next list. Nothing in it is kept after Rerank.
type Request struct {
	ClientID   string // "" for a viewer who is not to be remembered
	Device     string
	Network    bandwidth.Network
	Downloads  []bandwidth.Download
	Candidates []Candidate
	Count      int
	DeadlineMs float64
	Strategy   rerank.Strategy
	Explain    bool

	// The caller's own figures.
	Kbps   float64 // 0 when it has none
	RTTMs  float64
	HasRTT bool
}

// Candidate is a video on offer.
type Candidate struct {
	ID      string
	Score   float64
	Bytes   int64 // still to be fetched
	Content playback.Content
}

// Answer is the result of Rerank, and holds the memory that it works in. The
// zero value is ready, and each use overwrites the last.
type Answer struct {
	Videos      []Video
	Approximate bool // the search ran out of its budget
	Forecast    bandwidth.Forecast
	Device      string
	Cluster     playback.Cluster
	Skips       []bandwidth.Skip
	Explanation *rerank.Explanation // if asked for

	history  bandwidth.History
	distinct distinct
	planner  rerank.Planner
	ticket   []byte // the one being signed
	tickets  []byte // as text
}

// Video is a listed candidate. Its Index is its place in Request.Candidates.
type Video struct {
	rerank.Slot
	Treatment *playback.Treatment
	Ticket    []byte // its text, in the Answer's memory; empty without a client id
}

// Duplicate is the reason for leaving out a candidate whose id came earlier.
const Duplicate rerank.Reason = "duplicate"

// Rerank plans the list and stamps each video with its treatment.
func (s *Service) Rerank(req *Request, a *Answer) {
	now := s.Now()
	var client bandwidth.ClientKey
	if req.ClientID == "" {
		a.history = bandwidth.History{}
		a.Skips = a.history.Record(now, req.Downloads, a.Skips[:0])
	} else {
		client = clientKey(req.ClientID)
		a.Skips = s.Histories.Append(client, now, req.Downloads, &a.history, a.Skips[:0])
	}
	lastRound := s.forecast(req, a, now)
	a.plan(req, lastRound)
	if req.ClientID != "" {
		s.stamp(req, a, client, now)
		return
	}
	for i := range a.Videos {
		a.Videos[i].Treatment = s.Policy().Default
	}
}

// forecast settles the link and the cohort.
func (s *Service) forecast(req *Request, a *Answer, now time.Time) (lastRound rerank.LastRound) {
	a.Forecast = s.Model.Forecast(&a.history, now, req.Network)
	lastRound.Kbps, lastRound.Measured = a.history.LastRoundKbps(now, req.Network)
	if req.HasRTT {
		a.Forecast.RTTMs = req.RTTMs
	}
	if req.Kbps > 0 {
		a.Forecast = bandwidth.CallerForecast(req.Kbps, a.Forecast.RTTMs)
		lastRound = rerank.LastRound{Kbps: req.Kbps, Measured: true}
	}
	a.Device, a.Cluster = playback.DeviceName(req.Device), playback.UnknownCluster
	if a.Forecast.Source != bandwidth.FromPrior {
		a.Cluster = playback.ClusterOf(a.Forecast.SlowKbps, a.Forecast.RTTMs)
	}
	return lastRound
}

func (a *Answer) plan(req *Request, lastRound rerank.LastRound) {
	a.distinct.collect(req.Candidates)
	task := rerank.Request{
		Strategy:   req.Strategy,
		Candidates: a.distinct.candidates,
		Count:      req.Count,
		DeadlineMs: req.DeadlineMs,
		Link:       rerank.Link{Kbps: a.Forecast.Kbps, RTTMs: a.Forecast.RTTMs, Spread: a.Forecast.Spread},
		LastRound:  lastRound,
	}
	plan := a.planner.Plan(&task)
	a.Videos, a.Approximate, a.Explanation = a.Videos[:0], plan.Approximate, nil
	for _, slot := range plan.Slots {
		slot.Index = a.distinct.places[slot.Index]
		a.Videos = append(a.Videos, Video{Slot: slot})
	}
	if !req.Explain {
		return
	}
	e := rerank.Explain(&task, plan)
	for i := range e.LeftOut {
		e.LeftOut[i].Index = a.distinct.places[e.LeftOut[i].Index]
	}
	for _, place := range a.distinct.repeats {
		e.LeftOut = append(e.LeftOut, rerank.LeftOut{
			Index: place, Reason: Duplicate, TransmitMs: task.Link.TransmitMs(req.Candidates[place].Bytes),
		})
	}
	slices.SortFunc(e.LeftOut, func(a, b rerank.LeftOut) int { return a.Index - b.Index })
	a.Explanation = &e
}

// stamp gives each video its treatment and a ticket that says so.
func (s *Service) stamp(req *Request, a *Answer, client bandwidth.ClientKey, now time.Time) {
	if len(a.Videos) == 0 {
		return
	}
	var treatments [playback.Contents]*playback.Treatment
	var served [playback.Contents]playback.Served
	policy, t := s.Policy(), ticket{client: client, serial: s.Random(), expires: now.Add(TicketLife)}
	a.tickets = a.tickets[:0]
	for i := range a.Videos {
		content := req.Candidates[a.Videos[i].Index].Content
		if treatments[content] == nil {
			cohort := playback.Cohort{Device: a.Device, Cluster: a.Cluster, Content: content}
			treatments[content], served[content] = policy.Assign(binary.LittleEndian.Uint64(client[:]), cohort)
		}
		a.Videos[i].Treatment, t.Served = treatments[content], served[content]
		t.serial++
		a.ticket = s.Secret.appendTicket(a.ticket[:0], &t)
		a.tickets = ticketEncoding.AppendEncode(a.tickets, a.ticket)
	}
	// One answer's tickets are all the same length.
	each := len(a.tickets) / len(a.Videos)
	for i := range a.Videos {
		a.Videos[i].Ticket = a.tickets[i*each : (i+1)*each]
	}
}
