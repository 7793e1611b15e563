package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"feedfit/playback"
)

const exampleTrial = "../../examples/simulated-trial.csv"

func execute(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return root.ExecuteContext(ctx)
}

// service is a running one's addresses.
type service struct{ Listen, Admin string }

// onFreePorts also has long waits, since a busy test machine is neither an overload nor an outage.
var onFreePorts = []string{
	"serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--log-format", "json", "--max-wait", "5s",
	"--valkey-budget", "5s",
}

// awaitService reads a log up to the line that says where the service is, and discards the rest.
func awaitService(t *testing.T, logs io.Reader) (s service) {
	t.Helper()
	var last string
	for lines := bufio.NewScanner(logs); lines.Scan(); last = lines.Text() {
		if err := json.Unmarshal(lines.Bytes(), &s); err == nil && s.Listen != "" {
			go func() { _, _ = io.Copy(io.Discard, logs) }()
			return service{"http://" + s.Listen, "http://" + s.Admin}
		}
	}
	t.Fatal("the service did not start:", last)
	return s
}

// start runs the service on free ports until stop, or the end of the test.
func start(t *testing.T, args ...string) (s service, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	logs, logWriter := io.Pipe()
	done := make(chan error, 1)
	go func() {
		defer logWriter.Close()
		done <- execute(ctx, io.Discard, logWriter, slices.Concat(onFreePorts, args)...)
	}()
	stop = sync.OnceFunc(func() {
		pools.of(s.addr()).CloseIdleConnections() // A server that stops waits 5 s for a connection that was never used.
		cancel()
		if err := <-done; err != nil {
			t.Errorf("serve: %v", err)
		}
	})
	t.Cleanup(stop)
	s = awaitService(t, logs)
	return s, stop
}

func (s service) addr() string { return strings.TrimPrefix(s.Listen, "http://") }

type answer struct {
	Videos []struct {
		Index             int
		Ticket, Treatment string
		POnTime           float64 `json:"p_on_time"`
		PreloadMs         int     `json:"preload_ms"`
		WaitMs            int     `json:"wait_ms"`
	}
	Treatments map[string]map[string]float64
	Bandwidth  struct{ Kbps float64 }
	Degraded   bool
	Skipped    []struct{ Reason string }
}

// poolByHost keeps each service's connections apart, so that one test can close its own.
type poolByHost struct{ sync.Map }

func (p *poolByHost) of(host string) *http.Transport {
	pool, found := p.Load(host)
	if !found {
		pool, _ = p.LoadOrStore(host, &http.Transport{MaxIdleConnsPerHost: 16})
	}
	return pool.(*http.Transport)
}

func (p *poolByHost) RoundTrip(r *http.Request) (*http.Response, error) {
	return p.of(r.URL.Host).RoundTrip(r)
}

var (
	pools     poolByHost
	keepAlive = &http.Client{Transport: &pools}
)

// fetch posts a body, or gets if there is none, and reads an answer of 200.
func fetch(ctx context.Context, url, body string) ([]byte, error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.GetBody = nil // the transport must not hide a failure by retrying
	resp, err := keepAlive.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", req.URL.Path, resp.Status, text)
	}
	return text, err
}

