//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

// writeFiles writes treatments named by a letter and 1 to count, and a trial in which the later ones are better.
func writeFiles(t *testing.T, dir, letter string, count int) (args []string) {
	treatments, trial := "treatment,start_buffer_ms\n", "device,network_cluster,content,treatment,qoe\n"
	for i := 1; i <= count; i++ {
		treatments += fmt.Sprintf("%s%d,%d\n", letter, i, 100*i)
		trial += fmt.Sprintf("phone 0,fair,hd,%s%d,%d\nother,good,hd,%[1]s%[2]d,%[3]d\n", letter, i, 80+i)
	}
	args = []string{"--treatments", filepath.Join(dir, "treatments.csv"), "--rct", filepath.Join(dir, "trial.csv")}
	must(t, os.WriteFile(args[1], []byte(treatments), 0o600))
	must(t, os.WriteFile(args[3], []byte(trial), 0o600))
	return args
}

// letters gives the first letters of the treatments that are being served.
func (s service) letters(t *testing.T) string {
	var letters []string
	for _, id := range s.treatments(t) {
		letters = append(letters, id[:1])
	}
	return strings.Join(slices.Compact(letters), "")
}

func (s service) cohorts(t *testing.T) []tuning.CohortStatus {
	return ask[tuning.Page](t, s.Admin+"/api/cohorts", "").Cohorts
}

func TestSIGHUPReloadsTheFilesAndARollbackLosesNothing(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, args []string) {
		dir := t.TempDir()
		args = append(args, writeFiles(t, dir, "a", 8)...)
		cmd, log := command(t, slices.Concat(onFreePorts, args)...), new(transcript)
		cmd.Stderr = log
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it by then.
		found := log.await(t, `"listen":"(.*?)","admin":"(.*?)"`)
		s := service{"http://" + found[1], "http://" + found[2]}
		reportPlays(t, s, 0, 300)
		want := s.cohorts(t)

		must(t, os.WriteFile(filepath.Join(dir, "treatments.csv"), []byte("treatment\nb1\n"), 0o600))
		must(t, cmd.Process.Signal(syscall.SIGHUP))
		log.await(t, `the old ones stay.*trial.csv:2.*is not in the catalogue`)
		equal(t, "treatments after a bad file", s.letters(t), "a")

		for _, letter := range []string{"b", "a"} {
			writeFiles(t, dir, letter, 8)
			must(t, cmd.Process.Signal(syscall.SIGHUP))
			eventually(t, "it serves "+letter, func() bool { return s.letters(t) == letter })
		}
		equal(t, "changes to the cohorts", cmp.Diff(want, s.cohorts(t)), "")
	})
}

func TestReplicasServeOneCatalogueUntilARolloutEnds(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	launch := func(letter string, count int) (r replica) {
		args := append(writeFiles(t, t.TempDir(), letter, count), "--valkey", server.URL())
		r.service, r.Cmd = spawn(t, args...)
		return r
	}
	catalogueOf := func(r replica) live.CatalogueStatus { return ask[live.Status](t, r.Admin+"/api/status", "").Catalogue }
	old, canary := launch("a", 8), launch("a", 3)
	reportPlays(t, old.service, 0, 300)
	want := old.cohorts(t)
	ask[live.Status](t, canary.Admin+"/api/resume", "{}")
	equal(t, "the canary's catalogue", catalogueOf(canary), live.CatalogueStatus{
		Version: catalogueOf(old).Version, Treatments: 8, Differs: true,
	})
	equal(t, "the canary serves the same", slices.Equal(canary.treatments(t), old.treatments(t)), true)
	allShow(t, "feedfit_catalogue_differs 1", canary)

	// A signal makes one replica's files everyone's, and they outlast it.
	must(t, canary.Process.Signal(syscall.SIGHUP))
	allShow(t, "feedfit_catalogue_differs 1", old)
	must(t, canary.Process.Kill())
	equal(t, "treatments", catalogueOf(old).Treatments, 3)
	must(t, old.Process.Signal(syscall.SIGHUP))
	allShow(t, "feedfit_catalogue_differs 0", old)
	equal(t, "changes to the cohorts", cmp.Diff(want, old.cohorts(t)), "")

	next := launch("b", 8)
	equal(t, "treatments during a rollout", next.letters(t), "a")
	must(t, old.Process.Signal(syscall.SIGTERM))
	eventually(t, "the rollout ends", func() bool { return next.letters(t) == "b" && !catalogueOf(next).Differs })
}

func TestPastCapacityARandomSampleOfClientsIsKept(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, args []string) {
		s, _ := start(t, append(args, "--max-plays", "400")...)
		report := func(client int) string {
			return reportOf(post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Ticket)
		}
		outcome := func(report string) string { return fmt.Sprint(post(t, s.Listen+"/report", report).Skipped) }
		var counted []string
		for client := range 2000 {
			if r := report(client); outcome(r) == "[]" {
				counted = append(counted, r)
			}
		}
		// The sample shrinks in steps, and is settled only once the plays that it keeps fit.
		outcomes := map[string]int{}
		eventually(t, "the plays that are kept fit", func() bool {
			clear(outcomes)
			for _, r := range counted {
				outcomes[outcome(r)]++
			}
			return outcomes["[{repeat}]"] <= 400
		})
		if len(outcomes) != 2 || outcomes["[{sampled_out}]"] == 0 {
			t.Errorf("retries got %v", outcomes)
		}
		share := ask[live.Status](t, s.Admin+"/api/status", "").SampleShare
		if share < 0.13 || share > 0.23 {
			t.Errorf("a share of %v is kept, where about a fifth fit", share)
		}
		allShow(t, fmt.Sprint("feedfit_sample_share ", share), replica{service: s})
		equal(t, "plays", s.plays(t), len(counted))
		kept := 0
		for client := 2000; client < 2200; client++ {
			if outcome(report(client)) == "[]" {
				kept++
			}
		}
		if kept < 15 || kept > 60 {
			t.Errorf("%d of 200 later clients were kept", kept)
		}
	})
}
