package feed

import (
	"errors"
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
	Candidates []Candidate // under 65,536
	Count      int
	DeadlineMs float64
	Strategy   rerank.Strategy
	Explain    bool

	MaxPerGroup  int // 0 for no limit
	PendingBytes int64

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
	Terms   *Terms // nil if it has none
}

// Answer is the result of Rerank, and holds the memory that it works in. The
// zero value is ready, and each use overwrites the last.
type Answer struct {
	Videos      []Video
	Approximate bool // the search ran out of its budget
	Short       bool // MaxPerGroup left too few videos
	PendingMs   float64
	Forecast    bandwidth.Forecast
	Device      string
	Cluster     playback.Cluster
	Skips       []bandwidth.Skip
	Degraded    bool // the client's history may be out of date
	Gain        rerank.Gain
	Hindsight   bandwidth.Hindsight // of the forwarded downloads, if they give any
	Explanation *Explanation        // if asked for

	client     bandwidth.ClientKey
	visit      bandwidth.Visit
	treatments treatments
	rules      ruleBook
	distinct   distinct
	planner    rerank.Planner
	ticket     []byte // the one being signed
	tickets    []byte // as text
}

// Video is a listed candidate. Its Index is its place in Request.Candidates,
// and its Rendition that in its Terms, or -1.
type Video struct {
	rerank.Slot
	Treatment *playback.Treatment
	Ticket    []byte // its text, in the Answer's memory; empty without a client id
}

// Rerank plans the list and stamps each video with its treatment. Its only
// error is a *rerank.PinError, which names candidates by their places in req.
func (s *Service) Rerank(req *Request, a *Answer) error {
	now := s.Now()
	a.treatments = treatments{policy: s.Policy()}
	if req.ClientID == "" {
		a.visit.History, a.Degraded, a.Hindsight = bandwidth.History{}, false, bandwidth.Hindsight{}
		a.visit.Record(now, req.Downloads)
	} else {
		a.client, a.treatments.client = clientKey(req.ClientID), &a.client
		a.Degraded = s.Histories.Consult(a.client, now, req.Downloads, &a.visit)
		a.Hindsight = s.Model.Hindsight(&a.visit, now, req.Downloads)
	}
	a.Skips = a.visit.Skips
	lastRound := s.forecast(req, a, now)
	a.treatments.cohort = playback.Cohort{Device: a.Device, Cluster: a.Cluster}
	if err := a.plan(req, lastRound); err != nil {
		return err
	}
	if keys := s.Keys(); req.ClientID != "" && len(a.Videos) > 0 && len(keys) > 0 {
		s.stamp(req, a, keys.signer(now), now)
	}
	return nil
}

// forecast settles the link and the cohort.
func (s *Service) forecast(req *Request, a *Answer, now time.Time) (lastRound rerank.LastRound) {
	a.Forecast = s.Model.Forecast(&a.visit.History, now, req.Network)
	lastRound.Kbps, lastRound.Measured = a.visit.History.LastRoundKbps(now, req.Network)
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

func (a *Answer) plan(req *Request, lastRound rerank.LastRound) (err error) {
	a.distinct.collect(req.Candidates)
	task := rerank.Request{
		Strategy:   req.Strategy,
		Candidates: a.distinct.candidates,
		Count:      req.Count,
		DeadlineMs: req.DeadlineMs,
		Link:       rerank.Link{Kbps: a.Forecast.Kbps, RTTMs: a.Forecast.RTTMs, Spread: a.Forecast.Spread},
		LastRound:  lastRound,
	}
	var plan rerank.Plan
	ruled := req.PendingBytes > 0 || a.distinct.hasTerms && req.termsBind()
	if ruled {
		a.rules.write(req, a.distinct.places, &a.treatments)
		plan, err = a.planner.PlanUnder(&task, &a.rules.Rules)
	} else {
		plan = a.planner.Plan(&task)
	}
	if pin, refused := errors.AsType[*rerank.PinError](err); refused {
		pin.Index, pin.TakenBy = a.distinct.places[pin.Index], a.distinct.places[pin.TakenBy]
		return pin
	}
	a.Videos, a.Approximate, a.Short, a.Explanation = a.Videos[:0], plan.Approximate, plan.Short, nil
	a.Gain, a.PendingMs = plan.Gain, 8*float64(req.PendingBytes)/task.Link.Kbps
	for _, slot := range plan.Slots {
		slot.Index = a.distinct.places[slot.Index]
		c := &req.Candidates[slot.Index]
		treatment := a.treatments.of(c.Content)
		slot.Rendition = asSent(c, treatment, slot.Rendition)
		a.Videos = append(a.Videos, Video{Slot: slot, Treatment: treatment})
	}
	if req.Explain {
		a.Explanation = a.explain(req, &task, plan, ruled)
	}
	return nil
}
