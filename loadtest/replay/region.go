package replay

import (
	"math"
	"strconv"
	"time"

	"feedfit/bandwidth/regions"
	"feedfit/handlers/feed"
	"feedfit/rerank"
)

// regionViewers teach a file's region before its sessions are played.
const regionViewers = 400

// region is what one file's earlier viewers have taught.
type region struct {
	table  regions.Table
	priors *regions.Priors
}

// Priors implements feed.Regions.
func (r *region) Priors() *regions.Priors { return r.priors }

// Observe implements feed.Regions. Once there are priors, nothing changes them, so sessions may run side by side.
func (r *region) Observe(o regions.Observation, now time.Time) {
	if r.priors == nil {
		r.table.Add(o, now)
	}
}

// learnRegion has earlier viewers of a file, who are not among those scored, report two minutes of downloads.
func learnRegion(service feed.Service, d *Data, file *TraceFile, o *Options) *region {
	const downloads, downloadMs = 60, 2000
	r := &region{table: regions.Table{}}
	service.Regions = r
	for i := range regionViewers {
		_, v := d.drawViewer(file, o.Sessions+i, o)
		c := newClient(service, o.Mode, rerank.Top, o)
		c.request.ClientID = strconv.Itoa(i)
		for n := range downloads {
			startMs, endMs := float64(n*downloadMs), float64((n+1)*downloadMs)
			_, bytes := v.link.Transfer(startMs+o.firstByteMs(), endMs, math.Inf(1))
			c.request.Downloads = append(c.request.Downloads, o.measured(bytes, startMs, endMs, downloads*downloadMs))
		}
		c.ask(downloads*downloadMs, nil, nil, wholeClip)
	}
	for _, learnt := range r.table {
		learnt.Review(timeAt(0))
	}
	r.priors = r.table.Priors()
	return r
}
