//go:build unix

package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

var eventually = valkeytest.Eventually

// replica is a process on a Valkey.
type replica struct {
	service
	*exec.Cmd
}

func newReplica(t *testing.T, url string, args ...string) replica {
	return environment{}.newReplica(t, url, args...)
}

func (env environment) newReplica(t *testing.T, url string, args ...string) (r replica) {
	r.service, r.Cmd = env.spawn(t, append(args, "--valkey", url, "--rct", exampleTrial, "--min-plays", "40")...)
	return r
}

func (s service) shows(t *testing.T, metric string) bool {
	text, err := fetch(t.Context(), s.Admin+"/metrics", "")
	return err == nil && strings.Contains(string(text), metric+"\n")
}

func (s service) treatments(t *testing.T) (all []string) {
	for client := range 100 {
		all = append(all, post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Treatment)
	}
	return all
}

// load is apps that ask for lists and report their plays, behind a balancer that tests steer.
type load struct {
	lists, degraded  atomic.Int64
	reports, refused atomic.Int64
	hurryUntil       atomic.Int64 // a count of lists

	balancer sync.RWMutex // guards targets, and is read-locked by each visit
	targets  []service

	mu     sync.Mutex
	unsent []string
	stop   func()
}

func startLoad(t *testing.T, targets ...service) *load {
	l := &load{targets: targets}
	ctx, cancel := context.WithCancel(t.Context())
	var apps sync.WaitGroup
	l.stop = func() { cancel(); apps.Wait() }
	t.Cleanup(l.stop)
	for app := range 4 {
		apps.Go(func() {
			for client := app * 1_000_000; sleep(ctx, l.pause()); client++ {
				l.visit(t, client)
			}
		})
	}
	return l
}

// pause is long while a test only waits, as for a lease to run out.
func (l *load) pause() time.Duration {
	if l.lists.Load() < l.hurryUntil.Load() {
		return time.Millisecond
	}
	return 50 * time.Millisecond
}

// steer returns once no request is left on the former targets.
func (l *load) steer(targets ...service) {
	l.balancer.Lock()
	defer l.balancer.Unlock()
	l.targets = targets
}

