//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feedfit/loadtest/valkeytest"
)

const slowDownload = `[{"bytes":500000,"duration_ms":5040,"ttfb_ms":40}]`

// link gives the bandwidth of an answer to a request with these fields.
func (s service) link(t *testing.T, format string, args ...any) string {
	t.Helper()
	answer, err := exchange[struct{ Bandwidth map[string]any }](t.Context(), s.Listen+"/rerank",
		`{"candidates":[],`+fmt.Sprintf(format, args...)+`}`)
	must(t, err)
	return fmt.Sprint(answer.Bandwidth)
}

func teachRegion(t *testing.T, replicas ...service) {
	for i := range 200 {
		replicas[i%len(replicas)].link(t, `"client_id":"v%d","region":"IN/55836","downloads":%s`, i, slowDownload)
	}
}

func (s service) knowsRegion(t *testing.T) bool {
	listed, err := fetch(t.Context(), s.Admin+"/api/regions", "")
	return err == nil && strings.Contains(string(listed), `"IN/55836"`) &&
		strings.Contains(s.link(t, `"region":"IN/55836"`), " kbps:81")
}

func TestRegionsSurviveARestartAndAnExport(t *testing.T) {
	t.Parallel()
	dir, imported := t.TempDir(), filepath.Join(t.TempDir(), "data")
	first, process := spawn(t, "--data-dir", dir)
	teachRegion(t, first)
	eventually(t, "the region is learnt", func() bool { return first.knowsRegion(t) })
	must(t, process.Process.Kill())
	_ = process.Wait() // It was killed.
	file := filepath.Join(t.TempDir(), "export.jsonl")
	must(t, command(t, "export", "--data-dir", dir, file).Run())
	must(t, command(t, "import", "--data-dir", imported, file).Run())
	for _, folder := range []string{dir, imported} {
		again, _ := spawn(t, "--data-dir", folder)
		eventually(t, "the region is known again", func() bool { return again.knowsRegion(t) })
	}
}

func TestReplicasAgreeOnRegionsAndForgetTogether(t *testing.T) {
	t.Parallel()
	url, log := valkeytest.Start(t).URL(), filepath.Join(t.TempDir(), "events.jsonl")
	a, b := newReplica(t, url, "--event-log", log), newReplica(t, url)
	c := newReplica(t, url)
	teachRegion(t, a.service, b.service)
	eventually(t, "a replica that saw none of it agrees", func() bool {
		return c.knowsRegion(t) && a.link(t, `"region":"IN/55836"`) == c.link(t, `"region":"IN/55836"`)
	})

	for _, r := range []replica{b, c} {
		r.link(t, `"client_id":"v0"`)
	}
	forgotten, err := exchange[struct{ Pseudonym string }](t.Context(), b.Admin+"/api/forget", `{"client_id":"v0"}`)
	must(t, err)
	eventually(t, "every copy is erased, and the pseudonym is in the log", func() bool {
		lines, _ := os.ReadFile(log)
		return a.shows(t, "feedfit_clients 99") && b.shows(t, "feedfit_clients 100") && c.shows(t, "feedfit_clients 0") &&
			strings.Count(string(lines), `"client":"`+forgotten.Pseudonym+`"`) == 1 &&
			strings.Contains(string(lines), `"region":"IN/55836"`)
	})
	if got := a.link(t, `"client_id":"v0"`); !strings.Contains(got, "source:prior") {
		t.Errorf("the forgotten client has %s", got)
	}
}
