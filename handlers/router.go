// Package handlers is the HTTP around package feed: routes, access, wire
// types and errors. docs/api.md is the contract that it keeps.
package handlers

import (
	_ "embed"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/time/rate"

	"feedfit/handlers/feed"
	"feedfit/playback/live"
)

// Options are what a listener's routes need.
type Options struct {
	Feed    *feed.Service
	Metrics *Metrics
	Gate    *Gate
	Keys    []string // the listener's bearer keys; none leaves it open
	Log     *slog.Logger

	// The admin listener's.
	Learner   *live.Learner
	Export    func(io.Writer) error
	Rotate    func() error // the ticket keys
	Simulated bool         // the dashboard says that its data is
}

type server struct {
	Options
	storeFaults *rate.Sometimes // keeps a full disk from flooding the log
}

// Main returns the main listener's routes, with its codecs compiled.
func Main(o Options) (http.Handler, error) {
	if err := warmCodecs(); err != nil {
		return nil, fmt.Errorf("compile JSON codecs: %w", err)
	}
	s := server{o, &rate.Sometimes{Interval: time.Minute}}
	r := s.newRouter()
	r.Post("/rerank", s.handle(o.Metrics.measure("rerank", requireKey(o.Keys, "FEEDFIT_API_KEY", o.Gate.admit(o.Gate.planIsLate, s.rerank)))))
	r.Post("/report", s.handle(fromAnyOrigin(o.Metrics.measure("report", o.Gate.admit(o.Gate.reportIsLate, s.report)))))
	r.Options("/report", s.handle(fromAnyOrigin(preflight)))
	r.Get("/openapi.json", s.handle(fromAnyOrigin(describe)))
	for path, probe := range map[string]handler{"/healthz": healthz, "/readyz": s.readyz} {
		r.Get(path, s.handle(probe))
		r.Head(path, s.handle(probe))
	}
	return r, nil
}

// newRouter returns a router whose own refusals are problems too.
func (s server) newRouter() *chi.Mux {
	mux := chi.NewRouter()
	unrouted := s.handle(func(w http.ResponseWriter, r *http.Request) error {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost} {
			if mux.Match(chi.NewRouteContext(), method, r.URL.Path) {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			return refuse(http.StatusNotFound, "no endpoint at %s", excerpt(r.URL.Path))
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		return refuse(http.StatusMethodNotAllowed, "%s takes %s", excerpt(r.URL.Path), strings.Join(allowed, " or "))
	})
	mux.NotFound(unrouted)
	mux.MethodNotAllowed(unrouted)
	return mux
}

//go:embed openapi.json
var openAPI []byte

func describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header()["Content-Type"] = jsonType
	_, _ = w.Write(openAPI) // a failed write means that the caller has gone
	return nil
}

func healthz(w http.ResponseWriter, _ *http.Request) error {
	w.Header()["Content-Type"] = jsonType
	_, _ = io.WriteString(w, `{"status":"ok"}`+"\n") // a failed write means that the prober has gone
	return nil
}

func (s server) readyz(w http.ResponseWriter, r *http.Request) error {
	if s.Gate.draining.Load() {
		return refuse(http.StatusServiceUnavailable, "shutting down")
	}
	return healthz(w, r)
}
