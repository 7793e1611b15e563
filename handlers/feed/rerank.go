package feed

import (
	"fmt"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// Request asks for one viewer's next list. Nothing in it is kept after Rerank.
type Request struct {
	// Request is the caller's part of the planner's. Each video's Treatment is its playback.Content, and an empty
	// Strategy leaves the choice to the viewer's arm. Rerank supplies the link, the bounds and the patience.
	rerank.Request

	ClientID  string // "" for a viewer who is not to be remembered
	Device    string
	Network   bandwidth.Network
	Region    string
	Downloads []bandwidth.Download
	Limits    Limits
	Explain   bool

	// These are the caller's own figures.
	Kbps   float64 // 0 when it has none
	RTTMs  float64
	HasRTT bool
}

func contentOf(slot *rerank.Slot) playback.Content { return playback.Content(slot.Video.Treatment) }

// Answer is the result of Rerank, and holds the memory that it works in. The
// zero value is ready, and each use overwrites the last.
type Answer struct {
	rerank.Plan
	Videos      []Video
	Forecast    bandwidth.Forecast
	Device      string
	Cluster     playback.Cluster
	Skips       []bandwidth.Skip
	Degraded    bool                // the client's history may be out of date
	Hindsight   bandwidth.Hindsight // the forwarded downloads against their forecast
	Explanation *rerank.Explanation // nil unless the request asks for it

	Decision uint64 // names the answer; 0 without a client id
	Arms     Arms
	Strategy rerank.Strategy // the one that chose the list
	Patience rerank.Patience // what the plan assumed
	Shadow   *Shadow         // nil outside the shadow arm

	shadow        Shadow
	shadowPlanner rerank.Planner
	client        bandwidth.ClientKey
	visit         bandwidth.Visit
	region        string
	treatments    treatments
	bounds        [playback.Contents]rerank.Bounds
	warnings      []rerank.Warning
	task          rerank.Request
	planner       rerank.Planner
	issuer        ticket.Issuer
	tickets       []byte
	event         decisionEvent
}

// Video is what goes with one of the plan's slots.
type Video struct {
	Treatment  *playback.Treatment
	Propensity float64 // the chance that this viewer had of the treatment
	Ticket     []byte  // in the Answer's memory; empty without a client id
}

// Rerank plans the list and stamps each video with its treatment. Its only
// error is a *rerank.FieldError.
func (s *Service) Rerank(req *Request, a *Answer) error {
	now := s.Now()
	a.treatments = treatments{policy: s.Policy(), limits: &req.Limits}
	place := bandwidth.Place{Region: bandwidth.RegionOf(req.Region), Network: req.Network}
	message := bandwidth.Message{Place: place, Downloads: req.Downloads}
	if req.ClientID == "" {
		a.visit.History, a.Degraded, a.Hindsight = bandwidth.History{}, false, bandwidth.Hindsight{}
		a.visit.Record(now, message)
	} else {
		a.client, a.treatments.client = clientKey(req.ClientID), &a.client
		a.Degraded = s.Histories.RecordAndLoad(a.client, now, message, &a.visit)
		a.Hindsight = s.hindsight(&a.visit, now, req.Downloads)
		s.teach(a.client, &a.visit, req.Region, now)
	}
	a.Skips = a.visit.Skips
	s.forecast(req, a, now)
	a.treatments.cohort = playback.Cohort{Device: a.Device, Cluster: a.Cluster}
	s.chooseArms(req, a)
	a.Patience = s.patience(a.treatments.policy)
	a.setTask(req, now)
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
	a.region = req.Region
	a.Forecast = s.Model.ForecastFrom(s.prior(&a.visit, req.Network), &a.visit.History, now, req.Network, horizon)
	if req.HasRTT {
		a.Forecast.RTTMs = req.RTTMs
	}
	a.warnings = a.warnings[:0]
	if most := req.Network.MostKbps(); req.Kbps > most {
		a.warnings = append(a.warnings, rerank.Warning{Field: rerank.Field{Name: "bandwidth_kbps"}, Detail: fmt.Sprintf(
			"is over the %.0f that the network %v can give: is it in bit/s? The list is planned without it", most, req.Network)})
	} else if req.Kbps > 0 {
		a.Forecast = bandwidth.CallerForecast(req.Kbps, a.Forecast.RTTMs)
	}
	a.Device, a.Cluster = playback.DeviceName(req.Device), playback.UnknownCluster
	if a.Forecast.Source != bandwidth.FromPrior {
		a.Cluster = playback.ClusterOf(a.Forecast.SlowKbps, a.Forecast.RTTMs)
	}
}

// setTask completes the planner's request. The baseline strategies go by simpler measures than the forecast.
func (a *Answer) setTask(req *Request, now time.Time) {
	task, f := &a.task, &a.Forecast
	*task = req.Request
	task.Strategy, task.Patience, task.Bounds = a.Strategy, a.Patience, a.bounds[:]
	task.Link = rerank.Link{
		Kbps: f.Kbps, RTTMs: f.RTTMs, Spread: f.Spread, Upside: f.Upside, LevelShare: f.LevelShare, Outage: f.Outage,
	}
	task.MeterKbps, task.Unmeasured = f.Kbps, f.Source == bandwidth.FromPrior || f.Stale && req.Player.PicksByLadder()

	var offered [playback.Contents]bool
	hasLadder := false
	for i := range req.Videos {
		v := &req.Videos[i]
		offered[v.Treatment], hasLadder = true, hasLadder || len(v.Renditions) > 1
	}
	for content := range playback.Content(playback.Contents) {
		if a.bounds[content] = (rerank.Bounds{}); offered[content] {
			a.bounds[content] = rerank.Bounds(a.treatments.of(content).Bounds)
		}
	}
	switch history := &a.visit.History; {
	case f.Source == bandwidth.FromCaller:
		task.LastRound = rerank.LastRound{Kbps: f.Kbps, Measured: true}
	case req.Strategy == rerank.NetRec:
		task.LastRound.Kbps, task.LastRound.Measured = history.LastRoundKbps(now, req.Network)
	case req.Mode == rerank.Stream && hasLadder:
		if kbps, measured := history.MeterKbps(now, req.Network); measured {
			task.MeterKbps = kbps
		}
	}
}

func (a *Answer) plan(req *Request) (err error) {
	a.Plan, err = a.planner.Plan(&a.task)
	if err != nil {
		return err
	}
	if len(a.warnings) > 0 {
		a.warnings = append(a.warnings, a.Warnings...)
		a.Warnings = a.warnings
	}
	a.Videos, a.Explanation, a.Shadow = a.Videos[:0], nil, nil
	if req.Explain {
		a.Explanation = a.planner.Explain(&a.Plan)
	}
	for i := range a.Slots {
		content := contentOf(&a.Slots[i])
		a.Videos = append(a.Videos, Video{Treatment: a.treatments.of(content), Propensity: a.treatments.propensity(content)})
	}
	if a.Arms.Ranking == playback.RankingShadow {
		a.planShadow()
	}
	return nil
}
