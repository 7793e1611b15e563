//go:build unix && !race

// Package players tests CMCD from end to end: stock players in Chromium, behind a throttle, with nginx as their CDN.
package players

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"feedfit/loadtest/valkeytest"
)

var scripts = map[string]string{
	"hls.js":    "hls.js/dist/hls.min.js",
	"dash.js":   "dashjs/dist/modern/umd/dash.mediaplayer.min.js",
	"shaka-5.1": "shaka-player-5.1/dist/shaka-player.compiled.js",
	"shaka-5.3": "shaka-player/dist/shaka-player.compiled.js",
}

func TestStockPlayersAreMeasured(t *testing.T) {
	t.Parallel()
	for _, script := range scripts {
		if _, err := os.Stat(filepath.Join(root, "node_modules", script)); err != nil {
			valkeytest.Program(t, script+" (run npm ci)")
		}
	}
	browser, videos := newBrowser(t), encodeClip(t)
	service := newFeedfit(t)
	service.start()
	cdn := startCDN(t, videos, service.url)

	throttles := map[string]float64{} // by client
	for player, script := range scripts {
		for _, kbps := range []float64{1000, 2400} {
			name := fmt.Sprintf("%s-%v", player, kbps)
			ticket, _ := service.list(name + "-events")
			query := url.Values{
				"player": {player}, "script": {"/node_modules/" + script}, "clip": {"/for/" + name + "-log"},
				"url": {service.url + "/cmcd?ticket=" + ticket},
			}
			// Each page has a window of its own, since a hidden one does not play.
			tab, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
			defer closeTab()
			page := serveSite(t, cdn, kbps) + "/loadtest/players/players.html?" + query.Encode()
			must(t, chromedp.Do(tab, chromedp.Navigate(page)))
			throttles[name+"-events"] = kbps
			if player != "shaka-5.3" { // Its requests have no mtp.
				throttles[name+"-log"] = kbps
			}
		}
	}
	time.Sleep(15 * time.Second) // The players fetch in real time.
	for client, throttle := range throttles {
		_, forecast := service.list(client)
		t.Logf("%s: %+v", client, forecast)
		if forecast.Source != "measured" || forecast.Kbps < 0.75*throttle || forecast.Kbps > 1.25*throttle {
			t.Errorf("%s has %+v on a link of %v kbit/s", client, forecast, throttle)
		}
	}
}

func TestTheLogHasHeadersAndWaitsForFeedfit(t *testing.T) {
	t.Parallel()
	valkeytest.Program(t, "nginx", "/usr/sbin/nginx")
	service := newFeedfit(t)
	cdn := startCDN(t, t.TempDir(), service.url)
	// These are in the form that Media3 sends.
	for _, request := range []string{"bl=0,dl=0,mtp=4300,su", "bl=4000,dl=4000,mtp=4300", `bl=8000,mtp=900,nor="5.m4s"`} {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, cdn.String()+"/for/u-1/4.m4s", nil)
		must(t, err)
		r.Header = http.Header{"Cmcd-Request": {request}, "Cmcd-Object": {"br=700,ot=v"}, "Cmcd-Session": {`sid="a"`}}
		answer, err := http.DefaultClient.Do(r)
		must(t, err)
		answer.Body.Close()
	}
	time.Sleep(4500 * time.Millisecond) // The script tries once in this time, and fails.
	service.start()
	valkeytest.Eventually(t, "the lines arrive", func() bool {
		_, forecast := service.list("u-1")
		return forecast.Source == "measured" && forecast.Kbps > 800 && forecast.Kbps < 1100
	})
}

func newBrowser(t *testing.T) context.Context {
	program := valkeytest.Program(t, "chromium", "chromium-browser", "google-chrome")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, quit := chromedp.NewContext(allocator)
	t.Cleanup(quit)
	must(t, chromedp.Do(browser))
	return browser
}

// serveSite serves the page, and the CDN through a link that its answers share, with 40 ms before each.
func serveSite(t *testing.T, cdn *url.URL, kbps float64) string {
	shared, proxy := &link{kbps: kbps, free: time.Now()}, httputil.NewSingleHostReverseProxy(cdn)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // Players cancel requests.
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(root)))
	mux.HandleFunc("/for/", func(w http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(&throttled{w, shared, time.Now().Add(40 * time.Millisecond)}, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// link keeps its own time, so a late timer on a busy machine does not lower its rate.
type link struct {
	kbps float64
	mu   sync.Mutex
	free time.Time
}

// carry gives the time at which bytes that are ready at a time have arrived.
func (l *link) carry(bytes int, ready time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = l.free.Add(max(0, ready.Sub(l.free)) + time.Duration(8e6*float64(bytes)/l.kbps))
	return l.free
}

type throttled struct {
	http.ResponseWriter
	link  *link
	ready time.Time
}

func (w *throttled) Write(body []byte) (sent int, err error) {
	for packet := range slices.Chunk(body, 4096) {
		time.Sleep(time.Until(w.link.carry(len(packet), w.ready)))
		if _, err = w.ResponseWriter.Write(packet); err != nil {
			break
		}
		w.ResponseWriter.(http.Flusher).Flush()
		sent += len(packet)
	}
	return sent, err
}
