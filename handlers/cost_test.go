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
	for _, size := range [][2]int{{12, 6}, {100, 10}, {250, 20}, {1000, 20}, {2000, 20}} {
		b.Run(fmt.Sprint(size[0], "-pick-", size[1]), func(b *testing.B) {
			s, rng := newSite(b, ""), rand.New(rand.NewPCG(1, 0))
			bodies := make([][]byte, 500)
			for client := range bodies {
				s.ok(b, "/rerank", `{"client_id":%d,"candidates":[],"downloads":[{"bytes":%d,"duration_ms":2040,"ttfb_ms":40}]}`, client, 500_000+rng.IntN(4e6))
				candidates := make([]string, size[0])
				for i := range candidates {
					candidates[i] = fmt.Sprintf(`{"id":"v%d","score":%.3f,"size_bytes":%.0f}`,
						rng.IntN(1e9), 7*math.Exp(0.6*rng.NormFloat64()), 2e6*math.Exp(0.65*rng.NormFloat64()))
				}
				bodies[client] = fmt.Appendf(nil, `{"client_id":%d,"device":"Pixel 8","count":%d,"candidates":[%s]}`, client, size[1], strings.Join(candidates, ","))
			}
			var body bytes.Reader
			r, w := httptest.NewRequest(http.MethodPost, "/rerank", nil), &sink{header: http.Header{}}
			r.Body = io.NopCloser(&body)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				body.Reset(bodies[i%len(bodies)])
				s.main.ServeHTTP(w, r) // a refusal would panic in the sink's WriteHeader
			}
		})
	}
}
