package handlers

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"feedfit/handlers/client"
)

func listed(l *client.List) (text string) {
	for _, v := range l.Videos {
		text += fmt.Sprint(v.ID, "@", v.Index, v.Rendition, " ")
		if v.PreloadMs > 0 {
			text += fmt.Sprint(v.PreloadMs, "ms ", v.PreloadBytes, "B ")
		}
	}
	return text
}

func TestTheClientsFallbackIsTheTopStrategy(t *testing.T) {
	server := httptest.NewServer(newSite(t, "s3cret").main)
	defer server.Close()
	working := client.Client{URL: server.URL + "/", Key: "s3cret", Timeout: time.Minute}
	broken := client.Client{URL: server.URL, Timeout: time.Minute}
	rng, compared := rand.New(rand.NewPCG(1, 0)), 0
	for range 500 {
		req := client.Request{Strategy: "top", Count: rng.IntN(8), MaxPerGroup: rng.IntN(3), Kbps: 7000}
		req.Keep = []string{"", "order", "list"}[rng.IntN(3)]
		req.MinGroupGap, req.MaxKbps = rng.IntN(2)*rng.IntN(3), []float64{0, 0, 500, 100}[rng.IntN(4)]
		stream := rng.IntN(2) == 0
		for range rng.IntN(12) {
			c := client.Candidate{ID: fmt.Sprint(rng.IntN(20)), Score: rng.Float64(), SizeBytes: 1}
			c.Group = []string{"", "a", "b"}[rng.IntN(3)]
			if stream {
				c.DurationMs = float64(1000 + rng.IntN(8000))
				req.Queued = []client.Queued{{DurationMs: 9000, SizeBytes: 1, Group: "a"}}
			}
			if rng.IntN(3) == 0 {
				c.SizeBytes, c.Renditions = 0, []client.Rendition{
					{ID: "hd", Kbps: 900, SizeBytes: 1e6}, {ID: "sd", Kbps: 300, SizeBytes: 1, Score: new(0.0)},
				}
			}
			if rng.IntN(8) == 0 {
				c.Pin = new(rng.IntN(4))
			}
			req.Candidates = append(req.Candidates, c)
		}
		served, own := working.Rerank(t.Context(), &req), broken.Rerank(t.Context(), &req)
		if served.Fallback == nil {
			compared++
		} else if !strings.Contains(served.Fallback.Error(), ".pin: ") {
			t.Fatal(served.Fallback)
		}
		if req.MinGroupGap > 0 && len(own.Videos) < len(served.Videos) {
			compared-- // Only the service tries other orders to fill the list.
			continue
		}
		equal(t, "list", listed(own)+string(own.Fallback.Reason), listed(served)+"unauthorized")
	}
	equal(t, "most were served", compared > 300, true)
}

func TestTheClientDoesNotTakeAForgottenSizeForAFreeVideo(t *testing.T) {
	server := httptest.NewServer(newSite(t, "").main)
	defer server.Close()
	sized := client.Candidate{ID: "a", Score: 1, DurationMs: 900, SizeBytes: 1}
	ladder := client.Candidate{ID: "b", Score: 1, DurationMs: 900, Renditions: []client.Rendition{{ID: "sd", Kbps: 300}}}
	for field, req := range map[string]client.Request{
		"candidates[1]":               {Candidates: []client.Candidate{sized, {ID: "b", Score: 1, DurationMs: 900}}},
		"candidates[1].renditions[0]": {Candidates: []client.Candidate{sized, ladder}},
		"queued[0]":                   {Candidates: []client.Candidate{sized}, Queued: []client.Queued{{DurationMs: 900}}},
	} {
		list := (&client.Client{URL: server.URL, Timeout: time.Minute}).Rerank(t.Context(), &req)
		want := "bad_request: 400 Bad Request: " + field + ".size_bytes: is required"
		if !strings.HasPrefix(fmt.Sprint(list.Fallback), want) || len(list.Videos) != len(req.Candidates) {
			t.Errorf("%s, for %v; want %s", listed(list), list.Fallback, want)
		}
	}
}

func TestTheClientSaysWhyItFellBack(t *testing.T) {
	req := &client.Request{ClientID: "u", Count: 1, Kbps: 4000, Candidates: []client.Candidate{
		{ID: "a", Score: 9, SizeBytes: 9e6}, {ID: "b", Score: 5, SizeBytes: 1e5},
	}}
	check := func(ctx context.Context, h http.HandlerFunc, timeout time.Duration, want client.Reason) {
		t.Helper()
		server := httptest.NewServer(h)
		defer server.Close()
		if h == nil {
			server.Close()
		}
		list := (&client.Client{URL: server.URL, Timeout: timeout}).Rerank(ctx, req)
		if want == "" {
			got := fmt.Sprint(listed(list), list.Fallback == nil, list.Videos[0].Ticket != "", len(list.Treatments))
			equal(t, "list", got, "b@1 true true 1")
		} else if list.Fallback == nil || listed(list) != "a@0 " || list.Fallback.Reason != want {
			t.Errorf("%s, for %v; want %s", listed(list), list.Fallback, want)
		}
	}
	answers := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	s, ctx := newSite(t, ""), t.Context()
	check(ctx, s.main.ServeHTTP, time.Minute, "")
	check(ctx, nil, time.Minute, client.Unreachable)
	check(ctx, answers(502, "<html>"), time.Minute, client.ServerError)
	for _, body := range []string{
		`<html>`, `{}`, `{"videos":[{"id":"a","index":2}]}`, `{"videos":[{"id":"a","index":1}]}`,
	} {
		check(ctx, answers(200, body), time.Minute, client.BadAnswer)
	}
	check(ctx, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, 0, client.Timeout)
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	check(canceled, s.main.ServeHTTP, time.Minute, client.Canceled)
	for _, score := range []float64{-1, math.NaN()} {
		req.Candidates[1].Score = score
		check(ctx, s.main.ServeHTTP, time.Minute, client.BadRequest)
	}
	s.wait, req.Candidates[1].Score = time.Second, 1
	check(ctx, s.main.ServeHTTP, time.Minute, client.Overloaded)
}
