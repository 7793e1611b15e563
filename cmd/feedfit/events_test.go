//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"feedfit/handlers/eventlog"
	"feedfit/loadtest/replay"
	"feedfit/loadtest/valkeytest"
)

const loggedClients = 60

// loggedRequest has a heavy favourite, a group, a pin, a duplicate, and private text in meta.
func loggedRequest(client int) string {
	return fmt.Sprintf(`{"client_id":"private-%d","device":"Pixel\n8\"","count":3,"bandwidth_kbps":%d,"max_per_group":1,
		"queued":[{"duration_ms":9000,"size_bytes":900000,"cached_bytes":300000}],"candidates":[
		{"id":"a","score":20,"duration_ms":20000,"size_bytes":9000000,"group":"private-g","meta":"private-%[1]d"},
		{"id":"b","score":12,"duration_ms":15000,"group":"private-g","renditions":[
			{"id":1,"size_bytes":2800000,"bitrate_kbps":1500},{"id":2,"size_bytes":700000,"bitrate_kbps":370,"score":10}]},
		{"id":"b","score":11,"duration_ms":15000,"size_bytes":1},
		{"id":7,"score":9,"duration_ms":9000,"size_bytes":900000},{"id":"d","score":8,"duration_ms":9000,"size_bytes":500000},
		{"id":"ad","score":0,"duration_ms":5000,"size_bytes":300000,"pin":1}]}`, client, 600+50*client)
}

// writeEvents has each client watch two videos for 3 s each, but for the first client, who leaves at once.
func writeEvents(t *testing.T, args ...string) (path string, tickets []string) {
	path = filepath.Join(t.TempDir(), "events.jsonl")
	s, stop := start(t, append(args, "--data-dir", valkeytest.MemoryDir(t), "--event-log", path)...)
	for client := range loggedClients {
		for _, video := range post(t, s.Listen+"/rerank", loggedRequest(client)).Videos[:min(2*client, 2)] {
			report := fmt.Sprintf(`{"ticket":%q,"plays":[{"ticket":%[1]q,"startup_ms":100,"stall_ms":50,"watch_ms":3000}]}`,
				video.Ticket)
			post(t, s.Listen+"/report", report)
			post(t, s.Listen+"/report", report) // A repeat is not logged.
			tickets = append(tickets, video.Ticket)
		}
	}
	_, err := fetch(t.Context(), s.Admin+"/api/playground", loggedRequest(0))
	must(t, err)
	stop()
	return path, tickets
}

func replanned(t *testing.T, args ...string) (report replay.EventReport) {
	t.Helper()
	var out bytes.Buffer
	must(t, execute(t.Context(), &out, io.Discard, append([]string{"replay", "--json", "--events"}, args...)...))
	must(t, json.Unmarshal(out.Bytes(), &report))
	return report
}

func TestTheEventLogIsPrivateAndCanBePlannedAgain(t *testing.T) {
	t.Parallel()
	path, tickets := writeEvents(t)
	text, err := os.ReadFile(path)
	must(t, err)
	if lines := bytes.Count(text, []byte("\n")); lines != loggedClients+len(tickets) {
		t.Errorf("%d lines", lines)
	}
	for _, secret := range append(tickets, "private") {
		if bytes.Contains(text, []byte(secret[:min(len(secret), 30)])) {
			t.Errorf("the log holds %s", secret)
		}
	}
	same, patient := replanned(t, path), replanned(t, path, "--patience", "60s,0")
	if same.Decisions != loggedClients || same.Reproduced != loggedClients || same.Groups[0].Changed != 0 {
		t.Errorf("under the same settings: %+v", same)
	}
	if all := patient.Groups[0]; all.OtherVideos == 0 || all.Replanned.WaitMs <= all.Logged.WaitMs {
		t.Errorf("for patient viewers: %+v", all)
	}

	must(t, os.WriteFile(path, append(append(text[:100:100], '\n'), text...), 0o600))
	if cut := replanned(t, path); cut.CutShort != 1 || cut.Decisions != loggedClients {
		t.Errorf("with a line cut short: %+v", cut)
	}
	must(t, os.WriteFile(path, bytes.Replace(text, []byte(`"count":3`), []byte(`"count":-3`), 1), 0o600))
	err = execute(t.Context(), io.Discard, io.Discard, "replay", "--events", path)
	if err == nil || !strings.Contains(err.Error(), "line 1: request: count") {
		t.Errorf("with a bad line: %v", err)
	}
}

func TestTheEventLogSamplesWholeClients(t *testing.T) {
	t.Parallel()
	path, _ := writeEvents(t, "--event-log-share", "0.5")
	text, err := os.ReadFile(path)
	must(t, err)
	lines := map[string]int{}
	for _, client := range regexp.MustCompile(`"client":"\w+"`).FindAll(text, -1) {
		lines[string(client)]++
	}
	partial := 0
	for _, n := range lines {
		if n != 3 {
			partial++
		}
	}
	if len(lines) < loggedClients/10 || len(lines) > loggedClients*9/10 || partial > 1 {
		t.Errorf("lines for each client: %v", lines)
	}
}

