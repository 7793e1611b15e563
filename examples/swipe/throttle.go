package main

import (
	"context"
	"net/http"
	"sync"
	"time"

	"feedfit/playback/session"
)

// firstByteMs is how long every request waits before its answer starts, as in feedfit replay.
const firstByteMs = 40

// throttle is one viewer's link. Answers that are sent at the same time share it.
type throttle struct {
	began time.Time

	mu     sync.Mutex
	link   session.Link
	freeMs float64 // when the link has carried all that it was given
}

// setLink also changes the rate of answers that are under way.
func (t *throttle) setLink(link session.Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.link = link
}

func (t *throttle) nowMs() float64 { return float64(time.Since(t.began)) / float64(time.Millisecond) }

// sleepUntil fails if the request is cancelled first.
func (t *throttle) sleepUntil(ctx context.Context, ms float64) error {
	select {
	case <-time.After(time.Duration((ms - t.nowMs()) * float64(time.Millisecond))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// reserve takes a short turn on the link, and says when it ends and how much of the bytes it carries. Turns follow the
// link's own clock, so a late timer on a busy machine does not lower the rate.
func (t *throttle) reserve(notBeforeMs, bytes float64) (endMs, carried float64) {
	const turnMs = 40
	t.mu.Lock()
	defer t.mu.Unlock()
	startMs := max(t.freeMs, notBeforeMs)
	t.freeMs, carried = t.link.Transfer(startMs, startMs+turnMs, bytes)
	return t.freeMs, carried
}

// serve answers through the link.
func (t *throttle) serve(next http.Handler, w http.ResponseWriter, r *http.Request) {
	slow := &throttledWriter{ResponseWriter: w, throttle: t, ctx: r.Context(), startMs: t.nowMs() + firstByteMs}
	if t.sleepUntil(r.Context(), slow.startMs) == nil {
		next.ServeHTTP(slow, r)
	}
}

type throttledWriter struct {
	http.ResponseWriter
	throttle *throttle
	ctx      context.Context
	startMs  float64
}

func (w *throttledWriter) Write(body []byte) (sent int, err error) {
	for left := float64(len(body)); sent < len(body); {
		if err := http.NewResponseController(w.ResponseWriter).Flush(); err != nil {
			return sent, err
		}
		endMs, carried := w.throttle.reserve(w.startMs, left)
		if err := w.throttle.sleepUntil(w.ctx, endMs); err != nil {
			return sent, err
		}
		left -= carried
		n, err := w.ResponseWriter.Write(body[sent : len(body)-int(left)])
		sent += n
		if err != nil {
			return sent, err
		}
	}
	return sent, nil
}
