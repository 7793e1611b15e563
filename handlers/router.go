// Package handlers is the HTTP around package feed: routes, wire types
// and metrics. docs/api.md is the contract that it keeps.
package handlers

import (
	_ "embed"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"feedfit/handlers/admission"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
)

// Options are what the main listener's routes need.
type Options struct {
	Feed    *feed.Service
	Metrics *Metrics
	Gate    *admission.Gate
	Keys    []string // the listener's bearer keys; with none it is open
	Log     *slog.Logger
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
	r := endpoint.NewRouter(o.Log)
	plans := admission.RequireKey(o.Keys, "FEEDFIT_API_KEY", o.Gate.AdmitPlans(s.rerank))
	r.Post("/rerank", s.handle(o.Metrics.measure("rerank", plans)))
	r.Post("/report", s.handle(endpoint.FromAnyOrigin(o.Metrics.measure("report", o.Gate.AdmitReports(s.report)))))
	cmcd := s.cmcdRoute()
	r.Post("/cmcd", cmcd)
	r.Get("/cmcd", cmcd)
	r.Options("/cmcd", s.handle(endpoint.FromAnyOrigin(endpoint.Preflight)))
	r.Options("/report", s.handle(endpoint.FromAnyOrigin(endpoint.Preflight)))
	r.Get("/openapi.json", s.handle(endpoint.FromAnyOrigin(Describe)))
	for path, probe := range map[string]endpoint.Func{"/healthz": healthz, "/readyz": s.readyz} {
		r.Get(path, s.handle(probe))
		r.Head(path, s.handle(probe))
	}
	return r, nil
}

func (s server) handle(f endpoint.Func) http.HandlerFunc { return endpoint.Serve(s.Log, f) }

//go:embed openapi.json
var openAPI []byte

// Describe answers with the main listener's OpenAPI document.
func Describe(w http.ResponseWriter, _ *http.Request) error {
	endpoint.SendJSON(w, openAPI)
	return nil
}

func healthz(w http.ResponseWriter, _ *http.Request) error {
	endpoint.SendJSON(w, []byte(`{"status":"ok"}`+"\n"))
	return nil
}

func (s server) readyz(w http.ResponseWriter, r *http.Request) error {
	if s.Gate.Draining() {
		return problem.New(http.StatusServiceUnavailable, "shutting down")
	}
	if r.URL.Query().Has("tickets") && len(s.Feed.Keys()) == 0 {
		return problem.New(http.StatusServiceUnavailable, "the store has not been reached, so there are no tickets yet")
	}
	return healthz(w, r)
}