func exchange[T any](ctx context.Context, url, body string) (answer T, err error) {
	text, err := fetch(ctx, url, body)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

func ask[T any](t *testing.T, url, body string) T {
	t.Helper()
	answer, err := exchange[T](t.Context(), url, body)
	must(t, err)
	return answer
}

func post(t *testing.T, url, body string) answer {
	t.Helper()
	return ask[answer](t, url, body)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// treatmentAt gives an id from the built-in catalogue.
func treatmentAt(t *testing.T, place int) string {
	catalogue, err := playback.LoadCatalogue("")
	must(t, err)
	return catalogue.Treatments[(place+len(catalogue.Treatments))%len(catalogue.Treatments)].ID
}

func lastTreatment(t *testing.T) string { return treatmentAt(t, -1) }

func TestATicketOutlivesARestart(t *testing.T) {
	t.Parallel()
	const request = `{"client_id":1,"candidates":[{"id":1,"score":1,"size_bytes":1}]}`
	dir := filepath.Join(t.TempDir(), "new")
	s, stop := start(t, "--data-dir", dir)
	video := post(t, s.Listen+"/rerank", request).Videos[0]
	if video.Treatment != treatmentAt(t, 0) {
		t.Errorf("with no trial, the treatment is %s", video.Treatment)
	}
	if err := execute(t.Context(), io.Discard, io.Discard, "healthcheck", "--listen", s.addr()); err != nil {
		t.Errorf("healthcheck: %v", err)
	}
	stop()
	if execute(t.Context(), io.Discard, io.Discard, "healthcheck", "--listen", s.addr()) == nil {
		t.Error("healthcheck passes with the service stopped")
	}

	s, _ = start(t, "--data-dir", dir, "--rct", exampleTrial)
	post(
		t,
		s.Listen+"/report",
		fmt.Sprintf(`{"ticket":%q,"downloads":[{"bytes":1e6,"duration_ms":1040,"ttfb_ms":40}]}`, video.Ticket),
	)
	if kbps := post(t, s.Listen+"/rerank", request).Bandwidth.Kbps; kbps != 8000 {
		t.Errorf("kbps = %v after the report, want 8000", kbps)
	}
}

func TestWithNoFolderForItsDataItRefusesToStart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, home := range []string{"", file} {
		for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
			t.Setenv(name, home)
		}
		err := execute(t.Context(), io.Discard, io.Discard, onFreePorts...)
		if err == nil || !strings.Contains(err.Error(), "set --data-dir") {
			t.Errorf("with the home %q: %v", home, err)
		}
	}
}

func TestADamagedSecretIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "ticket.key")
	must(t, os.WriteFile(path, []byte("abcd"), 0o600))
	err := execute(t.Context(), io.Discard, io.Discard, append(slices.Clone(onFreePorts), "--data-dir", dir)...)
	if err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("error = %v", err)
	}
	if text, err := os.ReadFile(path); string(text) != "abcd" {
		t.Errorf("the file holds %q, %v", text, err)
	}
}

func TestCommandsRefuseBadArguments(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	taken, _ := start(t, "--data-dir", dir)
	for args, want := range map[string]string{
		"serve --data-dir " + t.TempDir() + " --listen " + taken.addr(): "--listen changes the address",
		"serve --data-dir main.go":                                      "data-dir: no folder",
		"serve --rct none.csv":                                          "none.csv",
		"serve --treatments main.go":                                    "main.go:1: no column named treatment",
		"replay --bandwidth-error 10":                                   "--bandwidth-error must be from -0.1 to 0.1",
		"serve":                                                         "in use by another feedfit; give each its own",
		"serve --budget 2":                                              "budget: must be a whole number from 3 to 100",
		"serve --holdout 5":                                             "holdout: must be a number from 0 to 0.5",
		"serve --trial-share NaN":                                       "trial-share: must be",
		"serve --max-memory 1GB --max-clients 2000000":                  "max-clients: must be at most 466666 under",
		"serve --max-memory 512":                                        "max-memory: must be a size",
		"serve --valkey localhost:6379":                                 "valkey: must be a URL",
		"serve --pyroscope localhost:4040":                              "pyroscope: must be a URL",
		"recommend":                                                     "--rct is required",
		"recommend --predictor best":                                    "predictor: must be auto or network",
		"evaluate --later a.csv":                                        "need --rct",
		"evaluate --l 0":                                                "--l must be",
		"evaluate --rct ../../examples/simulated-trial.csv":             "leaving some out needs 4",
		"export --data-dir none":                                        "none holds no feedfit data",
		"import --data-dir none main.go":                                "does not begin as",
		"replay --rounds 0":                                             "--rounds must be",
		"replay --report a.pdf":                                         "--report must end in",
		"replay --mode live":                                            "--mode must be stream or batch",
		"replay --mode stream --gap 5":                                  "--gap belongs to batch mode",
		"replay --rounds 5 --patience 2s":                               "--patience belongs to stream mode",
		"replay --patience 4":                                           "must be a mean wait",
		"replay --count 13":                                             "--candidates must be from --count (13)",
		"replay --candidates 1001":                                      "1000 videos, and --candidates needs 1001",
		"replay --gap 1":                                                "--gap must be",
		"replay --traces none":                                          "none",
	} {
		words := strings.Fields(args)
		if words[0] == "serve" { // A case's own folder comes later, and so wins.
			words = slices.Insert(words, 1, "--data-dir", dir)
		}
		if err := execute(t.Context(), io.Discard, io.Discard, words...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", args, err, want)
		}
	}
}

