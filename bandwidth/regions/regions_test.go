package regions

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"feedfit/bandwidth"
)

// world is a table with its own clock and clients.
type world struct {
	table   Table
	now     time.Time
	clients uint64
}

func newWorld() *world { return &world{table: Table{}, now: time.Unix(1_800_000_000, 0)} }

func at(region string, network bandwidth.Network) bandwidth.Place {
	return bandwidth.Place{Region: bandwidth.RegionOf(region), Network: network}
}

func (w *world) observe(client uint64, place bandwidth.Place, kbps float64) Observation {
	var key bandwidth.ClientKey
	binary.LittleEndian.PutUint64(key[4:], client)
	return Observe(key, bandwidth.Rate{Place: place, Kbps: kbps}, w.now)
}

// visit brings new clients who all get one rate.
func (w *world) visit(clients int, place bandwidth.Place, kbps float64) {
	for range clients {
		w.clients++
		w.table.Add(w.observe(w.clients, place, kbps), w.now)
	}
}

func (w *world) prior(place bandwidth.Place) bandwidth.Prior {
	for _, r := range w.table {
		r.Review(w.now)
	}
	return w.table.Priors().For(place)
}

func (w *world) requireKbps(t *testing.T, place bandwidth.Place, low, high float64) {
	t.Helper()
	if got := w.prior(place).Kbps; !(got >= low && got <= high) {
		t.Errorf("the prior on %v is %.0f kbit/s, want %v to %v", place.Network, got, low, high)
	}
}

func TestANewcomerGetsTheRegionsMedianAndRange(t *testing.T) {
	rng, model := rand.New(rand.NewPCG(1, 0)), bandwidth.DefaultModel()
	for range 100 {
		w, place := newWorld(), at("here", bandwidth.Network(rng.IntN(int(bandwidth.Cellular+1))))
		w.clients = rng.Uint64()
		w.visit(1000, at("elsewhere", place.Network), 200*math.Pow(500, rng.Float64()))
		median, below, above := 500*math.Pow(200, rng.Float64()), 0.2+rng.Float64(), 0.2+0.8*rng.Float64()
		rates := make([]float64, 400)
		for i := range rates {
			z := rng.NormFloat64()
			rates[i] = median * math.Exp(below*min(z, 0)+above*max(z, 0))
			w.visit(1, place, rates[i])
		}
		for _, horizon := range []bandwidth.Horizon{bandwidth.NextSeconds, bandwidth.NextMinute} {
			f := model.ForecastFrom(w.prior(place), new(bandwidth.History), w.now, place.Network, horizon)
			outside := func(kbps float64) bool { return kbps < f.LowKbps() || kbps > f.HighKbps() }
			inside := float64(len(slices.DeleteFunc(slices.Clone(rates), outside))) / 400
			if math.Abs(f.Kbps/median-1) > 0.3 || inside < 0.7 || inside > 0.9 {
				t.Errorf("median %.0f, sides %.1f and %.1f: %+v holds %.2f", median, below, above, f, inside)
			}
		}
	}
}

func TestHowMuchLinksSwingIsLearntFromThoseWatchedForLong(t *testing.T) {
	w, here := newWorld(), at("here", bandwidth.WiFi)
	w.visit(300, here, 5000)
	w.visit(300, here, 40_000)
	if got := w.prior(here).Variability; got != 1 {
		t.Errorf("brief visits give %v", got)
	}
	for client := range 100 {
		key := bandwidth.ClientKey{5: byte(client), 15: 1}
		w.table.Add(Observe(key, bandwidth.Rate{Place: here, Kbps: 20_000, Variability: 0.1}, w.now.Add(time.Hour)), w.now)
	}
	if got := w.prior(here).Variability; got < 0.1 || got > 0.13 {
		t.Errorf("steady links give %v", got)
	}
}

func TestEachSourceCountsAsFarAsItsEvidenceGoes(t *testing.T) {
	w, here := newWorld(), at("here", bandwidth.Cellular4G)
	w.visit(2, at("elsewhere", bandwidth.Cellular4G), 30_000)
	if got, want := w.prior(here), bandwidth.Cellular4G.Prior(); got != want || (*Priors)(nil).For(here) != want {
		t.Errorf("two viewers give %+v", got)
	}
	w.visit(2000, at("elsewhere", bandwidth.Cellular4G), 30_000)
	w.requireKbps(t, here, 28_000, 32_000)
	w.visit(12, here, 1000)
	w.requireKbps(t, here, 3000, 10_000)
	if spread := w.prior(here).Spread; spread < 0.4 {
		t.Errorf("sources that disagree give a spread of %v", spread)
	}
	w.visit(100, here, 1000)
	w.requireKbps(t, at(" HERE", bandwidth.Cellular4G), 950, 1150)
	w.requireKbps(t, at("", bandwidth.Cellular4G), 28_000, 32_000)
}