func (l *load) visit(t *testing.T, client int) {
	l.balancer.RLock()
	defer l.balancer.RUnlock()
	pick := func(turn int) string { return l.targets[turn%len(l.targets)].Listen }
	list, err := exchange[answer](context.Background(), pick(client)+"/rerank", listRequest(client))
	l.lists.Add(1)
	if err != nil {
		t.Errorf("a list failed: %v", err)
		return
	}
	if list.Degraded {
		l.degraded.Add(1)
	}
	report := reportOf(list.Videos[0].Ticket)
	l.reports.Add(1)
	if _, err := exchange[answer](context.Background(), pick(client+1)+"/report", report); err != nil {
		l.refused.Add(1)
		if !strings.Contains(err.Error(), "503") {
			t.Errorf("a report failed: %v", err)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.unsent = append(l.unsent, report)
	}
}

// run lets some more lists go by at full speed, which then lasts into whatever the test does next.
func (l *load) run(t *testing.T, lists int64) {
	t.Helper()
	goal := l.lists.Load() + lists
	l.hurryUntil.Store(goal + 100)
	eventually(t, "the load goes on", func() bool { return l.lists.Load() >= goal })
}

// settle retries what was refused, and checks that every play has counted once.
func (l *load) settle(t *testing.T, s service) {
	t.Helper()
	l.stop()
	for _, report := range l.unsent {
		post(t, s.Listen+"/report", report)
	}
	if got := s.plays(t); got != int(l.reports.Load()) {
		t.Errorf("%d plays, want %d", got, l.reports.Load())
	}
	t.Logf("%d lists, %d of them degraded; %d reports refused", l.lists.Load(), l.degraded.Load(), l.refused.Load())
}

func TestReplicasShareHistoriesCommandsAndLearning(t *testing.T) {
	t.Parallel()
	url := valkeytest.StartCluster(t).URL()
	a, b := newReplica(t, url), newReplica(t, url)
	const request = `{"client_id":1,"candidates":[{"id":1,"score":1,"size_bytes":1}]}`
	post(
		t,
		b.Listen+"/report",
		fmt.Sprintf(
			`{"ticket":%q,"downloads":[{"bytes":1e6,"duration_ms":1040,"ttfb_ms":40}]}`,
			post(t, a.Listen+"/rerank", request).Videos[0].Ticket,
		),
	)
	if kbps := post(t, a.Listen+"/rerank", request).Bandwidth.Kbps; kbps != 8000 {
		t.Errorf("kbps = %v after a report to the other replica", kbps)
	}

	l := startLoad(t, a.service, b.service)
	eventually(t, "three new cohorts are ready on the follower", func() bool {
		l.run(t, 100)
		return b.shows(t, `feedfit_cohorts{phase="ready"} 11`)
	})
	l.settle(t, b.service)
	if !a.shows(t, "feedfit_leader 1") || !b.shows(t, "feedfit_leader 0") {
		t.Error("the first replica should be the only leader")
	}
	agree := func() bool { return slices.Equal(a.treatments(t), b.treatments(t)) }
	eventually(t, "they serve the same", agree)
	served := ask[tuning.Page](t, b.Admin+"/api/cohorts", "").Cohorts[5].Treatments
	canBan := func(s tuning.TreatmentStatus) bool { return s.ID != treatmentAt(t, 0) }
	banned := served[slices.IndexFunc(served, canBan)].ID
	ask[live.Status](t, b.Admin+"/api/ban", fmt.Sprintf(`{"treatment":%q}`, banned))
	eventually(t, "the follower's ban holds on both",
		func() bool { return agree() && !slices.Contains(a.treatments(t), banned) })
}

func TestListsCountInNoExperimentWhileReplicasDisagreeOnArms(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--shadow", "--control-share=0.2", "--holdout=0.5"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			args := []string{"--valkey", valkeytest.Start(t).URL(), "--rct", exampleTrial, "--control-share=0.5"}
			a, _ := start(t, args...)
			b, stop := start(t, append(args, flag)...)
			visit := func(s service, first int) {
				for client := first; client < first+20; client++ {
					post(t, s.Listen+"/report", reportOf(post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Ticket))
				}
			}
			const disagree = "feedfit_replicas_disagree "
			eventually(t, "both know", func() bool { return a.shows(t, disagree+"1") && b.shows(t, disagree+"1") })
			visit(a, 0)
			visit(b, 20)
			got := a.measured(t)
			equal(t, "set aside", fmt.Sprint(got.SetAside, got.Ranking.Clients, got.Tuned.Plays, len(got.Disagreement)),
				"[{replicas_disagreed 40 1}] 0 0 2")
			equal(t, "the flag is named", strings.Contains(fmt.Sprint(got.Disagreement), flag), true)
			stop()
			eventually(t, "it is over", func() bool { return a.shows(t, disagree+"0") })
			visit(a, 40)
			got = a.measured(t)
			equal(t, "clients since", got.Ranking.Clients+got.Ranking.ControlClients, 20)
		})
	}
}

func TestLosingValkeyUnderLoadFailsNoList(t *testing.T) {
	t.Parallel()
	server, budget := valkeytest.StartDurable(t), "--valkey-budget=200ms"
	a, b := newReplica(t, server.URL(), budget), newReplica(t, server.URL(), budget)
	l := startLoad(t, a.service, b.service)
	for name, outage := range map[string][2]func(){
		"killed": {server.Stop, server.Restart},
		"paused": {func() { valkeytest.Freeze(t, server.Process) }, func() { must(t, server.Signal(syscall.SIGCONT)) }},
	} {
		l.run(t, 500)
		degraded, refused := l.degraded.Load(), l.refused.Load()
		outage[0]()
		eventually(t, "it shows that Valkey is "+name, func() bool {
			return l.degraded.Load() > degraded+10 && l.refused.Load() > refused+10 && a.shows(t, "feedfit_store_up 0")
		})
		outage[1]()
		allShow(t, "feedfit_store_up 1", a, b)
		l.recovers(t)
	}
	l.settle(t, a.service)
}

