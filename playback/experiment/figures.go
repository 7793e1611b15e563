package experiment

import "feedfit/playback/stats"

// Ratios compare two arms. One that cannot yet be told is nil.
type Ratios struct {
	WatchTime *stats.Comparison `json:"watch_time"` // milliseconds a client
	Waiting   *stats.Comparison `json:"waiting"`    // milliseconds a video
	Data      *stats.Comparison `json:"data"`       // bytes for each second watched

	Bitrate       *stats.Comparison `json:"bitrate"`        // kbit/s, over the time watched
	BestRendition *stats.Comparison `json:"best_rendition"` // its share of the time watched
	HeavyVideos   *stats.Comparison `json:"heavy_videos"`   // their share of the videos reached

	Clients        int `json:"clients"`
	ControlClients int `json:"control_clients"`
}

// armSums are the sums over one arm's clients.
type armSums struct {
	clients                                    int
	watch, waiting, data, bitrate, best, heavy stats.Ratio

	impliedWatch, impliedData stats.Ratio // of the clients whose every play failed, with no watch time
	withoutWatch              float64     // clients whose apps tell of a viewing, but not its watch time
}

func (a *armSums) add(c *client, caps *[totals]float32) {
	capped := func(total int) float64 { return float64(min(c.totals[total], caps[total])) }
	a.clients++
	watch, data := &a.watch, &a.data
	if c.watch == watchImplied {
		watch, data = &a.impliedWatch, &a.impliedData
	}
	if c.watch == watchSent || c.watch == watchImplied {
		watch.Add(capped(watchMs), 1)
	}
	if c.watch == watchOmitted && c.totals[videos] > 0 {
		a.withoutWatch++
	}
	if c.totals[videos] > 0 {
		a.waiting.Add(capped(waitMs), capped(videos))
	}
	if c.watch != watchOmitted && c.totals[fetchedBytes]+c.totals[fetchedForMs] > 0 {
		data.Add(capped(fetchedBytes), capped(fetchedForMs)/1000)
	}
	// These means are bounded, so it is enough to cap the client's weight in them.
	addMean := func(to *stats.Ratio, sum, weight int) {
		if c.totals[weight] > 0 {
			to.Add(float64(c.totals[sum])/float64(c.totals[weight])*capped(weight), capped(weight))
		}
	}
	addMean(&a.bitrate, watchedBits, bitrateForMs)
	addMean(&a.best, bestMs, bestForMs)
	addMean(&a.heavy, heavyVideos, heftedVideos)
}

func (a *armSums) figures() [6]*stats.Ratio {
	return [...]*stats.Ratio{&a.watch, &a.waiting, &a.data, &a.bitrate, &a.best, &a.heavy}
}

// armPair has the sums of both arms over some clients.
type armPair struct{ arm, control armSums }

func (p *armPair) both() [2]*armSums { return [...]*armSums{&p.arm, &p.control} }

func (p *armPair) merge(other *armPair) {
	for i, from := range other.both() {
		into := p.both()[i]
		into.clients += from.clients
		for j, figure := range from.figures() {
			into.figures()[j].Merge(figure, 1)
		}
	}
}

// addImplied counts the clients that saw nothing by the chance that their apps send watch time. The other apps'
// clients that did see something are left out, so counting these in full would exaggerate the arms' failures.
func (p *armPair) addImplied() {
	share, sent := 1.0, p.arm.watch.Units+p.control.watch.Units
	if without := p.arm.withoutWatch + p.control.withoutWatch; without > 0 {
		share = sent / (sent + without)
	}
	for _, a := range p.both() {
		a.watch.Merge(&a.impliedWatch, share)
		a.data.Merge(&a.impliedData, share)
	}
}

func (p *armPair) ratios() Ratios {
	a, c := &p.arm, &p.control
	r := Ratios{
		stats.Compare(&a.watch, &c.watch), stats.Compare(&a.waiting, &c.waiting), stats.Compare(&a.data, &c.data),
		stats.Compare(&a.bitrate, &c.bitrate), stats.Compare(&a.best, &c.best), stats.Compare(&a.heavy, &c.heavy),
		a.clients, c.clients,
	}
	if a.best.Y == a.best.X && c.best.Y == c.best.X { // An app that sends no degraded_share looks like this.
		r.BestRendition = nil
	}
	return r
}

// cappedTotals leave out the sums of bounded means.
var cappedTotals = [...]int{watchMs, waitMs, videos, fetchedBytes, fetchedForMs, bitrateForMs, bestForMs, heftedVideos}

// capsOf gives the caps of those totals, over both arms together.
func capsOf(parts []*run, pause func()) (caps [totals]float32) {
	count := 0
	for _, r := range parts {
		count += len(r.Clients)
	}
	for _, total := range cappedTotals {
		finder := stats.NewCap(count)
		for _, r := range parts {
			for i := range r.Clients {
				finder.Add(r.Clients[i].totals[total])
			}
			pause()
		}
		caps[total] = finder.Value()
	}
	return caps
}
