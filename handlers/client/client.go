// Package client calls feedfit from a recommendation server. It needs only the
// standard library, and always gives a list: on any failure, the caller's own.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// DefaultTimeout is how long a call may take in all.
const DefaultTimeout = 100 * time.Millisecond

// Client is safe for concurrent use. Only URL is required.
type Client struct {
	URL     string // the address of the main listener, such as http://feedfit:8080
	Key     string // the service's FEEDFIT_API_KEY
	Timeout time.Duration
	HTTP    *http.Client
}

// dialer needs a timeout because net/http goes on connecting after its call has ended. Without it, each call to a
// host that is gone would hold a socket for minutes.
var dialer = &net.Dialer{Timeout: 3 * time.Second}

// defaultHTTP keeps enough connections for a busy server, and drops them before feedfit does.
var defaultHTTP = &http.Client{
	Transport: &http.Transport{
		MaxIdleConnsPerHost: 256, IdleConnTimeout: 90 * time.Second, ForceAttemptHTTP2: true,
		DialContext: dialer.DialContext, TLSHandshakeTimeout: 5 * time.Second,
	},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Rerank returns feedfit's list, or else the request's first videos, with the reason in Fallback. It never retries.
func (c *Client) Rerank(ctx context.Context, req *Request) *List {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, DefaultTimeout))
	defer cancel()
	own := ownList(req)
	list, reason, err := c.ask(ctx, req)
	if err == nil {
		reason, err = BadAnswer, check(req, list.Videos, len(own))
	}
	switch {
	case err == nil:
		return list
	case errors.Is(err, context.DeadlineExceeded):
		reason = Timeout
	case errors.Is(err, context.Canceled):
		reason = Canceled
	}
	list = &List{Videos: own, Fallback: &Fallback{reason, err}}
	if req.Player != nil {
		list.Strategy = "as_sent"
	}
	return list
}

func (c *Client) ask(ctx context.Context, req *Request) (*List, Reason, error) {
	const mostBytes = 8 << 20
	sent := *req
	if sent.Candidates == nil {
		sent.Candidates = []Candidate{} // The service takes null for a missing field.
	}
	body, err := json.Marshal(&sent)
	if err != nil {
		return nil, BadRequest, err
	}
	url := strings.TrimSuffix(c.URL, "/") + "/rerank"
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, Unreachable, err
	}
	call.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		call.Header.Set("Authorization", "Bearer "+c.Key)
	}
	if req.RequestID != "" {
		call.Header.Set("X-Request-Id", req.RequestID)
	}
	if req.TraceParent != "" {
		call.Header.Set("Traceparent", req.TraceParent)
	}
	answer, err := cmp.Or(c.HTTP, defaultHTTP).Do(call)
	if err != nil {
		return nil, Unreachable, err
	}
	defer answer.Body.Close()
	body, err = io.ReadAll(io.LimitReader(answer.Body, mostBytes))
	if err != nil {
		return nil, Unreachable, err
	}
	if answer.StatusCode != http.StatusOK {
		var problem struct{ Detail string }
		_ = json.Unmarshal(body, &problem) // A proxy's error page has no detail.
		return nil, reasonOf(answer.StatusCode), fmt.Errorf("%s: %s", answer.Status, problem.Detail)
	}
	list := new(List)
	return list, BadAnswer, json.Unmarshal(body, list)
}

func reasonOf(status int) Reason {
	switch status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return Overloaded
	case http.StatusUnauthorized, http.StatusForbidden:
		return Unauthorized
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return BadRequest
	}
	return ServerError
}

// check makes sure that the caller can index its candidates by the answer.
func check(req *Request, videos []Video, want int) error {
	// The service looks further ahead than ownList, so under a gap it may find a longer list.
	if len(videos) != want && (req.MinGroupGap <= 0 || len(videos) == 0 || len(videos) > req.count()) {
		return fmt.Errorf("%d videos, where there should be %d", len(videos), want)
	}
	seen := make(map[int]bool, want)
	for _, v := range videos {
		if v.Index < 0 || v.Index >= len(req.Candidates) || req.Candidates[v.Index].ID != v.ID || seen[v.Index] {
			return fmt.Errorf("video %.60q is not candidate %d, or is repeated", v.ID, v.Index)
		}
		seen[v.Index] = true
	}
	return nil
}
