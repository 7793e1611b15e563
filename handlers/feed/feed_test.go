package feed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// The planner and the forecast each know the distribution, and share no code.
func TestChancesAreThoseOfTheForecast(t *testing.T) {
	catalogue, err := playback.LoadCatalogue("")
	if err != nil {
		t.Fatal(err)
	}
	service := Service{
		Model: bandwidth.DefaultModel(), Now: time.Now, Keys: func() ticket.Keyring { return nil },
		Policy: func() *playback.Policy { return &playback.Policy{Default: catalogue.Default()} },
	}
	rng := rand.New(rand.NewPCG(1, 0))
	var a Answer
	for range 200 {
		only := rerank.Video{Renditions: []rerank.Rendition{{Score: 1, Bytes: float64(1 + rng.Int64N(5e6))}}}
		req := Request{Request: rerank.Request{Count: 1, DeadlineMs: 3000, Videos: []rerank.Video{only}}}
		for range rng.IntN(5) {
			req.Downloads = append(req.Downloads, bandwidth.Download{Bytes: rng.Int64N(2e6), DurationMs: 1000})
		}
		if err := service.Rerank(&req, &a); err != nil {
			t.Fatal(err)
		}
		want := a.Forecast.AtLeast(8 * only.Renditions[0].Bytes / (req.DeadlineMs - a.Forecast.RTTMs))
		if got := a.Slots[0].POnTime; math.Abs(got-want) > 1e-9 {
			t.Fatalf("chance = %v, want %v, on %+v", got, want, a.Forecast)
		}
	}
}

// Valkey holds histories under these keys, across upgrades.
func TestClientKeysAreStable(t *testing.T) {
	if got := fmt.Sprintf("%x", clientKey("u")); got != "0bfe935e70c321c7ca3afc75ce0d0ca2" {
		t.Errorf("key = %s", got)
	}
}
