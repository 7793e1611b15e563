// Package chromiumtest gives tests tabs of one headless Chromium, which reaches only loopback.
package chromiumtest

import (
	"context"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"feedfit/loadtest/valkeytest"
)

// browser runs for as long as it has tabs.
var browser struct {
	sync.Mutex
	tabs int
	ctx  context.Context
	stop func()
}

// NewTab opens a tab until the test ends. It has a window, storage and connections of its own.
func NewTab(t testing.TB) context.Context {
	t.Helper()
	tab, closeTab := chromedp.NewContext(useBrowser(t), chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	if err := chromedp.Do(tab); err != nil {
		t.Fatal(err)
	}
	// chromedp asks to hear of every request and style sheet, and the browser would keep a copy of each.
	for _, command := range []string{network.Disable.Method, css.Disable.Method} {
		if err := chromedp.FromContext(tab).Target.Call(tab, command, cdp.Empty{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	return tab
}

func useBrowser(t testing.TB) context.Context {
	t.Helper()
	// The headless shell is the same engine without a browser's own interface, at half the cost.
	program := valkeytest.Program(t, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
	browser.Lock()
	defer browser.Unlock()
	if browser.tabs == 0 {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program),
			chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors,
			chromedp.Flag("disable-smooth-scrolling", true),
			chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
			chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
			// Like Safari, it then grants sound to an element, and not to a page.
			chromedp.Flag("autoplay-policy", "user-gesture-required"))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		browser.ctx, _ = chromedp.NewContext(allocator) // It ends with the allocator.
		browser.stop = stop
		if err := chromedp.Do(browser.ctx); err != nil {
			stop()
			t.Fatal(err)
		}
	}
	browser.tabs++
	t.Cleanup(func() {
		browser.Lock()
		defer browser.Unlock()
		if browser.tabs--; browser.tabs == 0 {
			browser.stop()
		}
	})
	return browser.ctx
}
