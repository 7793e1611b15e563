// Package problem has the errors that are shown to callers, in the form of RFC 9457.
package problem

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// Details is a refusal. Its Detail starts with the field at fault.
type Details struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	retryAfter string // the header's value, in seconds
	text       []byte // the JSON of a problem that is sent too often to encode each time
}

// ErrInternal stands for every error that is not a refusal.
var ErrInternal = New(http.StatusInternalServerError, "the service failed; its log has the cause")

// New returns a refusal with a formatted detail.
func New(status int, format string, args ...any) *Details {
	detail := fmt.Sprintf(format, args...)
	return &Details{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: detail}
}

// BadRequest returns a refusal with status 400.
func BadRequest(format string, args ...any) *Details {
	return New(http.StatusBadRequest, format, args...)
}

// RetryLater returns a refusal that asks its caller to try again in a second.
func RetryLater(status int, format string, args ...any) *Details {
	return New(status, format, args...).RetryAfter(1)
}

// RetryAfter returns a copy that asks its caller to try again after some seconds.
func (p *Details) RetryAfter(seconds int) *Details {
	later := *p
	later.retryAfter, later.text = fmt.Sprint(seconds), p.encoded()
	return &later
}

// Of returns the refusal in err. It hides any other error behind ErrInternal.
func Of(err error) *Details {
	if p, ok := errors.AsType[*Details](err); ok {
		return p
	}
	return ErrInternal
}

func (p *Details) Error() string { return p.Detail }

// Send writes the whole answer.
func (p *Details) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if p.Status == http.StatusUnauthorized {
		w.Header().Add("WWW-Authenticate", `Bearer realm="feedfit"`)
	}
	if p.retryAfter != "" {
		w.Header().Set("Retry-After", p.retryAfter)
	}
	w.WriteHeader(p.Status)
	_, _ = w.Write(p.encoded()) // A failed write means that the caller has gone.
}

func (p *Details) encoded() []byte {
	if p.text != nil {
		return p.text
	}
	text, _ := json.Marshal(p) // Strings and a number cannot fail to encode.
	return append(text, '\n')
}

// Excerpt shortens a caller's text for a message.
func Excerpt(text string) string {
	if short := fmt.Sprintf("%.60s", text); short != text {
		return short + "…"
	}
	return text
}
