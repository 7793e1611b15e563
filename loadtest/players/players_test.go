//go:build unix && !race

// Package players tests CMCD from end to end: stock players in Chromium, behind a throttle, with nginx as their CDN.
package players

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"feedfit/loadtest/chromiumtest"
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
	videos, service := encodeClip(t), newFeedfit(t)
	service.start()
	cdn := startCDN(t, videos, service.url)

	links := map[string]*link{} // by client
	for player, script := range scripts {
		for _, kbps := range []float64{1000, 2400} {
			name := fmt.Sprintf("%s-%v", player, kbps)
			ticket, _ := service.list(name + "-events")
			query := url.Values{
				"player": {player}, "script": {"/node_modules/" + script}, "clip": {"/for/" + name + "-log"},
				"url": {service.url + "/cmcd?ticket=" + ticket},
			}
			own := &link{kbps: kbps, free: time.Now()}
			page := serveSite(t, cdn, own) + "/loadtest/players/players.html?" + query.Encode()
			must(t, chromedp.Do(chromiumtest.NewTab(t), chromedp.Navigate(page)))
			links[name+"-events"] = own
			if player != "shaka-5.3" { // Its requests have no mtp.
				links[name+"-log"] = own
			}
		}
	}
	for client, own := range links {
		valkeytest.Eventually(t, client+" has fetched 16 s", func() bool { return own.segments.Load() >= 8 })
	}
	for client, own := range links {
		var got forecast
		valkeytest.Eventually(t, client+" is measured", func() bool {
			_, got = service.list(client)
			return got.Source == "measured"
		})
		t.Logf("%s: %+v", client, got)
		// Players time their own downloads, and on a busy machine they notice the ends late.
		if got.Kbps < 0.55*own.kbps || got.Kbps > 1.25*own.kbps {
			t.Errorf("%s has %+v on a link of %v kbit/s", client, got, own.kbps)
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
	hangUpOnce(t, service.addr())
	service.start()
	valkeytest.Eventually(t, "the lines arrive", func() bool {
		_, forecast := service.list("u-1")
		return forecast.Source == "measured" && forecast.Kbps > 800 && forecast.Kbps < 1100
	})
}

// hangUpOnce waits for a caller at an address, and gives it no answer.
func hangUpOnce(t *testing.T, address string) {
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	must(t, err)
	defer socket.Close()
	must(t, socket.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute)))
	conn, err := socket.Accept()
	must(t, err)
	conn.Close()
}

// serveSite serves the page, and the CDN through a link that its answers share, with 40 ms before each.
func serveSite(t *testing.T, cdn *url.URL, shared *link) string {
	proxy := httputil.NewSingleHostReverseProxy(cdn)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // Players cancel requests.
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(root)))
	mux.HandleFunc("/for/", func(w http.ResponseWriter, r *http.Request) {
		proxy.ServeHTTP(&throttled{w, shared, time.Now().Add(40 * time.Millisecond)}, r)
		if strings.Contains(r.URL.Path, "/chunk-") {
			shared.segments.Add(1)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// link keeps its own time, so a late timer on a busy machine does not lower its rate.
type link struct {
	kbps     float64
	segments atomic.Int64 // how many it has carried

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
