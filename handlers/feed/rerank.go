package feed

import (
	"errors"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// Request asks for one viewer's next list. Nothing in it is kept after Rerank.
type Request struct {
	ClientID   string // It is "" for a viewer who is not to be remembered.
	Device     string
	Network    bandwidth.Network
	Downloads  []bandwidth.Download
	Candidates []Candidate // There are under 65,536.
	Count      int         // It is at most 256.
	Mode       rerank.Mode
	Strategy   rerank.Strategy // If it is "", the viewer's arm decides.
	Explain    bool

	MaxPerGroup int // It is 0 for no limit.
	MinGroupGap int
	Limits      Limits

	// Batch mode reads the first two, and stream mode the queue.
	DeadlineMs   float64
	PendingBytes int64
	Queued       []rerank.Queued

	// These are the caller's own figures.
	Kbps   float64 // It is 0 when the caller has none.
	RTTMs  float64
	HasRTT bool
}

// Candidate is a video on offer.
type Candidate struct {
	ID         string
	Renditions []rerank.Rendition // There is at least one. A video sent with only a size has one with no bitrate.
	rerank.Length
	Group   string // It is "" for none.
	Pin     int16
	Pinned  bool
	Content playback.Content
}

// Answer is the result of Rerank, and holds the memory that it works in. The
// zero value is ready, and each use overwrites the last.
type Answer struct {
	rerank.Plan // Its Slots and Unmet name videos and renditions by their places in the request.
	Videos      []Video
	Forecast    bandwidth.Forecast
	Device      string
	Cluster     playback.Cluster
	Skips       []bandwidth.Skip
	Degraded    bool                // The client's history may be out of date.
	Hindsight   bandwidth.Hindsight // It sets the forwarded downloads against their forecast.
	Explanation *Explanation        // It is nil unless the request asks for it.

	Decision uint64 // This names the answer. It is 0 without a client id.
	Arms     Arms
	Strategy rerank.Strategy // This is the one that chose the list.
	Patience rerank.Patience // This is what the plan assumed.
	Shadow   *Shadow         // It is nil outside the shadow arm.

	shadow     Shadow
	client     bandwidth.ClientKey
	visit      bandwidth.Visit
	treatments treatments
	offer      offer
	task       rerank.Request
	planner    rerank.Planner
	issuer     ticket.Issuer
	tickets    []byte
	event      decisionEvent
}

// Video is what goes with one of the plan's slots.
type Video struct {
	Treatment  *playback.Treatment
	Propensity float64 // It is the chance that this viewer had of the treatment.
	Ticket     []byte  // Its text is in the Answer's memory. It is empty without a client id.
}

// Rerank plans the list and stamps each video with its treatment. Its only
// error is a *rerank.PinError, which names candidates by their places in req.
func (s *Service) Rerank(req *Request, a *Answer) error {
	now := s.Now()
	a.treatments = treatments{policy: s.Policy(), limits: &req.Limits}
	message := bandwidth.Message{Downloads: req.Downloads}
	if req.ClientID == "" {
		a.visit.History, a.Degraded, a.Hindsight = bandwidth.History{}, false, bandwidth.Hindsight{}
		a.visit.Record(now, message)
	} else {
		a.client, a.treatments.client = clientKey(req.ClientID), &a.client
		a.Degraded = s.Histories.RecordAndLoad(a.client, now, message, &a.visit)
		a.Hindsight = s.Model.Hindsight(&a.visit, now, req.Downloads)
	}
	a.Skips = a.visit.Skips
	s.forecast(req, a, now)
	a.treatments.cohort = playback.Cohort{Device: a.Device, Cluster: a.Cluster}
	a.offer.collect(req, &a.treatments)
	s.chooseArms(req, a)
	a.Patience = s.patience(a.treatments.policy)
	a.task = s.task(req, a, now)
	if err := a.plan(req); err != nil {
		return err
	}
	if keys := s.Keys(); req.ClientID != "" && len(a.Videos) > 0 && len(keys) > 0 {
		s.stamp(req, a, keys, now)
	}
	return nil
}

// forecast settles the link and the cohort.
func (s *Service) forecast(req *Request, a *Answer, now time.Time) {
	horizon := bandwidth.NextSeconds
	if req.Mode == rerank.Stream {
		horizon = bandwidth.NextMinute
	}
	a.Forecast = s.Model.Forecast(&a.visit.History, now, req.Network, horizon)
	if req.HasRTT {
		a.Forecast.RTTMs = req.RTTMs
	}
	if req.Kbps > 0 {
		a.Forecast = bandwidth.CallerForecast(req.Kbps, a.Forecast.RTTMs)
	}
	a.Device, a.Cluster = playback.DeviceName(req.Device), playback.UnknownCluster
	if a.Forecast.Source != bandwidth.FromPrior {
		a.Cluster = playback.ClusterOf(a.Forecast.SlowKbps, a.Forecast.RTTMs)
	}
}

// task is the planner's request. The baseline strategies go by simpler measures than the forecast.
func (s *Service) task(req *Request, a *Answer, now time.Time) rerank.Request {
	f := &a.Forecast
	task := rerank.Request{
		Mode: req.Mode, Strategy: a.Strategy, Videos: a.offer.videos, Count: req.Count, MaxPerGroup: req.MaxPerGroup,
		MinGroupGap: req.MinGroupGap,
		Link:        rerank.Link{Kbps: f.Kbps, RTTMs: f.RTTMs, Spread: f.Spread, Upside: f.Upside},
		DeadlineMs:  req.DeadlineMs, PendingBytes: req.PendingBytes,
		Queued: req.Queued, Patience: a.Patience, MeterKbps: f.Kbps,
	}
	switch history := &a.visit.History; {
	case req.Kbps > 0:
		task.LastRound = rerank.LastRound{Kbps: req.Kbps, Measured: true}
	case req.Strategy == rerank.NetRec:
		task.LastRound.Kbps, task.LastRound.Measured = history.LastRoundKbps(now, req.Network)
	case req.Mode == rerank.Stream && a.offer.hasLadder:
		if kbps, measured := history.MeterKbps(now, req.Network); measured {
			task.MeterKbps = kbps
		}
	}
	return task
}

func (a *Answer) plan(req *Request) (err error) {
	places := a.offer.places
	a.Shadow = nil
	if a.Arms.Ranking == playback.RankingShadow {
		a.planShadow(req)
		a.Shadow = &a.shadow
	}
	a.Plan, err = a.planner.Plan(&a.task)
	if pin, refused := errors.AsType[*rerank.PinError](err); refused {
		pin.Index, pin.TakenBy = places[pin.Index], places[pin.TakenBy]
		return pin
	}
	a.Videos, a.Explanation = a.Videos[:0], nil
	if req.Explain {
		a.Explanation = a.explain(req)
	}
	a.Unmet = a.offer.unmet(a.Unmet)
	for i := range a.Slots {
		a.toRequestTerms(req, &a.Slots[i])
		content := req.Candidates[a.Slots[i].Index].Content
		a.Videos = append(a.Videos, Video{Treatment: a.treatments.of(content), Propensity: a.treatments.propensity(content)})
	}
	if a.Shadow != nil {
		a.Shadow.compare(req, a.Slots)
	}
	return nil
}

// toRequestTerms has a slot of the planner's name its video and rendition by their places in the request.
func (a *Answer) toRequestTerms(req *Request, slot *rerank.Slot) {
	slot.Index = a.offer.places[slot.Index]
	c := &req.Candidates[slot.Index]
	slot.Rendition = placeAsSent(c.Renditions, a.treatments.of(c.Content), slot.Rendition)
}
