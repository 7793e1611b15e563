package handlers

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"feedfit/rerank"
)

// plainRequest is how a request would be decoded with no reuse: into new memory, with nil for an absent number.
type plainRequest struct {
	rerankRequest
	Candidates []struct {
		candidate
		Score      *float64 `json:"score"`
		SizeBytes  *float64 `json:"size_bytes"`
		DurationMs *float64 `json:"duration_ms"`
		WatchMs    *float64 `json:"watch_ms"`
	} `json:"candidates"`
}

// BenchmarkDecode shows what the decoder's reused memory, and its count of a long list, are worth.
func BenchmarkDecode(b *testing.B) {
	bodies := map[string][]byte{"too-many": []byte(`{"candidates":` + list(600_000, "{}") + "}")}
	names := []string{"12", "100", "1000", "too-many"}
	for _, candidates := range []int{12, 100, 1000} {
		bodies[fmt.Sprint(candidates)] = drawBody(rand.New(rand.NewPCG(1, 0)), rerank.Stream, "", 1, candidates, 6)
	}
	for _, name := range names {
		b.Run(name+"/reused", func(b *testing.B) {
			b.ReportAllocs()
			var decoder rerankDecoder
			for b.Loop() {
				if _, err := decoder.decode(bodies[name]); (err != nil) != (name == "too-many") {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/plain", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !decodeStrictly(bodies[name], new(plainRequest)) {
					b.Fatal("refused")
				}
			}
		})
	}
}

// sonic reads long strings in blocks, and checks less there than in what is left over.
func TestMetaIsTakenOnlyIfItIsJSON(t *testing.T) {
	s := newSite(t, "")
	for _, odd := range []string{`\(`, `\u12g4`, `\u+123`, `\u12`, "\t", "\x01", `\\`, `\\(`, `\/\"\n`, `\u00e9\uD800`} {
		for _, around := range [][2]int{{0, 0}, {0, 40}, {31, 1}, {31, 70}, {63, 70}, {100, 0}} {
			text := `"` + strings.Repeat("x", around[0]) + odd + strings.Repeat("x", around[1]) + `"`
			for _, meta := range []string{text, `{` + text + `:[1]}`, `[` + text + `]`} {
				w := s.post("/rerank", `{"candidates":[{"id":1,"score":1,"size_bytes":1,"meta":`+meta+`}]}`)
				if !json.Valid([]byte(meta)) {
					requireProblem(t, w, http.StatusBadRequest, "body: not JSON")
				} else if !strings.Contains(w.Body.String(), meta) {
					t.Errorf("%s gave %s", meta, w.Body)
				}
			}
		}
	}
}
