package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback/live"
)

func TestRotatedKeysAreKept(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, args []string) {
		s, stop := start(t, args...)
		report := reportOf(post(t, s.Listen+"/rerank", listRequest(1)).Videos[0].Ticket)
		ask[live.Status](t, s.Admin+"/api/rotate", "{}")
		stop()
		s, _ = start(t, args...)
		post(t, s.Listen+"/report", report)
		var export bytes.Buffer
		must(t, execute(t.Context(), &export, io.Discard, append([]string{"export"}, args...)...))
		if !regexp.MustCompile(`^{"feedfit_ticket_key":"\w{32}\\n\w{32} \d+"}`).Match(export.Bytes()) {
			t.Errorf("the export begins %.120s", &export)
		}
	})
}

func TestStalledConnectionsCannotKeepOthersOut(t *testing.T) {
	t.Parallel()
	s, _ := start(t, "--data-dir", t.TempDir(), "--max-connections", "20")
	var stalled []net.Conn
	for i := range 100 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.addr())
		must(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "POST /report HTTP/1.1\r\nHost: x\r\nContent-Length: 2000000\r\n\r\n{"[:i%60])
		must(t, err)
		stalled = append(stalled, conn)
		post(t, s.Listen+"/rerank", listRequest(i))
	}
	for _, conn := range stalled[:70] { // the deadline is under the server's own timeouts
		must(t, conn.SetReadDeadline(time.Now().Add(2*time.Second)))
		if _, err := io.ReadAll(conn); os.IsTimeout(err) {
			t.Fatal("a stalled connection is still open")
		}
	}
}

// It runs before the parallel tests, since a profile is of the whole process.
func TestProfilesReachPyroscopeWithTheirRoutes(t *testing.T) {
	defer func(was time.Duration) { profileEvery = was }(profileEvery)
	profileEvery = 300 * time.Millisecond
	var routes sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		file, _, err := r.FormFile("profile")
		if user, password, _ := r.BasicAuth(); err != nil || user+password != "ab" ||
			!strings.HasPrefix(r.URL.Query().Get("name"), "feedfit{") {
			return
		}
		if p, err := profile.Parse(file); err == nil {
			for _, sample := range p.Sample {
				routes.Store(fmt.Sprint(sample.Label["route"]), true)
			}
		}
	}))
	defer receiver.Close()
	s, stop := start(t, "--data-dir", t.TempDir(), "--pyroscope", strings.Replace(receiver.URL, "//", "//a:b@", 1))
	client := 0
	valkeytest.Eventually(t, "both routes are profiled", func() bool {
		for range 200 {
			client++
			post(
				t,
				s.Listen+"/report",
				fmt.Sprintf(`{"ticket":%q}`, post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Ticket),
			)
		}
		_, plans := routes.Load("[rerank]")
		_, reports := routes.Load("[report]")
		return plans && reports
	})
	receiver.Close()
	_, err := fetch(t.Context(), s.Admin+"/debug/pprof/profile?seconds=1", "")
	must(t, err)
	post(t, s.Listen+"/rerank", listRequest(1))
	stop()
}

func TestK6Smoke(t *testing.T) {
	t.Parallel()
	k6 := valkeytest.Program(t, "k6")
	s, _ := start(t, "--data-dir", t.TempDir(), "--rct", exampleTrial)
	run := exec.CommandContext(t.Context(), k6, "run", "--quiet", "--no-usage-report", "--address", "127.0.0.1:0", "-e",
		"URL="+s.Listen, "../../loadtest/k6/smoke.js")
	if output, err := run.CombinedOutput(); err != nil || s.plays(t) == 0 {
		t.Errorf("%v: %s", err, output)
	}
}

func TestAlertRulesPassPromtoolAndNameRealMetrics(t *testing.T) {
	t.Parallel()
	s, _ := start(t, "--data-dir", t.TempDir())
	ticket := post(t, s.Listen+"/rerank", listRequest(1)).Videos[0].Ticket
	post(t, s.Listen+"/report", fmt.Sprintf(`{"ticket":%q,"downloads":[7,{"bytes":1e6,"duration_ms":900}]}`, ticket))
	metrics, err := fetch(t.Context(), s.Admin+"/metrics", "")
	must(t, err)
	rules, err := os.ReadFile("../../examples/production/alerts.yml")
	must(t, err)
	for _, name := range regexp.MustCompile(`feedfit_\w+`).FindAll(rules, -1) {
		if !regexp.MustCompile(`(?m)^` + string(name) + `[{ ]`).Match(metrics) {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, args := range []string{
		"check metrics", "check config --syntax-only prometheus.yml", "check rules alerts.yml", "test rules alerts_test.yml",
	} {
		run := exec.CommandContext(t.Context(), valkeytest.Program(t, "promtool"), strings.Fields(args)...)
		run.Dir, run.Stdin = "../../examples/production", bytes.NewReader(metrics)
		if output, err := run.CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", args, err, output)
		}
	}
}

func TestNoSecretReachesTheLog(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s, log := environment{"FEEDFIT_ADMIN_KEY=secret-key"}.serves(t, "--valkey", server.URL())
	adminWith := func(key string) string { return strings.Replace(s.Admin, "//", "//u:"+key+"@", 1) }
	const request = `{"client_id":"secret-client","candidates":[{"id":1,"score":1,"size_bytes":1}]}`
	ticket := post(t, s.Listen+"/rerank", request).Videos[0].Ticket
	post(t, adminWith("secret-key")+"/api/rotate", "{}")
	keys := strings.Fields(server.Do("HGET", "feedfit:{state}:meta", "keys"))
	server.Stop()
	for _, url := range []string{s.Listen + "/report", adminWith("secret-wrong") + "/api/pause"} {
		if _, err := fetch(t.Context(), url, reportOf(ticket)); err == nil {
			t.Errorf("%s was not refused", url)
		}
	}
	text := log.await(t, `(?s).*reports are being refused.*`)[0]
	for _, secret := range []string{"secret-", ticket, keys[0], keys[1]} {
		if strings.Contains(text, secret) {
			t.Errorf("%s is in the log: %s", secret, text)
		}
	}
}

// transcript is a command's output so far.
type transcript struct {
	sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(b []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.Lock()
	defer t.Unlock()
	return t.text.String()
}

func (t *transcript) await(test *testing.T, pattern string) (found []string) {
	test.Helper()
	valkeytest.Eventually(test, "the output has "+pattern, func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(t.String())
		return found != nil
	})
	return found
}