func TestReplayPrintsJSONAndNoProgressToAPipe(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--sessions 9":                         "{true {stream 6 {4000} {4000}} {0 9}}",
		"--sessions 9 --count 3 --patience 2s": "{true {stream 3 {2000} {2000}} {0 9}}",
		"--sessions 9 --assumed-patience 2s":   "{true {stream 6 {4000} {2000}} {0 9}}",
		"--rounds 40 --deadline 20":            "{true {batch 6 {4000} {4000}} {40 0}}",
	} {
		var stdout, stderr bytes.Buffer
		must(t, execute(t.Context(), &stdout, &stderr, strings.Fields("replay --json "+args)...))
		type patience struct {
			MeanMs float64 `json:"mean_ms"`
		}
		var report struct {
			Generated bool `json:"generated_traces"`
			Options   struct {
				Mode     string
				Count    int
				Patience patience
				Assumed  patience `json:"assumed_patience"`
			}
			Files []struct{ Rounds, Sessions int }
		}
		must(t, json.Unmarshal(stdout.Bytes(), &report))
		if got := fmt.Sprintf("{%v %v %v}", report.Generated, report.Options, report.Files[0]); got != want ||
			stderr.Len() > 0 {
			t.Errorf("%s: %s, and %q", args, got, &stderr)
		}
	}
}

func TestRecommendGivesEachCohortItsNextStep(t *testing.T) {
	t.Parallel()
	run := func(args ...string) (r recommendation) {
		var out bytes.Buffer
		must(t,
			execute(t.Context(), &out, io.Discard, append([]string{"recommend", "--rct", exampleTrial, "--json"}, args...)...))
		must(t, json.Unmarshal(out.Bytes(), &r))
		return r
	}
	bootstrap := run().Bootstrap
	text := "device,network_cluster,content,treatment,qoe\nNew,poor,hd,,\n"
	for i, id := range bootstrap {
		text += fmt.Sprintf("Other,good,hd,%s,9%d\nNew,good,hd,%[1]s,8%[2]d\n", id, i)
	}
	text += "New,good,hd,t44,99\nNew,good,hd,t45,10\nNew,good,hd,t46,98\n"
	path := filepath.Join(t.TempDir(), "observed.csv")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	for _, predictor := range []string{"auto", "network"} {
		c := run("--observed", path, "--predictor", predictor).Cohorts
		got := fmt.Sprintln(c[0].Phase, c[0].Explore[:3], len(c[0].Explore), c[1].Device, c[1].Phase, len(c[1].Explore),
			c[2].Phase, c[2].Explore, c[2].Recommend)
		want := fmt.Sprintln("bootstrap", bootstrap, 6, "other guided", 3, "ready []",
			[]string{bootstrap[2], "t44", "t46", bootstrap[1], bootstrap[0]})
		if got != want {
			t.Errorf("%s: %swant %s", predictor, got, want)
		}
	}
}
