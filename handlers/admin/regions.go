package admin

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"feedfit/bandwidth"
	"feedfit/bandwidth/regions"
)

type regionList struct {
	Service []networkRates `json:"service"`
	Regions []regionRates  `json:"regions"`
	Total   int            `json:"total"`
}

type regionRates struct {
	Region   string         `json:"region"`
	Networks []networkRates `json:"networks"`

	id      bandwidth.Region
	viewers int
}

type networkRates struct {
	Network   string  `json:"network"`
	Viewers   int     `json:"viewers"`
	LowKbps   float64 `json:"low_kbps"`
	Kbps      float64 `json:"kbps"`
	HighKbps  float64 `json:"high_kbps"`
	PriorKbps float64 `json:"prior_kbps"`
}

// regions lists the regions that have viewers, with the most first.
func (s server) regions(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r.URL.Query())
	if err != nil {
		return err
	}
	priors, search := s.Priors(), strings.ToLower(strings.TrimSpace(query.Search))
	list := regionList{Service: ratesOf(priors, regions.Service), Regions: []regionRates{}}
	for id, summary := range priors.Summaries() {
		if id != regions.Service && summary.Viewers() > 0 && strings.Contains(strings.ToLower(summary.Name), search) {
			list.Regions = append(list.Regions, regionRates{Region: summary.Name, id: id, viewers: summary.Viewers()})
		}
	}
	slices.SortFunc(list.Regions, func(a, b regionRates) int {
		return cmp.Or(b.viewers-a.viewers, strings.Compare(a.Region, b.Region), cmp.Compare(a.id, b.id))
	})
	list.Total = len(list.Regions)
	list.Regions = list.Regions[min(query.Offset, list.Total):]
	list.Regions = list.Regions[:min(query.Limit, len(list.Regions))]
	for i := range list.Regions {
		list.Regions[i].Networks = ratesOf(priors, list.Regions[i].id)
	}
	return send(w, list, nil)
}

func ratesOf(priors *regions.Priors, region bandwidth.Region) []networkRates {
	rates, summary := []networkRates{}, priors.Summaries()[region]
	for network := range bandwidth.Networks {
		if summary != nil && summary.Sampled[network] > 0 {
			e, prior := summary.Evidence[network], priors.For(bandwidth.Place{Region: region, Network: network})
			rates = append(rates,
				networkRates{network.String(), summary.Sampled[network], e.LowKbps, e.Kbps, e.HighKbps, math.Round(prior.Kbps)})
		}
	}
	return rates
}