func TestLosingTheLeaderUnderLoadFailsNoList(t *testing.T) {
	t.Parallel()
	url := valkeytest.Start(t).URL()
	first, second := newReplica(t, url), newReplica(t, url)
	l := startLoad(t, second.service)
	l.run(t, 200)
	valkeytest.Freeze(t, first.Process)
	eventually(t, "the second leads", func() bool { return second.shows(t, "feedfit_leader 1") })
	ask[live.Status](t, second.Admin+"/api/ban", fmt.Sprintf(`{"treatment":%q}`, lastTreatment(t)))
	must(t, first.Process.Signal(syscall.SIGCONT))
	eventually(t, "the first hears from the store again, and follows", func() bool {
		_, err := fetch(t.Context(), first.Admin+"/api/status", "")
		return err == nil && first.shows(t, "feedfit_store_up 1") && first.shows(t, "feedfit_leader 0")
	})

	l.steer(first.service)
	l.run(t, 200)
	must(t, second.Process.Kill())
	eventually(t, "the first leads again", func() bool { return first.shows(t, "feedfit_leader 1") })
	l.settle(t, first.service)
	if bans := ask[live.Status](t, first.Admin+"/api/status", "").Bans; len(bans) != 1 ||
		l.refused.Load()+l.degraded.Load() > 0 {
		t.Errorf("bans = %v, with %d reports refused and %d lists degraded", bans, l.refused.Load(), l.degraded.Load())
	}
}

func TestARollingRestartUnderLoadFailsNoRequest(t *testing.T) {
	t.Parallel()
	// Without the delay, a draining replica would take a pause of the load for its end.
	const delay, quiet = 3 * time.Second, 300 * time.Millisecond
	url, delayed := valkeytest.Start(t).URL(), "--shutdown-delay="+delay.String()
	replicas := []replica{newReplica(t, url, delayed), newReplica(t, url, delayed)}
	l := startLoad(t, replicas[0].service, replicas[1].service)
	for i, old := range replicas {
		l.run(t, 300)
		told := time.Now()
		must(t, old.Process.Signal(syscall.SIGTERM))
		eventually(t, "/readyz fails", func() bool {
			_, err := fetch(t.Context(), old.Listen+"/readyz", "")
			return err != nil && strings.Contains(err.Error(), "503")
		})
		l.run(t, 30) // A balancer is slow to notice.
		l.steer(replicas[1-i].service)
		must(t, old.Wait())
		equal(t, "it waited for the delay, and then for quiet", time.Since(told) >= delay+quiet, true)
		replicas[i] = newReplica(t, url)
		l.steer(replicas[0].service, replicas[1].service)
	}
	l.run(t, 300)
	l.settle(t, replicas[0].service)
	if l.refused.Load() > 0 {
		t.Error("reports were refused")
	}
}

func TestReplicasRefillAValkeyThatComesBackEmpty(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	server.Stop()
	a := newReplica(t, server.URL())
	if list := post(t, a.Listen+"/rerank", listRequest(1)); !list.Degraded ||
		list.Videos[0].Treatment != treatmentAt(t, 0) {
		t.Errorf("before Valkey was ever there: %+v", list)
	}
	server.Restart()
	eventually(t, "it leads", func() bool { return a.shows(t, "feedfit_leader 1") && a.shows(t, "feedfit_store_up 1") })
	reports := []string{}
	for client := range 2 {
		reports = append(reports, reportOf(post(t, a.Listen+"/rerank", listRequest(client)).Videos[0].Ticket))
	}
	post(t, a.Listen+"/report", reports[0])
	equal(t, "plays", a.plays(t), 1)
	ask[live.Status](t, a.Admin+"/api/ban", fmt.Sprintf(`{"treatment":%q}`, lastTreatment(t)))

	server.Restart()
	eventually(t, "it is refilled", func() bool {
		return server.Do("HLEN", "feedfit:{state}:documents") == "13" &&
			server.Do("HEXISTS", "feedfit:{state}:meta", "keys") == "1"
	})
	b := newReplica(t, server.URL())
	post(t, b.Listen+"/report", reports[1])
	if bans := ask[live.Status](t, b.Admin+"/api/status", "").Bans; len(bans) != 1 || b.plays(t) != 2 {
		t.Errorf("a new replica has bans %v and %d plays", bans, b.plays(t))
	}
}
