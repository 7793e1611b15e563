// The race detector would spend minutes compiling the browser's protocol.

//go:build !race

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"

	"feedfit/loadtest/chromiumtest"
	"feedfit/loadtest/valkeytest"
)

const (
	root = "../.."
	// tinyHeight keeps decoding cheap. Filler still gives each rendition its bitrate.
	tinyHeight = 64
)

// scratch holds what the tests share, until they have all run.
var scratch struct {
	dir     string
	feedfit *service
}

func TestMain(m *testing.M) {
	valkeytest.Overlap(3)
	m.Run()
	if scratch.feedfit != nil {
		scratch.feedfit.stop()
	}
	_ = os.RemoveAll(scratch.dir)
}

// startShared builds feedfit and the fixed media side by side.
var startShared = sync.OnceValue(func() (err error) {
	if scratch.dir, err = os.MkdirTemp("", "feedfit-swipe-test"); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		scratch.feedfit, err = startService(context.Background(), root)
		return err
	})
	group.Go(func() error { return makeFixedMedia(context.Background(), scratch.dir) })
	return group.Wait()
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// needPackages skips a test, or fails it in CI, if npm ci has not been run.
func needPackages(t testing.TB) {
	t.Helper()
	if !hasPlayers(root) {
		valkeytest.Program(t, "hls.js or mp4box (run npm ci)")
	}
}

// newTestSite serves the fixed media in front of a real feedfit, and lists copies of one clip of it.
func newTestSite(t testing.TB, paths ...string) *site {
	t.Helper()
	needPackages(t)
	valkeytest.Program(t, "ffmpeg")
	must(t, startShared())
	original, err := inspectClip(t.Context(), scratch.dir, "", paths...)
	must(t, err)
	clips := make([]*clip, offerLength+repeatGap)
	for i := range clips {
		clips[i] = new(*original)
		clips[i].id, clips[i].title = fmt.Sprint("clip-", i), fmt.Sprint("Clip ", i)
	}
	return newSite(root, scratch.feedfit.url, scratch.dir, clips, nil)
}

// withTests adds the browser package's tests to a site, under /test/.
func withTests(s *site) *http.ServeMux {
	mux := s.routes()
	mux.Handle("GET /test/", http.FileServerFS(os.DirFS(filepath.Join(root, "clients/web"))))
	return mux
}

func serve(t testing.TB, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

// tab is a page of a headless Chromium that reaches only loopback.
type tab struct {
	t   testing.TB
	ctx context.Context
}

func newTab(t testing.TB) *tab { return &tab{t, chromiumtest.NewTab(t)} }

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// evaluate awaits an expression in which each %s is an argument, as JSON.
func evaluate[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		text, err := json.Marshal(arg)
		must(b.t, err)
		args[i] = text
	}
	script := fmt.Sprintf("(async () => ("+expression+"))()", args...)
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return value
}

func mustRun(t testing.TB, dir, program string, args ...string) {
	t.Helper()
	must(t, runIn(t.Context(), dir, program, args...))
}
