package main

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"feedfit/loadtest/valkeytest"
)

// callWithKey gives the status and body of the answer to a request such as "GET /metrics".
func callWithKey(t *testing.T, base, request, key, body string) (int, string) {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body))
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+key)
	resp, err := keepAlive.Do(req)
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(text)
}

func TestTheMetricsKeyOpensOnlyMetrics(t *testing.T) {
	t.Parallel()
	s, _ := environment{"FEEDFIT_ADMIN_KEY=admin", "FEEDFIT_METRICS_KEY=metrics"}.serves(t, "--data-dir", t.TempDir())
	for _, request := range []string{
		"GET /metrics", "GET /api/export", "POST /api/pause", "GET /", "GET /debug/pprof/heap", "GET /metrics/../api/export",
	} {
		for _, key := range []string{"admin", "metrics", "wrong"} {
			status, _ := callWithKey(t, s.Admin, request, key, "{}")
			allowed := key == "admin" || key == "metrics" && request == "GET /metrics"
			equal(t, request+" is refused to "+key, status == http.StatusUnauthorized, !allowed)
		}
	}
}

func TestThePublicListenerTakesOnlyTickets(t *testing.T) {
	t.Parallel()
	s, log := environment{"FEEDFIT_API_KEY=key"}.serves(t, "--data-dir", t.TempDir(), "--public-listen", "127.0.0.1:0")
	public := "http://" + log.await(t, `"public":"(.*?)"`)[1]
	_, list := callWithKey(t, s.Listen, "POST /rerank", "key", listRequest(1))
	ticket := regexp.MustCompile(`"ticket":"(.*?)"`).FindStringSubmatch(list)[1]
	post(t, public+"/report", reportOf(ticket))
	equal(t, "plays", s.plays(t), 1)
	for request, want := range map[string]int{
		"POST /cmcd?ticket=" + ticket: 200, "OPTIONS /cmcd?ticket=" + ticket: 204, "OPTIONS /report": 204, "GET /readyz": 200,
		"POST /cmcd?ticket=": 401, "POST /cmcd": 404, "POST /rerank": 404, "POST /report/../rerank": 404,
		"GET /openapi.json": 404, "GET /metrics": 404,
	} {
		status, _ := callWithKey(t, public, request, "key", "mtp=4000")
		equal(t, request, status, want)
	}
}

func TestTheStartupProbeWaitsForTheStoreOnce(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	server.Stop()
	s, _ := environment{}.serves(t, "--valkey", server.URL())
	passes := func(probe string) bool {
		_, err := fetch(t.Context(), s.Listen+probe, "")
		return err == nil
	}
	equal(t, "ready", passes("/readyz"), true)
	equal(t, "started", passes("/readyz?tickets"), false)
	server.Restart()
	valkeytest.Eventually(t, "it has started", func() bool { return passes("/readyz?tickets") })
	server.Stop()
	equal(t, "started, in a later outage", passes("/readyz?tickets"), true)
}

func TestServesHelpHasTenFlagsFirstAndEachOnce(t *testing.T) {
	t.Parallel()
	var help bytes.Buffer
	must(t, execute(t.Context(), &help, io.Discard, "serve", "--help"))
	_, groups, _ := strings.Cut(help.String(), "Most used:")
	first, _, _ := strings.Cut(groups, "\n\n")
	equal(t, "flags in the first group", strings.Count(first, "\n      --"), 10)
	newServe().Flags().VisitAll(func(f *pflag.Flag) {
		equal(t, "lines for "+f.Name, strings.Count(groups, "\n      --"+f.Name+" "), 1)
	})
}
