//go:build unix && !race

package players

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"feedfit/loadtest/valkeytest"
)

const (
	root   = "../.."
	apiKey = "a-key-for-this-test"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// start runs a program, and whatever it starts, until the test ends.
func start(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "FEEDFIT_API_KEY=" + apiKey}
	cmd.Stderr, cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It was killed.
}

func awaitServer(t *testing.T, address string) {
	t.Helper()
	valkeytest.Eventually(t, address+" answers", func() bool {
		return exec.CommandContext(t.Context(), valkeytest.Program(t, "curl"), "--noproxy", "*", address).Run() == nil
	})
}

// encodeClip makes 40 s of DASH and HLS in 2 s segments. Filler gives each rendition its bitrate.
func encodeClip(t *testing.T) (dir string) {
	args := "-loglevel error -f lavfi -i testsrc=s=32x32:r=5:d=40 -map 0 -map 0 -map 0 " +
		"-c:v libx264 -preset ultrafast -pix_fmt yuv420p -g 10 -x264-params filler=1"
	for i, kbps := range []int{600, 1200, 2500} {
		args += fmt.Sprintf(" -b:v:%d %dk -maxrate:v:%[1]d %[2]dk -bufsize:v:%[1]d %[3]dk", i, kbps, kbps/4)
	}
	dir = t.TempDir()
	run(t, dir, valkeytest.Program(t, "ffmpeg"), append(strings.Fields(args), "-f", "dash", "-seg_duration", "2",
		"-hls_playlist", "1", "-adaptation_sets", "id=0,streams=v", "clip.mpd")...)
	return dir
}

// startCDN runs nginx and the shipping script as examples/production has them.
func startCDN(t *testing.T, videos, feedfit string) *url.URL {
	nginx, dir := valkeytest.Program(t, "nginx", "/usr/sbin/nginx"), t.TempDir()
	example, err := os.ReadFile(root + "/examples/production/nginx-cmcd.conf")
	must(t, err)
	cdn, log := &url.URL{Scheme: "http", Host: "127.0.0.1:" + valkeytest.FreePort(t)}, filepath.Join(dir, "cmcd.jsonl")
	settings := strings.NewReplacer("127.0.0.1:8090", cdn.Host, "/srv/videos", videos, "/var/log/nginx/cmcd.jsonl", log).
		Replace(string(example))
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		settings += kind + "_temp_path " + dir + ";\n"
	}
	settings = "daemon off; pid nginx.pid; error_log stderr crit; events {}\nhttp {\naccess_log off;\n" + settings + "}"
	if os.Geteuid() == 0 { // Its workers could not read the test's folders.
		settings = "user root; " + settings
	}
	must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(settings), 0o600))
	start(t, nginx, "-p", dir, "-c", "nginx.conf")
	awaitServer(t, cdn.String())
	start(t, root+"/examples/production/ship-cmcd.sh", log, filepath.Join(dir, "nginx.pid"), feedfit)
	return cdn
}

// programDir is where the tests build feedfit, once.
var programDir string

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(programDir)
}

var build = sync.OnceValue(func() (err error) {
	if programDir, err = os.MkdirTemp("", "feedfit-players"); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(),
		"go", "build", "-pgo=off", "-ldflags=-s", "-o", programDir, "feedfit/cmd/feedfit")
	cmd.Stderr = os.Stderr
	return cmd.Run()
})

type feedfit struct {
	t   *testing.T
	url string
}

func newFeedfit(t *testing.T) feedfit {
	must(t, build())
	return feedfit{t, "http://127.0.0.1:" + valkeytest.FreePort(t)}
}

func (f feedfit) addr() string { return strings.TrimPrefix(f.url, "http://") }

func (f feedfit) start() {
	start(f.t, filepath.Join(programDir, "feedfit"), "serve", "--listen", f.addr(),
		"--admin-listen", "127.0.0.1:0", "--max-wait", "5s", "--data-dir", f.t.TempDir())
	awaitServer(f.t, f.url)
}

type forecast struct {
	Kbps   float64
	Source string
}

// list asks for a list in stream mode.
func (f feedfit) list(client string) (ticket string, _ forecast) {
	f.t.Helper()
	const request = `{"client_id": %q, "candidates": [{"id": 1, "score": 1, "duration_ms": 9000, "size_bytes": 900000}]}`
	r, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url+"/rerank",
		strings.NewReader(fmt.Sprintf(request, client)))
	must(f.t, err)
	r.Header.Set("Authorization", "Bearer "+apiKey)
	response, err := http.DefaultClient.Do(r)
	must(f.t, err)
	defer response.Body.Close()
	var answer struct {
		Videos    [1]struct{ Ticket string }
		Bandwidth forecast
	}
	must(f.t, json.NewDecoder(response.Body).Decode(&answer))
	return answer.Videos[0].Ticket, answer.Bandwidth
}
