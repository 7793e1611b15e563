package main

import (
	"encoding/json"
	"io/fs"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"feedfit/handlers/client"
	"feedfit/loadtest/replay"
	"feedfit/playback/session"
)

// site is the app's own server, and its media server. A page tells it all that it needs, so it may restart at any time.
type site struct {
	root    string // the clone's top folder
	feedfit *client.Client
	reports http.Handler
	media   fs.FS
	clips   []*clip
	traces  []replay.Trace

	mu      sync.Mutex
	viewers []*viewer // only the newest
}

const (
	mostViewers   = 1000
	mostBodyBytes = 64 << 10
	// unknownKbps is a viewer's link until the page names one.
	unknownKbps = 1500
)

var (
	viewerID = regexp.MustCompile(`^[\w-]{1,64}$`)
	// mediaFile keeps back whatever else is in the folder of clips.
	mediaFile = regexp.MustCompile(`(?i)\.(m3u8|mp4|mov|m4[asv]|cmf[av]|ts|aac|mp3|vtt|key|png|jpe?g)$`)
)

// viewer is one session of one app, on a link of its own.
type viewer struct {
	id string
	throttle
}

func newSite(root string, feedfit *url.URL, mediaDir string, clips []*clip, traces []replay.Trace) *site {
	return &site{
		root: root, media: os.DirFS(mediaDir), clips: clips, traces: traces,
		// The default timeout is for a feedfit that does not share its cores with a browser.
		feedfit: &client.Client{URL: feedfit.String(), Timeout: 5 * time.Second},
		reports: httputil.NewSingleHostReverseProxy(feedfit),
	}
}

func (s *site) routes() *http.ServeMux {
	mux := http.NewServeMux()
	for prefix, folder := range map[string]string{
		"": "examples/swipe/page", "/feedfit": "clients/web/src",
		"/hls.js": "node_modules/hls.js/dist", "/mp4box": "node_modules/mp4box/dist",
	} {
		mux.Handle("GET "+prefix+"/", http.StripPrefix(prefix, http.FileServerFS(os.DirFS(filepath.Join(s.root, folder)))))
	}
	mux.Handle("POST /report", s.reports)
	mux.HandleFunc("POST /viewers/{viewer}/link", s.withViewer(s.serveLink))
	mux.HandleFunc("POST /viewers/{viewer}/list", s.withViewer(s.serveList))
	mux.HandleFunc("GET /viewers/{viewer}/media/{file...}", s.withViewer(s.serveMedia))
	return mux
}

// viewer finds one, or adds one and starts the clock of its link.
func (s *site) viewer(id string) *viewer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.viewers, func(v *viewer) bool { return v.id == id }); i >= 0 {
		return s.viewers[i]
	}
	v := &viewer{id, throttle{began: time.Now(), link: session.Steady(unknownKbps)}}
	s.viewers = append(s.viewers[max(0, len(s.viewers)+1-mostViewers):], v)
	return v
}

func (s *site) withViewer(next func(*viewer, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !viewerID.MatchString(r.PathValue("viewer")) {
			http.Error(w, "a viewer's id is up to 64 letters, digits and dashes", http.StatusBadRequest)
			return
		}
		next(s.viewer(r.PathValue("viewer")), w, r)
	}
}

func (s *site) serveLink(v *viewer, w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Kbps float64 // a steady rate, or 0 for a trace
		Seed uint64  // chooses the trace, and the point in it
	}
	if !readJSON(w, r, &asked) {
		return
	}
	if asked.Kbps > 0 {
		v.setLink(session.Steady(asked.Kbps))
	} else {
		v.setLink(drawTrip(s.traces, rand.New(rand.NewPCG(asked.Seed, 0))))
	}
	writeJSON(w, struct{}{})
}

// drawTrip prefers a point at which a video can start, since a page that opens in an outage looks broken.
func drawTrip(traces []replay.Trace, rng *rand.Rand) (link session.Link) {
	const draws, openingMs, leastKbps = 20, 3000, 800
	for range draws {
		link = traces[rng.IntN(len(traces))].From(rng.Float64())
		if _, bytes := link.Transfer(0, openingMs, math.Inf(1)); 8*bytes/openingMs >= leastKbps {
			break
		}
	}
	return link
}

func (s *site) serveList(v *viewer, w http.ResponseWriter, r *http.Request) {
	var asked listRequest
	if readJSON(w, r, &asked) {
		writeJSON(w, s.nextList(r.Context(), v, asked.request(), recommend(s.clips, &asked)))
	}
}

func (s *site) serveMedia(v *viewer, w http.ResponseWriter, r *http.Request) {
	if !mediaFile.MatchString(r.PathValue("file")) {
		http.NotFound(w, r)
		return
	}
	// There are few clips, and one that comes round again stands for a new video.
	w.Header().Set("Cache-Control", "no-store")
	v.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, s.media, r.PathValue("file"))
	}), w, r)
}

// readJSON answers a bad body itself, and says false.
func readJSON(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostBodyBytes)).Decode(into)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // A failed write means that the page has gone.
}
