package replay

import (
	"cmp"
	"fmt"
	"slices"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

// Reports single out these entrants.
const (
	Stream   = "stream"
	TunedApp = "tuned-app"
	StockApp = "stock-app"
)

// streamContender chooses one session's lists.
type streamContender func(*listRequest) []pick

// streamEntrant is a strategy or baseline under comparison. It makes a contender for each session. Entrants with the
// same name are different settings of one baseline.
type streamEntrant struct {
	name, setting string
	enter         func() streamContender
}

// streamEntrants lists the service's strategies and the baselines, in the order of the report.
func streamEntrants(service feed.Service, o *Options) []streamEntrant {
	served := func(name string, strategy rerank.Strategy) streamEntrant {
		return streamEntrant{name: name, enter: func() streamContender {
			return askService(newClient(service, rerank.Stream, strategy, o), o.rungs())
		}}
	}
	all := []streamEntrant{
		served(Stream, rerank.Expected),
		{name: TunedApp, enter: tunedApp(o).enter},
		{name: StockApp, enter: stockApp(o).enter},
		served("top", rerank.Top),
	}
	for _, share := range []float64{0.15, 0.3, 0.6, 1, 1.4, 2} {
		filter := tunedApp(o)
		filter.filterShare = share
		all = append(all, streamEntrant{"bitrate-filter", fmt.Sprintf("%v of the rate", share), filter.enter})
	}
	return all
}

// askService forwards the downloads with each request.
func askService(c *client, rungs []rung) streamContender {
	return func(q *listRequest) []pick {
		c.request.Downloads, c.request.Queued = q.downloads, q.queued
		return c.ask(q.nowMs, q.offer, rungs, wholeClip)
	}
}

// ownApp keeps the recommender's order, and has its player pick the best rendition within a share of the measured rate.
type ownApp struct {
	count     int
	rungs     []rung
	preloadMs float64
	share     float64
	// filterShare, unless 0, sends a video to the back if its lightest rendition is above this share of the rate.
	filterShare float64
}

// unmeasuredKbps is the rate that an app of its own takes until it has measured.
const unmeasuredKbps = 1000

func stockApp(o *Options) ownApp {
	return ownApp{count: o.Count, rungs: o.rungs(), preloadMs: 3000, share: 0.7}
}

func tunedApp(o *Options) ownApp {
	return ownApp{count: o.Count, rungs: o.rungs(), preloadMs: 20_000, share: 0.5}
}

func (a ownApp) enter() streamContender {
	fast, slow := ewma{halfLifeS: 3}, ewma{halfLifeS: 9}
	return func(q *listRequest) []pick {
		for _, d := range q.downloads {
			if ms := d.DurationMs - d.TTFBMs; ms > 0 {
				fast.add(kbpsOver(d, ms), ms)
				slow.add(kbpsOver(d, ms), ms)
			}
		}
		if fast.weight == 0 {
			return a.choose(q.offer, unmeasuredKbps)
		}
		return a.choose(q.offer, min(fast.mean(), slow.mean()))
	}
}

// choose takes the rate that the filter goes by.
func (a ownApp) choose(offer []offered, kbps float64) []pick {
	picks := make([]pick, len(offer))
	for i := range offer {
		picks[i] = a.pick(offer, i)
	}
	if a.filterShare > 0 {
		// Those that pass are equal, and so keep their order. The rest follow, lightest first.
		lightest := a.rungs[len(a.rungs)-1]
		excess := func(v pick) float64 { return max(0, offer[v.index].kbps(lightest)-a.filterShare*kbps) }
		slices.SortStableFunc(picks, func(x, y pick) int { return cmp.Compare(excess(x), excess(y)) })
	}
	return picks[:a.count]
}

func (a ownApp) pick(offer []offered, index int) pick {
	p := pick{index: index, preloadMs: a.preloadMs, ladder: make([]threshold, 0, len(a.rungs))}
	for _, r := range a.rungs {
		p.ladder = append(p.ladder, threshold{r, offer[index].kbps(r) / a.share})
	}
	p.ladder[len(p.ladder)-1].minKbps = 0
	p.rung = p.ladder[slices.IndexFunc(p.ladder, func(t threshold) bool { return t.minKbps <= unmeasuredKbps })].rung
	return p
}
