package handlers

import (
	"log/slog"
	"net/http"

	"feedfit/handlers/endpoint"
	"feedfit/handlers/problem"
)

// Public narrows the main listener's routes to those that take a ticket, and the probes. An ingress cannot
// do that by path, since the two forms of /cmcd differ only in their query.
func Public(routes http.Handler, log *slog.Logger) http.Handler {
	refuse := endpoint.Serve(log, func(http.ResponseWriter, *http.Request) error {
		return problem.New(http.StatusNotFound, "this address serves only /report, and /cmcd with a ticket in its query")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if path == "/report" || path == "/healthz" || path == "/readyz" || path == "/cmcd" && r.URL.Query().Has("ticket") {
			routes.ServeHTTP(w, r)
		} else {
			refuse(w, r)
		}
	})
}
