// Package admin is the admin listener: the API that openapi.json describes, the dashboard, metrics and profiles.
package admin

import (
	"embed"
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"os"
	"slices"

	pyroscope "github.com/grafana/pyroscope-go/http/pprof"

	"feedfit/bandwidth/regions"
	"feedfit/handlers/admission"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/problem"
	"feedfit/playback/live"
	"feedfit/playback/store"
	"feedfit/playback/tuning"
)

// Options are what the routes need.
type Options struct {
	Learner     *live.Host
	Export      func(io.Writer) error
	Priors      func() *regions.Priors
	Playground  endpoint.Func
	Forget      endpoint.Func
	Describe    endpoint.Func // the main listener's OpenAPI document, to which the admin document refers
	Metrics     http.Handler
	Keys        []string // bearer keys; with none, the listener is open to this machine
	MetricsKeys []string // bearer keys that open only /metrics
	Log         *slog.Logger
	Simulated   bool // the dashboard says that its data is simulated
}

type server struct{ Options }

// Routes returns the listener's routes.
func Routes(o Options) http.Handler {
	s, r := server{o}, endpoint.NewRouter(o.Log)
	handle := func(f endpoint.Func) http.HandlerFunc { return endpoint.Serve(o.Log, f) }
	r.Get("/", handle(s.dashboard))
	r.Method(http.MethodGet, "/dashboard/{file}", http.FileServerFS(dashboardFiles))
	r.Post("/api/playground", handle(o.Playground))
	r.Get("/api/cohorts", handle(s.cohorts))
	r.Get("/api/cohorts.csv", handle(s.cohortsCSV))
	r.Get("/api/cohort", handle(s.cohort))
	r.Get("/api/treatments", handle(s.treatments))
	r.Get("/api/regions", handle(s.regions))
	r.Post("/api/forget", handle(o.Forget))
	r.Get("/api/status", handle(s.status))
	r.Get("/api/history", handle(s.history))
	r.Get("/api/export", handle(s.export))
	r.Get("/api/openapi.json", handle(describe))
	r.Get("/openapi.json", handle(o.Describe))
	for action, fields := range commandFields {
		r.Post("/api/"+string(action), handle(s.command(action, fields)))
	}
	r.Method(http.MethodGet, "/metrics", o.Metrics)
	r.Get("/debug/pprof/*", pprof.Index)
	r.Get("/debug/pprof/profile", pyroscope.Profile) // pyroscope-go owns the CPU profiler while it runs.
	r.Get("/debug/pprof/trace", pprof.Trace)

	routes := endpoint.RequireSameOrigin(func(w http.ResponseWriter, req *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		r.ServeHTTP(w, req)
		return nil
	})
	if len(o.Keys) == 0 {
		return handle(endpoint.RequireLocalName(admission.RequireKey(nil, "", routes)))
	}
	metrics := admission.RequireKey(slices.Concat(o.Keys, o.MetricsKeys), "FEEDFIT_METRICS_KEY", routes)
	rest := admission.RequireKey(o.Keys, "FEEDFIT_ADMIN_KEY", routes)
	return handle(endpoint.OrPassword(func(w http.ResponseWriter, req *http.Request) error {
		if req.URL.EscapedPath() == "/metrics" {
			return metrics(w, req)
		}
		return rest(w, req)
	}))
}

//go:embed openapi.json
var openAPI []byte

func describe(w http.ResponseWriter, _ *http.Request) error {
	endpoint.SendJSON(w, openAPI)
	return nil
}

//go:embed dashboard
var dashboardFiles embed.FS

var dashboardPage = template.Must(template.ParseFS(dashboardFiles, "dashboard/index.html"))

// dashboard serves the dashboard's single page, which can load nothing from elsewhere, and cannot be framed.
func (s server) dashboard(w http.ResponseWriter, _ *http.Request) error {
	const policy = "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	_ = dashboardPage.Execute(w, s.Simulated) // A failed write means that the caller has gone.
	return nil
}

// learnerProblem turns a failure of the store into a 503, to tell it from an internal error.
func learnerProblem(err error) error {
	if errors.Is(err, live.ErrUnavailable) || errors.Is(err, store.ErrUnsaved) {
		return problem.RetryLater(http.StatusServiceUnavailable, "%v", err)
	}
	return err
}

// send answers with what the learner gave.
func send[Answer tuning.Page | live.Status | tuning.CohortDetail | treatmentList | regionList | changeList](
	w http.ResponseWriter, a Answer, err error,
) error {
	if err != nil {
		return learnerProblem(err)
	}
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	endpoint.SendJSON(w, append(text, '\n'))
	return nil
}

func (s server) status(w http.ResponseWriter, r *http.Request) error {
	status, err := s.Learner.Status(r.Context())
	return send(w, status, err)
}

// export goes through a file, so that a slow reader cannot hold up the store.
func (s server) export(w http.ResponseWriter, _ *http.Request) error {
	spool, err := os.CreateTemp("", "feedfit-export")
	if err == nil {
		defer os.Remove(spool.Name())
		defer spool.Close()
		err = s.Export(spool)
	}
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		return problem.New(http.StatusServiceUnavailable, "export: %v", err)
	}
	w.Header().Set("Content-Type", "application/jsonl")
	_, _ = io.Copy(w, spool) // A failed write means that the caller has gone.
	return nil
}
