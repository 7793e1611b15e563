package handlers

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"feedfit/rerank"
)

// sink is a ResponseWriter that costs nothing.
type sink struct {
	http.ResponseWriter
	header http.Header
}

func (s sink) Header() http.Header { return s.header }

func (sink) Write(b []byte) (int, error) { return len(b), nil }

// BenchmarkRerank is the handler without net/http, from routing to the answer's
// bytes. It shows allocations, and how time grows with the candidates.
func BenchmarkRerank(b *testing.B) {
	b.Run("stream", func(b *testing.B) { benchmarkMode(b, rerank.Stream, "") })
	b.Run("player", func(b *testing.B) {
		benchmarkMode(b, rerank.Stream, `"player":{"segment_ms":2000,"picks":"each_segment"},`)
	})
	b.Run("batch", func(b *testing.B) { benchmarkMode(b, rerank.Batch, "") })
}

// drawBody is for a client whose link is slow enough to need a search.
func drawBody(rng *rand.Rand, mode rerank.Mode, player string, client, candidates, count int) []byte {
	entries, queue := make([]string, candidates), ""
	for i := range entries {
		score, size, length := 7*math.Exp(0.6*rng.NormFloat64()), 2e6*math.Exp(0.65*rng.NormFloat64()), ""
		if mode == rerank.Stream {
			length = fmt.Sprintf(`,"duration_ms":%.0f,"watch_ms":%.0f`, size/125*math.Exp(0.5*rng.NormFloat64()), 1000*score)
			queue = `"queued":` + list(2,
				`{"duration_ms":15000,"watch_ms":8000,"size_bytes":1900000,"cached_bytes":500000}`) + ","
		}
		entries[i] = fmt.Sprintf(`{"id":"v%d","score":%.3f,"size_bytes":%.0f%s}`, rng.IntN(1e9), score, size, length)
	}
	return fmt.Appendf(nil, `{"client_id":%d,"device":"Pixel 8","count":%d,%s"candidates":[%s]}`,
		client, count, player+queue, strings.Join(entries, ","))
}

func benchmarkMode(b *testing.B, mode rerank.Mode, player string) {
	downloadMs := map[rerank.Mode]int{rerank.Stream: 8040, rerank.Batch: 2040}[mode]
	for _, size := range [][2]int{{12, 6}, {100, 10}, {250, 20}, {1000, 20}, {2000, 20}} {
		b.Run(fmt.Sprint(size[0], "-pick-", size[1]), func(b *testing.B) {
			s, rng := newSite(b, ""), rand.New(rand.NewPCG(1, 0))
			bodies := make([][]byte, 500)
			for client := range bodies {
				s.ok(b, "/rerank", `{"client_id":%d,"candidates":[],"downloads":[{"bytes":%d,"duration_ms":%d,"ttfb_ms":40}]}`,
					client, 500_000+rng.IntN(4e6), downloadMs)
				bodies[client] = drawBody(rng, mode, player, client, size[0], size[1])
			}
			var body bytes.Reader
			r, w := httptest.NewRequest(http.MethodPost, "/rerank", nil), &sink{header: http.Header{}}
			r.Body = io.NopCloser(&body)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				body.Reset(bodies[i%len(bodies)])
				s.main.ServeHTTP(w, r) // A refusal would panic in the sink's WriteHeader.
			}
		})
	}
}
