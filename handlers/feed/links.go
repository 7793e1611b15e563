package feed

import (
	"time"

	"feedfit/bandwidth"
	"feedfit/bandwidth/regions"
)

// Regions learns what unmeasured clients can expect. Neither method waits.
type Regions interface {
	Priors() *regions.Priors
	Observe(o regions.Observation, now time.Time)
}

// prior is for a client whose history has been loaded. A message that names no region is from the last that did.
func (s *Service) prior(v *bandwidth.Visit, network bandwidth.Network) bandwidth.Prior {
	if s.Regions == nil {
		return network.Prior()
	}
	return s.Regions.Priors().For(bandwidth.Place{Region: v.History.Place().Region, Network: network})
}

func (s *Service) hindsight(v *bandwidth.Visit, now time.Time, downloads []bandwidth.Download) bandwidth.Hindsight {
	return s.Model.Hindsight(v, now, downloads, func(n bandwidth.Network) bandwidth.Prior { return s.prior(v, n) })
}

// teach passes on what a client's message has shown of its region, whose name it may have given.
func (s *Service) teach(client bandwidth.ClientKey, v *bandwidth.Visit, region string, now time.Time) {
	if s.Regions == nil {
		return
	}
	if v.Moved && !s.Regions.Priors().Names(v.History.Place().Region) {
		s.Regions.Observe(regions.Naming(region), now)
	}
	if v.Rate.Kbps > 0 {
		s.Regions.Observe(regions.Observe(client, v.Rate, now), now)
	}
}
