package regions

import "feedfit/bandwidth"

// Priors are what a table has learnt. They never change, so any goroutine may read them. A nil one has learnt nothing.
type Priors struct {
	service [bandwidth.Networks]bandwidth.Prior
	regions map[bandwidth.Region]*Summary
}

// Summary is what a region's viewers say of each network.
type Summary struct {
	Name     string                       `json:"name"` // "" for the whole service, or if it is not known yet
	Sampled  [bandwidth.Networks]int      `json:"sampled"`
	Evidence [bandwidth.Networks]Evidence `json:"evidence"`
}

// Viewers counts those in the samples.
func (s *Summary) Viewers() (all int) {
	for _, viewers := range s.Sampled {
		all += viewers
	}
	return all
}

// For gives a place's prior: the built-in guess, moved by the service's viewers, and then by the region's.
func (p *Priors) For(place bandwidth.Place) bandwidth.Prior {
	if p == nil {
		return place.Network.Prior()
	}
	prior := p.service[place.Network]
	if place.Region == Service {
		return prior
	}
	return p.regions[place.Region].move(prior, place.Network)
}

func (s *Summary) move(prior bandwidth.Prior, network bandwidth.Network) bandwidth.Prior {
	if s == nil {
		return prior
	}
	return s.Evidence[network].move(prior)
}

// Names says whether a region's name is known.
func (p *Priors) Names(region bandwidth.Region) bool {
	return p != nil && p.regions[region] != nil && p.regions[region].Name != ""
}

// Summaries are of every region, and of Service. The caller must not change them.
func (p *Priors) Summaries() map[bandwidth.Region]*Summary {
	if p == nil {
		return nil
	}
	return p.regions
}
