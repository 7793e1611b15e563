package handlers

import (
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const requestIDHeader = "X-Request-Id"

// passThrough gives the answer the request's id, or a new one, and its trace context if that is valid.
func passThrough(w http.ResponseWriter, r *http.Request) {
	const mostBytes = 128
	id := r.Header[requestIDHeader]
	if len(id) != 1 || id[0] == "" || len(id[0]) > mostBytes || strings.ContainsFunc(id[0], func(c rune) bool { return c <= ' ' || c > '~' }) {
		id = []string{strconv.FormatUint(rand.Uint64(), 16)}
	}
	w.Header()[requestIDHeader] = id
	if r.Header["Traceparent"] != nil {
		var format propagation.TraceContext
		format.Inject(format.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), propagation.HeaderCarrier(w.Header()))
	}
}

// logFor returns a log whose lines name the request that w answers.
func (s server) logFor(w http.ResponseWriter, r *http.Request) *slog.Logger {
	log := s.Log.With("request_id", w.Header().Get(requestIDHeader))
	if span := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))); span.IsValid() {
		return log.With("trace_id", span.TraceID().String())
	}
	return log
}
