package admission

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestAFailedPipeIsLoggedShownAndReplaced(t *testing.T) {
	var log bytes.Buffer
	m := NewWaitMeter(slog.New(slog.NewTextHandler(&log, nil)))
	writers, opened := make(chan *os.File, 3), 0
	seenDown := make(chan struct{})
	m.retryAfter = time.Millisecond
	m.openPipe = func() (r, w *os.File, err error) {
		opened++
		if opened == 2 {
			<-seenDown
			return nil, nil, errors.New("too many open files")
		}
		r, w, err = os.Pipe()
		writers <- w
		return r, w, err
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx) })
	await := func(up bool) {
		t.Helper()
		for end := time.Now().Add(30 * time.Second); m.Up() != up; time.Sleep(time.Millisecond) {
			if time.Now().After(end) {
				t.Fatal("Up never became", up)
			}
		}
	}
	(<-writers).Close()
	await(false)
	close(seenDown)
	await(true)
	stop()
	running.Wait()
	text := log.String()
	if strings.Count(text, "overload is not being shed") != 1 || strings.Count(text, "measured again") != 1 {
		t.Errorf("the log has %s", text)
	}
}
