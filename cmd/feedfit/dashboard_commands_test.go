package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"feedfit/config"
	"feedfit/loadtest/valkeytest"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

// deviceRequest is for the cohort of that device, a fair network and hd content.
func deviceRequest(device string, client int) string {
	const request = `{"client_id":%d,"device":%q,"bandwidth_kbps":3000,"candidates":[{"id":1,"score":1,"size_bytes":1}]}`
	return fmt.Sprintf(request, client, device)
}

// playOn has each of some clients play one video.
func (s service) playOn(t *testing.T, device string, clients int) {
	t.Helper()
	for client := range clients {
		post(t, s.Listen+"/report", reportOf(post(t, s.Listen+"/rerank", deviceRequest(device, client+1)).Videos[0].Ticket))
	}
}

func (s service) status(t *testing.T) live.Status {
	t.Helper()
	return ask[live.Status](t, s.Admin+"/api/status", "")
}

func (s service) history(t *testing.T) string {
	t.Helper()
	return fmt.Sprint(ask[struct {
		Changes []struct{ At, Summary string }
	}](t, s.Admin+"/api/history", "").Changes)
}

// breakTreatment has one of a device's treatments fail on every play until the guardrails stop it, and gives its id.
func (s service) breakTreatment(t *testing.T, device string) string {
	t.Helper()
	s.playOn(t, device, 1)
	cohort := func() tuning.CohortDetail {
		return ask[tuning.CohortDetail](t, s.Admin+"/api/cohort?network_cluster=fair&content=hd&device="+device, "")
	}
	treatments, client := cohort().Treatments, 1
	broken := max(treatments[0].ID, treatments[1].ID) // not the default
	valkeytest.Eventually(t, "the stop", func() bool {
		for range 50 {
			client++
			video := post(t, s.Listen+"/rerank", deviceRequest(device, client)).Videos[0]
			play := `"startup_ms":200`
			if video.Treatment == broken {
				play = `"startup_ms":200,"outcome":"error"`
			}
			post(t, s.Listen+"/report", fmt.Sprintf(`{"ticket":%q,"plays":[{"ticket":%[1]q,%s}]}`, video.Ticket, play))
		}
		return len(cohort().Stopped) > 0
	})
	return broken
}

func TestOperatorsOnTwoReplicasShareOneHistory(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	leader, stopLeader := start(t, "--valkey", server.URL(), "--rct", exampleTrial)
	follower, stopFollower := start(t, "--valkey", server.URL(), "--rct", exampleTrial)
	broken := leader.breakTreatment(t, "phone")

	for round := range 10 {
		seen := follower.status(t).Revision
		var operators sync.WaitGroup
		var failures [2]error
		for i, s := range []service{leader, follower} {
			body := fmt.Sprintf(`{"device":"%d","treatment":"t4%d","if_revision":%q}`, round, i, seen)
			operators.Go(func() { _, failures[i] = fetch(t.Context(), s.Admin+"/api/pin", body) })
		}
		operators.Wait()
		winner := slices.Index(failures[:], nil)
		if winner < 0 || !strings.Contains(fmt.Sprint(failures[1-winner]), fmt.Sprintf("UTC, t4%d was pinned", winner)) {
			t.Fatalf("two pins of one scope at once gave %v", failures)
		}
	}
	history := leader.history(t)
	equal(t, "pins and stops in "+history,
		fmt.Sprint(strings.Count(history, "was pinned"), strings.Count(history, broken+" was stopped")), "10 1")
	stopLeader()
	valkeytest.Eventually(t, "the follower leads", func() bool {
		metrics, _ := fetch(t.Context(), follower.Admin+"/metrics", "")
		return bytes.Contains(metrics, []byte("feedfit_leader 1\n"))
	})
	equal(t, "the history under a new leader", follower.history(t), history)
	revision := follower.status(t).Revision
	stopFollower()

	folder := moved(t, onValkey(server), config.Data{Dir: t.TempDir()})
	for _, after := range []string{"an export", "a restart"} {
		s, stop := start(t, "--data-dir", folder.Dir, "--rct", exampleTrial)
		equal(t, "the history after "+after, s.history(t), history)
		equal(t, "the revision after "+after, s.status(t).Revision, revision)
		stop()
	}
}