func TestAFullDiskUnderTheEventLogFailsNoRequest(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	s, _ := start(t, "--data-dir", t.TempDir(), "--event-log", "/dev/full")
	for client := range loggedClients {
		post(t, s.Listen+"/rerank", loggedRequest(client))
	}
	valkeytest.Eventually(t, "the lines are counted as failed", func() bool {
		metrics, _ := fetch(t.Context(), s.Admin+"/metrics", "")
		return bytes.Contains(metrics, fmt.Appendf(nil, "feedfit_events_total{outcome=\"failed\"} %d\n", loggedClients))
	})
}

// addUnreachedPreload logs the last play's decision as also having a video that gave only its bytes.
func addUnreachedPreload(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	must(t, err)
	lines := bytes.Split(bytes.TrimSpace(text), []byte("\n"))
	var last eventlog.Play
	must(t, json.Unmarshal(lines[len(lines)-1], &last))
	line, err := json.Marshal(eventlog.Play{Header: last.Header, Place: 2, Bytes: new(3e5), Outcome: "unknown"})
	must(t, err)
	must(t, os.WriteFile(path, append(append(text, line...), '\n'), 0o600))
}

func TestTheEventQueriesRunInDuckDB(t *testing.T) {
	t.Parallel()
	duckdb := valkeytest.Program(t, "duckdb")
	path, tickets := writeEvents(t, "--control-share", "0.5", "--rct", exampleTrial)
	addUnreachedPreload(t, path)
	script, err := os.ReadFile("../../examples/events.sql")
	must(t, err)
	queries := strings.Split(string(script), "\n\n")
	type row struct {
		Arm, Treatment string
		Clients, Plays float64
		WatchS         float64 `json:"watch_s"`
		PredictedMs    float64 `json:"predicted_ms"`
		ReportedMs     float64 `json:"reported_ms"`
	}
	run := func(query int) (rows []row, total row) {
		cmd := exec.CommandContext(t.Context(), duckdb, "-json", "-bail")
		cmd.Dir, cmd.Stdin = filepath.Dir(path), strings.NewReader(queries[0]+"\n"+queries[query])
		out, err := cmd.CombinedOutput()
		if err != nil || json.Unmarshal(out, &rows) != nil {
			t.Fatalf("%v: %s", err, out)
		}
		for _, r := range rows {
			total.Clients, total.Plays = total.Clients+r.Clients, total.Plays+r.Plays
			total.WatchS += r.WatchS * (r.Clients + r.Plays)
		}
		return rows, total
	}
	plays := float64(len(tickets))
	near := func(a, b float64) bool { return a > b-1e-6 && a < b+1e-6 }
	if arms, all := run(1); len(arms) != 2 || all.Clients != loggedClients || !near(all.WatchS, 3*plays) {
		t.Errorf("by arm: %+v", arms)
	}
	// The first row is of the control arm, whose apps play by their own settings.
	if treatments, all := run(2); treatments[1].Treatment == "" || all.Plays != plays || !near(all.WatchS, 3*plays) {
		t.Errorf("by treatment: %+v", treatments)
	}
	arms, all := run(3)
	if all.Plays != plays || arms[0].Arm != "control" || arms[0].ReportedMs != 150 ||
		arms[0].PredictedMs <= arms[1].PredictedMs {
		t.Errorf("waiting: %+v", arms)
	}
}

func TestAMovedEventLogIsMadeAgainAndSIGHUPDoesNoHarm(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "events.jsonl")
	s, process := spawn(t, "--data-dir", t.TempDir(), "--event-log", path)
	post(t, s.Listen+"/rerank", loggedRequest(0))
	eventually(t, "a line is written", func() bool { return s.shows(t, `feedfit_events_total{outcome="written"} 1`) })
	must(t, os.Rename(path, path+".1"))
	must(t, process.Process.Signal(syscall.SIGHUP))
	post(t, s.Listen+"/rerank", loggedRequest(1))
	must(t, process.Process.Signal(syscall.SIGTERM))
	must(t, process.Wait())
	equal(t, "decisions in each file", fmt.Sprint(replanned(t, path+".1").Decisions, replanned(t, path).Decisions), "1 1")
}

func TestAnEventLogPipeWithNoReaderHoldsNothingUp(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	s, process := spawn(t, "--data-dir", t.TempDir(), "--event-log", path)
	post(t, s.Listen+"/rerank", loggedRequest(0))
	eventually(t, "the line is counted", func() bool { return s.shows(t, `feedfit_events_total{outcome="failed"} 1`) })
	must(t, process.Process.Signal(syscall.SIGTERM))
	must(t, process.Wait())
}
