package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"feedfit/handlers/client"
	"feedfit/playback"
	"feedfit/rerank"
)

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}, Timeout: 5 * time.Second}

// call sends a POST with the report, or a GET if sent is nil.
func call[Answer, Play any](ctx context.Context, url string, sent *report[Play]) (answer Answer, err error) {
	method, body := http.MethodGet, new(bytes.Buffer)
	if sent != nil {
		method, err = http.MethodPost, json.NewEncoder(body).Encode(sent)
	}
	req, reqErr := http.NewRequestWithContext(ctx, method, url, body)
	if err := cmp.Or(err, reqErr); err != nil {
		return answer, err
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&answer)
	if resp.StatusCode != http.StatusOK {
		err = errors.New(resp.Status)
	}
	return answer, err
}

type report[Play any] struct {
	Ticket    string            `json:"ticket"`
	Downloads []client.Download `json:"downloads,omitempty"`
	Plays     []Play            `json:"plays"`
}

// play spells out the zeros that PlayMetrics leaves out.
type play struct {
	Ticket        string  `json:"ticket"`
	StartupMs     float64 `json:"startup_ms"`
	Stalls        int64   `json:"stalls"`
	LargeSwitches int64   `json:"large_switches"`
	DegradedShare float64 `json:"degraded_share"`
}

// viewer plays one client after another, from its own set of client ids.
type viewer struct {
	*Demo
	app    int
	server client.Client
	rng    *rand.Rand
	met    map[int]bool
}

func newViewer(d *Demo, url string, app int) *viewer {
	return &viewer{
		d, app, client.Client{URL: url, Timeout: time.Second}, rand.New(rand.NewPCG(uint64(app), 1)), map[int]bool{},
	}
}

func (v *viewer) logNormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*v.rng.NormFloat64())
}

func (v *viewer) download(cluster playback.Cluster) []client.Download {
	const rttMs = 45.0
	kbps := map[playback.Cluster]float64{playback.Poor: 900, playback.Fair: 2900, playback.Good: 10_000}[cluster]
	ms := v.logNormal(2000, 0.3)
	return []client.Download{{Bytes: int64(v.logNormal(kbps, 0.25) * ms / 8), DurationMs: rttMs + ms, TTFBMs: new(rttMs)}}
}

// clip lasts 5 to 30 s, at about 1.5 Mbit/s.
func (v *viewer) clip() client.Queued {
	ms := 5000 + 25_000*v.rng.Float64()
	return client.Queued{
		DurationMs: ms, WatchMs: v.logNormal(0.55*ms, 0.4), SizeBytes: int64(v.logNormal(1500, 0.5) * ms / 8),
	}
}

// visit gives up quietly on a failure, as an app would.
func (v *viewer) visit(ctx context.Context) {
	const clients = 1000
	number, cohort := v.rng.IntN(clients), newCohort
	if number%5 < 2 {
		cohort = v.fleet.Cohorts[(v.app+number/5)%len(v.fleet.Cohorts)]
	}
	req := client.Request{ClientID: fmt.Sprint("simulated-", v.app, "-", number), Device: cohort.Device}
	// These viewers report no watch time, so they name a strategy to stay out of the experiment.
	req.Strategy, req.Player = string(rerank.Expected), &client.Player{SegmentMs: 2000}
	if !v.met[number] {
		v.met[number], req.Downloads = true, v.download(cohort.Cluster)
	}
	for i := range 12 {
		clip := v.clip()
		req.Candidates = append(req.Candidates, client.Candidate{
			ID: fmt.Sprint("v", i), Score: clip.WatchMs / 1000, Content: cohort.Content.String(),
			DurationMs: clip.DurationMs, WatchMs: clip.WatchMs, SizeBytes: clip.SizeBytes,
		})
	}
	if req.Downloads == nil {
		playing := v.clip()
		playing.CachedBytes = playing.SizeBytes / 3
		req.Queued = []client.Queued{playing, v.clip()}
	}
	slices.SortFunc(req.Candidates, func(a, b client.Candidate) int { return cmp.Compare(b.Score, a.Score) })
	list := v.server.Rerank(ctx, &req)
	if list.Fallback != nil {
		return
	}
	sent := report[play]{Ticket: list.Videos[0].Ticket, Downloads: v.download(cohort.Cluster)}
	for _, video := range list.Videos {
		place, _ := v.catalogue.Find(video.Treatment)
		odds := v.fleet.Odds(cohort, v.catalogue.Treatments[place])
		if cohort == newCohort && video.Treatment == *v.broken.Load() {
			odds.Stall += 0.1
		}
		p := odds.Play(v.rng)
		sent.Plays = append(sent.Plays, play{video.Ticket, p.StartupMs, p.Stalls, p.LargeSwitches, p.DegradedShare})
	}
	_, _ = call[struct{}](ctx, v.server.URL+"/report", &sent)
}
