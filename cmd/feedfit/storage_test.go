package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/valkey-io/valkey-go"

	"feedfit/config"
	"feedfit/loadtest/valkeytest"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

var kills = flag.Int("kills", 5, "how often TestKillsLoseNoAcknowledgedPlay kills the service")

// TestMain is the command itself in a process that spawn started.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_FEEDFIT") != "" {
		main()
		return
	}
	valkeytest.Overlap(6)
	m.Run()
}

// withoutJIT has sonic work as it does on arm64. Compiling its codecs would be most of a short process's work, and the
// services that run in the tests' own process still use them.
var withoutJIT = environment{"SONIC_USE_OPTDEC=1", "SONIC_ENCODER_USE_VM=1"}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = slices.Concat(os.Environ(), withoutJIT, []string{"RUN_AS_FEEDFIT=1"})
	return cmd
}

// onEveryStore gives the test the arguments that name a store.
func onEveryStore(t *testing.T, test func(t *testing.T, args []string)) {
	t.Run("folder", func(t *testing.T) {
		t.Parallel()
		test(t, []string{"--data-dir", t.TempDir()})
	})
	t.Run("valkey", func(t *testing.T) {
		t.Parallel()
		test(t, []string{"--valkey", valkeytest.Start(t).URL()})
	})
}

// spawn runs the service in a process of its own.
func spawn(t *testing.T, args ...string) (service, *exec.Cmd) {
	t.Helper()
	return environment{}.spawn(t, args...)
}

func (env environment) spawn(t *testing.T, args ...string) (service, *exec.Cmd) {
	t.Helper()
	cmd := command(t, slices.Concat(onFreePorts, args)...)
	cmd.Env = append(cmd.Env, env...)
	logs, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it by then
	return awaitService(t, logs), cmd
}

func (s service) plays(t *testing.T) (plays int) {
	t.Helper()
	for _, c := range ask[tuning.Page](t, s.Admin+"/api/cohorts", "").Cohorts {
		plays += int(c.Plays)
	}
	return plays
}

func listRequest(client int) string {
	return fmt.Sprintf(
		`{"client_id":%d,"device":"phone %d","bandwidth_kbps":3000,"candidates":[{"id":1,"score":1,"size_bytes":1}]}`,
		client,
		client%3,
	)
}

func reportOf(ticket string) string {
	return fmt.Sprintf(
		`{"ticket":%q,"plays":[{"ticket":%[1]q,"startup_ms":240,"stalls":0,"large_switches":0,"degraded_share":0.1}]}`,
		ticket,
	)
}

func TestKillsLoseNoAcknowledgedPlay(t *testing.T) {
	t.Parallel()
	onEveryStore(t, killUnderLoad)
}

// expireLease spares the next replica the wait for a killed one's lease, so that it too is killed while it leads.
func expireLease(t *testing.T, args []string) {
	if args[0] == "--valkey" {
		options := valkey.MustParseURL(args[1])
		options.DisableCache = true
		client, err := valkey.NewClient(options)
		must(t, err)
		defer client.Close()
		must(t, client.Do(t.Context(), client.B().Hdel().Key(metaKey).Field("until").Build()).Error())
	}
}

func killUnderLoad(t *testing.T, args []string) {
	args = append(args, "--rct", exampleTrial, "--min-plays", "50")
	rng := rand.New(rand.NewPCG(1, 0))
	var mu sync.Mutex
	var acknowledged, unanswered []string
	for kill := 0; ; kill++ {
		expireLease(t, args)
		s, cmd := spawn(t, args...)
		for _, report := range unanswered { // an app retries, whether or not the play got through
			post(t, s.Listen+"/report", report)
		}
		acknowledged, unanswered = append(acknowledged, unanswered...), nil
		for _, report := range acknowledged[max(0, len(acknowledged)-50):] {
			if skipped := fmt.Sprint(post(t, s.Listen+"/report", report).Skipped); skipped != "[{repeat}]" {
				t.Fatalf("after %d kills, a retry got %s", kill, skipped)
			}
		}
		if got := s.plays(t); got != len(acknowledged) {
			t.Fatalf("after %d kills, %d plays of %d", kill, got, len(acknowledged))
		}
		if kill == *kills {
			t.Logf("%d plays through %d kills", len(acknowledged), kill)
			return
		}
		var apps sync.WaitGroup
		killAt := len(acknowledged) + 1 + rng.IntN(1500)
		for app := range 8 {
			apps.Go(func() {
				for client := (kill*8 + app) * 10_000; ; client++ {
					list, err := exchange[answer](t.Context(), s.Listen+"/rerank", listRequest(client))
					if err != nil {
						return
					}
					report := reportOf(list.Videos[0].Ticket)
					_, err = exchange[answer](t.Context(), s.Listen+"/report", report)
					mu.Lock()
					if err != nil {
						unanswered = append(unanswered, report)
					} else {
						acknowledged = append(acknowledged, report)
					}
					if len(acknowledged)+len(unanswered) >= killAt {
						_ = cmd.Process.Kill() // it may be dead already
					}
					mu.Unlock()
				}
			})
		}
		apps.Wait()
		_ = cmd.Wait() // It holds the folder's lock until it is quite dead.
	}
}

// A link stands in for /dev/stdout, which an export by root would otherwise replace.
func TestAnExportReplacesOnlyAPlainFile(t *testing.T) {
	t.Parallel()
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "stdout")
	start(t, "--data-dir", dir)
	if err := os.Symlink(filepath.Join(t.TempDir(), "target"), link); err != nil {
		t.Skip(err)
	}
	err := execute(t.Context(), io.Discard, io.Discard, "export", "--data-dir", dir, link)
	equal(t, "it is refused", strings.Contains(fmt.Sprint(err), "not a plain file"), true)
	_, err = os.Readlink(link)
	must(t, err)
}

func TestExportAndImportMoveEverything(t *testing.T) {
	t.Parallel()
	from, file := t.TempDir(), filepath.Join(t.TempDir(), "export.jsonl")
	s, stop := start(t, "--data-dir", from, "--rct", exampleTrial)
	var report string
	for client := range 30 {
		report = reportOf(post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Ticket)
		post(t, s.Listen+"/report", report)
	}
	want := ask[live.Status](t, s.Admin+"/api/ban", `{"treatment":"t42"}`).Controls
	must(t, execute(t.Context(), io.Discard, io.Discard, "export", "--data-dir", from, file))
	stop()
	var stopped bytes.Buffer
	must(t, execute(t.Context(), &stopped, io.Discard, "export", "--data-dir", from))

	to, other := filepath.Join(t.TempDir(), "new"), t.TempDir()
	must(t, execute(t.Context(), io.Discard, io.Discard, "import", "--data-dir", to, file))
	must(t, importInto(config.Data{Dir: other}, &stopped))
	for _, dir := range []string{to, other} {
		s, _ := start(t, "--data-dir", dir, "--rct", exampleTrial)
		got := ask[live.Status](t, s.Admin+"/api/status", "").Controls
		if skipped := fmt.Sprint(post(t, s.Listen+"/report", report).Skipped); skipped != "[{repeat}]" || s.plays(t) != 30 ||
			!cmp.Equal(got, want) {
			t.Errorf("a retry got %s, with %d plays and %+v", skipped, s.plays(t), got)
		}
	}
	for args, want := range map[string]string{
		"import --data-dir " + to + " " + file:                   "never overwritten",
		"export --data-dir " + from + " " + from + "/feedfit.db": "part of what is being exported",
	} {
		if err := execute(
			t.Context(),
			io.Discard,
			io.Discard,
			strings.Fields(args)...); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", args, err)
		}
	}
}
