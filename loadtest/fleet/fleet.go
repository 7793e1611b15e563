// Package fleet simulates devices whose best player settings differ for a
// reason, and drift from month to month. Nothing in it was measured.
package fleet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"feedfit/playback"
)

// These are the paper's sizes: 50 devices of 6 cohorts, by 84 treatments.
const (
	Devices    = 50
	Treatments = 84

	families = 6
)

// traits are the causes of a device's behaviour, each in standard deviations
// from the ordinary device.
type traits struct {
	decoder  float64 // sets the bitrate that the device decodes smoothly
	memory   float64 // sets the buffer that it holds without evictions
	parallel float64 // sets how well its network stack runs requests side by side
	radio    float64 // sets the share of the link that it gets
	meter    float64 // sets how steady its bandwidth estimate is
	launch   float64 // sets how soon its decoder starts
}

// perturbed returns traits that keep a share of t, plus noise.
func (t traits) perturbed(keep, noise float64, rng *rand.Rand) traits {
	for _, trait := range []*float64{&t.decoder, &t.memory, &t.parallel, &t.radio, &t.meter, &t.launch} {
		*trait = keep**trait + noise*rng.NormFloat64()
	}
	return t
}

type link struct{ kbps, swing, rttMs float64 }

// Fleet is the devices and their links in one month. It never changes.
type Fleet struct {
	Cohorts []playback.Cohort

	devices map[string]traits
	links   [playback.Great + 1]link
}

// New draws a fleet. Devices of a family share most of their traits.
func New(devices int, rng *rand.Rand) *Fleet {
	f := &Fleet{devices: map[string]traits{}, links: [...]link{
		playback.UnknownCluster: {5000, 0.7, 90},
		playback.Poor:           {1100, 0.6, 160},
		playback.Fair:           {3200, 0.5, 90},
		playback.Good:           {10_000, 0.45, 50},
		playback.Great:          {35_000, 0.4, 25},
	}}
	var kinds [families]traits
	for i := range kinds {
		kinds[i] = traits{}.perturbed(0, 0.9, rng)
	}
	for i := range devices {
		family := rng.IntN(families)
		name := fmt.Sprintf("simulated %c%02d", 'a'+family, i+1)
		f.devices[name] = kinds[family].perturbed(1, 0.45, rng)
		for _, cluster := range []playback.Cluster{playback.Poor, playback.Fair, playback.Good} {
			for _, content := range []playback.Content{playback.SD, playback.HD} {
				f.Cohorts = append(f.Cohorts, playback.Cohort{Device: name, Cluster: cluster, Content: content})
			}
		}
	}
	return f
}

// NextMonth returns the fleet after a month of software updates and changes to the networks.
func (f *Fleet) NextMonth(rng *rand.Rand) *Fleet {
	next := &Fleet{Cohorts: f.Cohorts, devices: map[string]traits{}, links: f.links}
	for _, cohort := range f.Cohorts {
		if _, done := next.devices[cohort.Device]; !done {
			next.devices[cohort.Device] = f.devices[cohort.Device].perturbed(0.97, 0.25, rng)
		}
	}
	for i := range next.links {
		next.links[i].kbps *= math.Exp(0.08 * rng.NormFloat64())
		next.links[i].swing *= math.Exp(0.08 * rng.NormFloat64())
	}
	return next
}

// NewCatalogue draws distinct treatments of eight parameters. The first is a player's usual settings.
func NewCatalogue(size int, rng *rand.Rand) (*playback.Catalogue, error) {
	choices := [][]string{
		{"800", "300", "500", "1500"}, {"", "1500", "2500", "4000"}, {"500", "250", "1000"}, {"10000", "5000", "20000"},
		{"0.7", "0.6", "0.8", "0.9"}, {"1", "2", "3"}, {"throughput", "bola", "hybrid"}, {"1000", "250", "3000"},
	}
	var text strings.Builder
	text.WriteString(
		"treatment,start_bitrate_kbps,max_bitrate_kbps,start_buffer_ms,forward_buffer_ms," +
			"bandwidth_fraction,concurrency,abr_rule,switch_hold_ms\n")
	for seen := map[string]bool{}; len(seen) < size; {
		var row string
		for _, values := range choices {
			row += "," + values[min(len(seen), 1)*rng.IntN(len(values))]
		}
		if !seen[row] {
			seen[row] = true
			fmt.Fprintf(&text, "s%02d%s\n", len(seen), row)
		}
	}
	return playback.ReadCatalogue("simulated treatments", strings.NewReader(text.String()))
}

// TrialFile is the text of a trial of every cohort and treatment, at 5,000 plays each.
func (f *Fleet) TrialFile(catalogue *playback.Catalogue, rng *rand.Rand) []byte {
	const plays = 5000
	text := []byte("device,network_cluster,content,treatment,qoe,plays\n")
	for _, c := range f.Cohorts {
		for _, t := range catalogue.Treatments {
			text = fmt.Appendf(text, "%s,%v,%v,%s,%.2f,%d\n", c.Device, c.Cluster, c.Content, t.ID,
				f.Odds(c, t).Measure(plays, rng), plays)
		}
	}
	return text
}
