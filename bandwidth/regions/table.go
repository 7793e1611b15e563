package regions

import (
	"cmp"
	"math"
	"slices"
	"time"

	"feedfit/bandwidth"
)

// Service is the region that every viewer is in.
const Service bandwidth.Region = 0

// MaxRegions bounds a table, beside Service.
const MaxRegions = 4000

// Region is a region's samples, and what was last published of them. Its JSON is stored.
type Region struct {
	Name      string                      `json:"name"`
	Seen      time.Time                   `json:"seen"`
	Samples   [bandwidth.Networks]*sample `json:"samples"`
	Published *Summary                    `json:"published"` // replaced and never changed; nil before the first

	reviewed time.Time // zero if the samples have changed since
}

// Add takes an observation that counts for this region.
func (r *Region) Add(o Observation, now time.Time) {
	r.Seen, r.reviewed = now, time.Time{}
	if o.rate == 0 {
		r.Name = o.name
		return
	}
	if r.Samples[o.place.Network] == nil {
		r.Samples[o.place.Network] = new(sample)
	}
	r.Samples[o.place.Network].add(o.slot, o.viewer)
}

// IsDue says whether Review may have work to do.
func (r *Region) IsDue(now time.Time) bool { return now.Sub(r.reviewed) > time.Hour }

// Review drops old viewers, and publishes a new summary if it differs enough from the last. It says whether it did.
func (r *Region) Review(now time.Time) bool {
	r.reviewed = now
	next := Summary{Name: r.Name}
	for network, s := range r.Samples {
		if s != nil {
			next.Sampled[network] = s.expire(hourOf(now))
		}
		if next.Sampled[network] == 0 {
			r.Samples[network] = nil
		}
	}
	last := cmp.Or(r.Published, new(Summary))
	differs := next.Name != last.Name
	for network := range bandwidth.Networks {
		next.Evidence[network] = evidenceOf(&r.Samples, network)
		differs = differs || next.Evidence[network].differs(last.Evidence[network])
	}
	if differs {
		r.Published = &next
	}
	return differs
}

// Valid says whether a region that has been decoded is safe to use.
func (r *Region) Valid() bool {
	return r.Published == nil || !slices.ContainsFunc(r.Published.Evidence[:], func(e Evidence) bool {
		return e.Viewers > 0 && (e.LowKbps <= 0 || e.LowKbps > e.Kbps || e.Kbps > e.HighKbps) ||
			e.Watched > 0 && e.Variability <= 0
	})
}

// worth ranks regions for keeping. It halves with each day of silence, so that new regions can take old ones' places.
func (r *Region) worth(now time.Time) float64 {
	viewers := 1
	if r.Published != nil {
		viewers += r.Published.Viewers()
	}
	return float64(viewers) * math.Exp2(-now.Sub(r.Seen).Hours()/24)
}

// Table is every region, with Service, for one goroutine.
type Table map[bandwidth.Region]*Region

// Add gives an observation to its regions.
func (t Table) Add(o Observation, now time.Time) {
	for _, id := range o.Regions() {
		if t[id] == nil {
			t[id] = new(Region)
		}
		t[id].Add(o, now)
	}
}

// Surplus names the regions to drop: those long silent, and the least used if there are more than MaxRegions.
func (t Table) Surplus(now time.Time) (surplus []bandwidth.Region) {
	var others []bandwidth.Region
	for id, r := range t {
		switch {
		case now.Sub(r.Seen) > bandwidth.MaxAge:
			surplus = append(surplus, id)
		case id != Service && len(t) > MaxRegions:
			others = append(others, id)
		}
	}
	if len(others) <= MaxRegions {
		return surplus
	}
	worth := make(map[bandwidth.Region]float64, len(others))
	for _, id := range others {
		worth[id] = t[id].worth(now)
	}
	slices.SortFunc(others, func(a, b bandwidth.Region) int { return cmp.Compare(worth[a], worth[b]) })
	return append(surplus, others[:len(others)-MaxRegions*15/16]...)
}

// Priors gives what the regions have published.
func (t Table) Priors() *Priors {
	p := &Priors{regions: make(map[bandwidth.Region]*Summary, len(t))}
	for id, r := range t {
		if r.Published != nil {
			p.regions[id] = r.Published
		}
	}
	for network := range bandwidth.Networks {
		p.service[network] = p.regions[Service].move(network.Prior(), network)
	}
	return p
}
