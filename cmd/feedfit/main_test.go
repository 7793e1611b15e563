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
	"strings"
	"sync"
	"testing"
)

func execute(ctx context.Context, stdout, stderr io.Writer, args ...string) error {
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return root.ExecuteContext(ctx)
}

// start runs the service on free ports until stop, or the end of the test.
func start(t *testing.T, args ...string) (addr string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	logs, logWriter := io.Pipe()
	done := make(chan error, 1)
	go func() {
		defer logWriter.Close()
		done <- execute(ctx, io.Discard, logWriter,
			append([]string{"serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0", "--log-format", "json"}, args...)...)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("serve: %v", err)
		}
	})
	t.Cleanup(stop)
	for lines := bufio.NewScanner(logs); lines.Scan(); {
		var line struct{ Listen string }
		if err := json.Unmarshal(lines.Bytes(), &line); err == nil && line.Listen != "" {
			go func() { _, _ = io.Copy(io.Discard, logs) }()
			return line.Listen, stop
		}
	}
	t.Fatal("the service did not start")
	return "", nil
}

type answer struct {
	Videos []struct {
		Index             int
		Ticket, Treatment string
		POnTime           float64 `json:"p_on_time"`
	}
	Treatments map[string]map[string]float64
	Bandwidth  struct{ Kbps float64 }
}

func post(t *testing.T, url, body string) (a answer) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&a); err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", url, resp.Status, err)
	}
	return a
}

func TestATicketOutlivesARestart(t *testing.T) {
	const request = `{"client_id":1,"candidates":[{"id":1,"score":1,"size_bytes":1}]}`
	dir := filepath.Join(t.TempDir(), "new")
	addr, stop := start(t, "--data-dir", dir)
	video := post(t, "http://"+addr+"/rerank", request).Videos[0]
	if video.Treatment != "t01" {
		t.Errorf("with no trial, the treatment is %s", video.Treatment)
	}
	if err := execute(t.Context(), io.Discard, io.Discard, "healthcheck", "--listen", addr); err != nil {
		t.Errorf("healthcheck: %v", err)
	}
	stop()
	if execute(t.Context(), io.Discard, io.Discard, "healthcheck", "--listen", addr) == nil {
		t.Error("healthcheck passes with the service stopped")
	}

	addr, _ = start(t, "--data-dir", dir, "--rct", "../../examples/simulated-trial.csv")
	post(t, "http://"+addr+"/report", fmt.Sprintf(`{"ticket":%q,"downloads":[{"bytes":1e6,"duration_ms":1040,"ttfb_ms":40}]}`, video.Ticket))
	if kbps := post(t, "http://"+addr+"/rerank", request).Bandwidth.Kbps; kbps != 8000 {
		t.Errorf("kbps = %v after the report, want 8000", kbps)
	}
}

func TestAUserWithNoHomeCanServe(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, "")
	}
	addr, _ := start(t)
	if a := post(t, "http://"+addr+"/rerank", `{"client_id":1,"candidates":[{"id":1,"score":1,"size_bytes":1}]}`); a.Videos[0].Ticket == "" {
		t.Error("no ticket")
	}
}

func TestADamagedSecretIsRefusedAndKept(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, secretFile)
	if err := os.WriteFile(path, []byte("abcd"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := keepSecret(dir); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("error = %v", err)
	}
	if text, err := os.ReadFile(path); string(text) != "abcd" {
		t.Errorf("the file holds %q, %v", text, err)
	}
}

func TestCommandsRefuseBadArguments(t *testing.T) {
	t.Setenv("FEEDFIT_DATA_DIR", t.TempDir())
	taken, _ := start(t)
	for args, want := range map[string]string{
		"serve --listen " + taken:     "--listen changes the address",
		"serve --data-dir main.go":    "data-dir: no folder",
		"serve --rct none.csv":        "none.csv",
		"serve --treatments main.go":  "main.go:1: no column named treatment",
		"replay --bandwidth-error 10": "--bandwidth-error must be from -0.1 to 0.1",
		"replay --rounds 0":           "--rounds must be",
		"replay --report a.pdf":       "--report must end in",
		"replay --gap 1":              "--gap must be",
		"replay --traces none":        "none",
	} {
		if err := execute(t.Context(), io.Discard, io.Discard, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", args, err, want)
		}
	}
}

func TestReplayPrintsJSONAndNoProgressToAPipe(t *testing.T) {
	var stdout, stderr bytes.Buffer
	if err := execute(t.Context(), &stdout, &stderr, "replay", "--rounds", "40", "--json"); err != nil {
		t.Fatal(err)
	}
	var report struct {
		Generated bool `json:"generated_traces"`
		Files     []struct{ Rounds int }
	}
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil || !report.Generated || report.Files[0].Rounds != 40 || stderr.Len() > 0 {
		t.Errorf("%v: %+v, and %q", err, report, &stderr)
	}
}
