//go:build !race

package main

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"feedfit/loadtest/valkeytest"
)

// TestThePackageInChromium runs each function that clients/web/test exports, in a fresh page.
func TestThePackageInChromium(t *testing.T) {
	t.Parallel()
	fixtures := newFixtures(t)
	files, err := filepath.Glob(filepath.Join(root, "clients/web/test/*.test.js"))
	must(t, err)

	// The tests mostly wait for video to play, so more run at once than there may be cores.
	idle, lister := make(chan *tab, 6), newTestTab(t, fixtures)
	for len(idle) < cap(idle)-1 {
		idle <- newTestTab(t, fixtures)
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, file := range files {
		module := "/test/" + filepath.Base(file)
		for _, name := range evaluate[[]string](lister, "Object.keys(await import(%s))", module) {
			free := <-idle
			running.Go(func() {
				t.Run(name, func(t *testing.T) { free.runTest(t, module, name) })
				idle <- free
			})
		}
	}
}

// BenchmarkTwentySwipes makes the long form of swipes.test.js's checks, with no allowance for a busy machine.
func BenchmarkTwentySwipes(b *testing.B) {
	page := newTestTab(b, newFixtures(b))
	for _, format := range formats {
		b.Run(format, func(b *testing.B) { page.runTest(b, "/test/swipes.js", "checkSwipes", format, 20, true) })
	}
}

// newTestTab opens the page that clients/web/test runs in.
func newTestTab(t testing.TB, fixtures http.Handler) *tab {
	b := newTab(t)
	b.do(chromedp.EmulateViewport(64, 64), chromedp.ExposeFunc("setHidden", b.setHidden),
		chromedp.ExposeFunc("click", b.click), chromedp.Navigate(serve(t, fixtures).URL+"/test/"))
	return b
}

// runTest calls a function of clients/web/test, and logs its note. It leaves a fresh page for the next.
func (b *tab) runTest(t testing.TB, module, name string, args ...any) {
	page := &tab{t, b.ctx}
	defer page.do(chromedp.Reload())
	const run = "(await import('/test/helpers.js')).run(async () => (await import(%s))[%s](...%s))"
	if note := evaluate[string](page, run, module, name, append([]any{}, args...)); note != "" {
		t.Log(note)
	}
}

// click is a real one, which a browser takes as leave to play sound.
func (b *tab) click(context.Context, bool) (bool, error) {
	return true, chromedp.Do(b.ctx, chromedp.MouseClickXY(5, 5))
}

// setHidden minimises the tab's window, or brings it back.
func (b *tab) setHidden(_ context.Context, hidden bool) (bool, error) {
	window, err := chromedp.Call(b.ctx, browser.GetWindowForTarget, browser.GetWindowForTargetParams{})
	if err != nil {
		return false, err
	}
	bounds := &browser.Bounds{WindowState: browser.WindowStateNormal}
	if hidden {
		bounds.WindowState = browser.WindowStateMinimized
	}
	_, err = chromedp.Call(b.ctx, browser.SetWindowBounds, browser.SetWindowBoundsParams{
		WindowID: window.WindowID, Bounds: bounds,
	})
	return true, err
}

// The manual's examples are compiled against the package as a user gets it, far from the clone's own modules.
func TestThePackedPackageInstallsWithItsTypes(t *testing.T) {
	t.Parallel()
	needPackages(t)
	valkeytest.Program(t, "npm")
	valkeytest.Program(t, "node")
	clone, err := filepath.Abs(root)
	must(t, err)
	app := t.TempDir()
	mustRun(t, clone, "npm", "pack", "./clients/web", "--pack-destination", app)
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(app, name), []byte(text), 0o600)) }
	must(t, os.Mkdir(filepath.Join(app, "stand-in"), 0o750))
	write("stand-in/package.json", `{"name": "mp4box", "version": "2.4.1"}`)
	write("package.json", `{"type": "module", "dependencies": {"mp4box": "file:stand-in"}}`)

	// The clone's copies stand in for the registry.
	mustRun(t, app, "npm", "install", "--offline", "--no-audit", "--no-fund", "--legacy-peer-deps", "./feedfit-0.1.0.tgz")
	for _, library := range []string{"hls.js", "mp4box"} {
		must(t, os.RemoveAll(filepath.Join(app, "node_modules", library)))
		must(t, os.Symlink(filepath.Join(clone, "node_modules", library), filepath.Join(app, "node_modules", library)))
	}
	mustRun(t, app, "node", "-e", `import('feedfit/reporter').then(({Reporter}) => Reporter.prototype.flush.name);
		import('feedfit').then(({Feed}) => Feed.prototype.next.name)`)

	manual, err := os.ReadFile(filepath.Join(clone, "docs/web.md"))
	must(t, err)
	write("page.d.ts", `declare const stage: HTMLElement, element: HTMLVideoElement, ticket: string, url: string;
		declare const kbps: number, bestKbps: number, bytes: number, duration_ms: number, ttfb_ms: number;
		declare function onSwipeUp(handler: () => void): void;`)
	write("wrong.ts", "import { Feed } from 'feedfit';\n// @ts-expect-error\nnew Feed({ reportUrl: 1 });")
	args := []string{"--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", "page.d.ts", "wrong.ts"}
	examples := regexp.MustCompile("(?s)```js\n(import .*?)```").FindAllSubmatch(manual, -1)
	for i, example := range examples {
		args = append(args, "example"+strconv.Itoa(i)+".ts")
		write(args[len(args)-1], string(example[1]))
	}
	if len(examples) < 2 {
		t.Errorf("docs/web.md has %d examples", len(examples))
	}
	mustRun(t, app, filepath.Join(clone, "node_modules/.bin/tsc"), args...)
}
