package handlers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
)

// problem is a refusal, in the form of RFC 9457.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	retryAfter string // in seconds
	text       []byte // its JSON, if it is sent too often to encode each time
}

func (p *problem) Error() string { return p.Detail }

func (p *problem) encoded() []byte {
	if p.text != nil {
		return p.text
	}
	text, _ := json.Marshal(p) // strings and a number cannot fail
	return append(text, '\n')
}

func refuse(status int, format string, args ...any) *problem {
	return &problem{"about:blank", http.StatusText(status), status, fmt.Sprintf(format, args...), "", nil}
}

func badRequest(format string, args ...any) *problem {
	return refuse(http.StatusBadRequest, format, args...)
}

var errOurFault = refuse(http.StatusInternalServerError, "the service failed; its log has the cause")

// problemOf hides any error that is not a refusal.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	return errOurFault
}

// excerpt shortens a caller's text for a message.
func excerpt(text string) string {
	if short := fmt.Sprintf("%.60s", text); short != text {
		return short + "…"
	}
	return text
}

// handler either answers or returns an error, never both.
type handler func(http.ResponseWriter, *http.Request) error

// handle answers a handler's problem, and logs any other failure as ours.
func (s server) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		passThrough(w, r)
		err := recovering(h, w, r)
		if err == nil {
			return
		}
		p := problemOf(err)
		if p == errOurFault {
			s.logFor(w, r).Error("request failed", "path", r.URL.Path, "error", err)
		}
		w.Header().Set("Content-Type", "application/problem+json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if p.Status == http.StatusUnauthorized {
			w.Header().Add("WWW-Authenticate", `Bearer realm="feedfit"`)
		}
		if p.retryAfter != "" {
			w.Header().Set("Retry-After", p.retryAfter)
		}
		w.WriteHeader(p.Status)
		_, _ = w.Write(p.encoded()) // a failed write means that the caller has gone
	}
}

func recovering(h handler, w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return h(w, r)
}