func TestViewersStandInOnlyForNetworksLikeTheirs(t *testing.T) {
	w := newWorld()
	w.visit(300, at("here", bandwidth.Cellular4G), 20_000)
	for _, network := range []bandwidth.Network{bandwidth.Cellular, bandwidth.Cellular5G, bandwidth.Unknown} {
		w.requireKbps(t, at("here", network), 19_000, 21_000)
	}
	w.requireKbps(t, at("here", bandwidth.WiFi), 12_000, 12_000)
	w.requireKbps(t, at("here", bandwidth.Cellular3G), 1000, 1000)
	w.visit(60, at("here", bandwidth.Cellular5G), 90_000)
	w.requireKbps(t, at("here", bandwidth.Cellular5G), 80_000, 95_000)
	w.visit(300, at("there", bandwidth.Unknown), 400)
	w.requireKbps(t, at("there", bandwidth.Cellular3G), 380, 430)
}

func TestOneClientCountsLittleHoweverMuchItSends(t *testing.T) {
	w, here := newWorld(), at("here", bandwidth.WiFi)
	w.visit(30, here, 2000)
	before := w.prior(here)
	for range 10_000 {
		w.now = w.now.Add(time.Minute)
		w.table.Add(w.observe(999, here, 1e6), w.now)
	}
	if after := w.prior(here); after.Kbps > 1.05*before.Kbps || after.Upside > before.Upside+0.02 {
		t.Errorf("%+v became %+v", before, after)
	}
}

func TestLongSessionsAreNoLikelierToBeSampled(t *testing.T) {
	w, here := newWorld(), at("here", bandwidth.WiFi)
	w.visit(6000, here, 1000)
	for range 10 {
		for client := range uint64(3000) {
			w.table.Add(w.observe(1e6+client, here, 50_000), w.now)
		}
	}
	w.requireKbps(t, here, 950, 1100)
}

func TestARegionFollowsAChangeAndForgetsInTheEnd(t *testing.T) {
	w, here := newWorld(), at("here", bandwidth.WiFi)
	w.visit(5000, here, 1000)
	w.now = w.now.Add(2 * time.Hour)
	w.visit(400, here, 9000)
	w.requireKbps(t, here, 8500, 9500)
	w.now = w.now.Add(bandwidth.MaxAge + 2*time.Hour)
	w.requireKbps(t, here, 12_000, 12_000)
	if surplus := w.table.Surplus(w.now); len(surplus) != 2 {
		t.Errorf("%v are surplus", surplus)
	}
}

func TestMadeUpRegionsDoNotPushOutRealOnes(t *testing.T) {
	w, here := newWorld(), at("here", bandwidth.WiFi)
	w.visit(100, here, 1000)
	w.prior(here)
	for i := range 3 * MaxRegions {
		w.now = w.now.Add(time.Second)
		w.visit(1, at(fmt.Sprint(i), bandwidth.WiFi), 50_000)
		if i%100 == 99 {
			for _, id := range w.table.Surplus(w.now) {
				delete(w.table, id)
			}
		}
	}
	if len(w.table) > MaxRegions+1 || len(w.table) < MaxRegions*9/10 {
		t.Errorf("%d regions are held", len(w.table))
	}
	w.requireKbps(t, here, 950, 1150)
}

func TestObservationsAndRegionsAreStoredWhole(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(2, 0)), newWorld()
	observations := []Observation{Naming("here")}
	for client := range uint64(300) {
		place := at("here", bandwidth.Network(rng.IntN(int(bandwidth.Networks))))
		observations = append(observations, w.observe(client, place, math.Pow(10, 8*rng.Float64())))
	}
	for _, o := range observations {
		var back Observation
		encoded, _ := o.AppendBinary(nil)
		if err := back.UnmarshalBinary(encoded); err != nil || back != o || back.UnmarshalBinary(encoded[:14]) == nil {
			t.Fatalf("%v: %+v, want %+v", err, back, o)
		}
		w.table.Add(o, w.now.UTC())
	}

	region, loaded := w.table[bandwidth.RegionOf("here")], new(Region)
	region.Review(w.now)
	region.reviewed = time.Time{}
	text, _ := json.Marshal(region)
	if err := json.Unmarshal(text, loaded); err != nil || !loaded.Valid() || !reflect.DeepEqual(loaded, region) {
		t.Errorf("%v: %+v", err, loaded)
	}
}
