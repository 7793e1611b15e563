//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/live"
)

// oneAddress is a proxy, as a managed service has. It sends new connections to the primary, and leaves old ones be.
func oneAddress(t *testing.T, primary *atomic.Pointer[valkeytest.Server]) (url string) {
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	forward := func(from net.Conn) {
		defer from.Close()
		to, err := new(net.Dialer).DialContext(t.Context(), "tcp", primary.Load().Addr())
		if err != nil {
			return
		}
		go func() {
			defer to.Close()
			_, _ = io.Copy(to, from) // Either side may close.
		}()
		_, _ = io.Copy(from, to)
	}
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			go forward(conn)
		}
	}()
	return "valkey://" + socket.Addr().String()
}

func allShow(t *testing.T, metric string, replicas ...replica) {
	t.Helper()
	eventually(t, "every replica shows "+metric, func() bool {
		return !slices.ContainsFunc(replicas, func(r replica) bool { return !r.shows(t, metric) })
	})
}

// recovers waits until a stretch of the load goes by with no fault.
func (l *load) recovers(t *testing.T) {
	t.Helper()
	eventually(t, "it recovers", func() bool {
		faults := l.degraded.Load() + l.refused.Load()
		l.run(t, 200)
		return l.degraded.Load()+l.refused.Load() == faults
	})
}

func TestReplicasFollowAFailoverBehindOneAddress(t *testing.T) {
	t.Parallel()
	old := valkeytest.Start(t)
	promoted := valkeytest.Start(t, "--replicaof", "127.0.0.1", old.Port)
	promoted.AwaitPrimary()
	var primary atomic.Pointer[valkeytest.Server]
	primary.Store(old)
	url := oneAddress(t, &primary)
	a, b := newReplica(t, url), newReplica(t, url)
	l := startLoad(t, a.service, b.service)
	l.run(t, 300)
	old.Do("FAILOVER")
	allShow(t, "feedfit_store_up 0", a, b)
	primary.Store(promoted)
	allShow(t, "feedfit_store_up 1", a, b)
	l.recovers(t)
	l.settle(t, b.service)
}

// crashAndRecover kills a primary under load. Replication is asynchronous, so the last few plays may go with it.
func crashAndRecover(t *testing.T, env environment, url string, primary, standby *valkeytest.Server) {
	a, b := env.newReplica(t, url), env.newReplica(t, url)
	ask[live.Status](t, b.Admin+"/api/ban", fmt.Sprintf(`{"treatment":%q}`, lastTreatment(t)))
	l := startLoad(t, a.service, b.service)
	l.run(t, 500)
	standby.AwaitWrites(primary)
	primary.Stop()
	standby.AwaitPromotion()
	allShow(t, "feedfit_store_up 1", a, b)
	l.recovers(t)
	l.stop()
	for _, report := range l.unsent {
		post(t, b.Listen+"/report", report)
	}
	for _, r := range []replica{a, b} {
		plays, bans := int64(r.plays(t)), ask[live.Status](t, r.Admin+"/api/status", "").Bans
		t.Logf("%d plays of %d, with %d reports refused", plays, l.reports.Load(), l.refused.Load())
		if lost := l.reports.Load() - plays; lost < -20 || lost > 20 || len(bans) != 1 {
			t.Errorf("%d plays were lost, and the bans are %v", lost, bans)
		}
	}
}

func TestReplicasFollowAFailoverBySentinelWithAPassword(t *testing.T) {
	t.Parallel()
	const password = "p@ss"
	secured := []string{"--requirepass", password, "--masterauth", password}
	primary := valkeytest.Start(t, secured...)
	standby := valkeytest.Start(t, append(secured, "--replicaof", "127.0.0.1", primary.Port)...)
	standby.AwaitPrimary()
	sentinel := valkeytest.StartSentinel(t, primary, password)
	eventually(t, "the sentinel knows the standby", func() bool {
		return strings.Contains(sentinel.Do("SENTINEL", "REPLICAS", "feedfit"), "master-link-status:ok")
	})
	url := sentinel.URL() + "?master_set=feedfit"
	env := environment{"FEEDFIT_VALKEY_PASSWORD=" + password}
	append(env, "FEEDFIT_SENTINEL_PASSWORD=wrong").refuses(t, "WRONGPASS", "--valkey", url)
	crashAndRecover(t, env, url, primary, standby)
}

func TestReplicasFollowAFailoverInACluster(t *testing.T) {
	t.Parallel()
	nodes := valkeytest.StartClusterNodes(t, 1)
	crashAndRecover(t, nil, nodes[0].URL(), nodes[0], nodes[3])
}

func reportPlays(t *testing.T, s service, from, clients int) {
	t.Helper()
	for client := from; client < from+clients; client++ {
		a := post(t, s.Listen+"/report", reportOf(post(t, s.Listen+"/rerank", listRequest(client)).Videos[0].Ticket))
		equal(t, "entries skipped", len(a.Skipped), 0)
	}
}

func entriesInLog(server *valkeytest.Server) int {
	const count = `local n = 0
for i = 0, ARGV[1] - 1 do n = n + redis.call('XLEN', 'feedfit:{plays:' .. i .. '}:log') end
return n`
	entries, _ := strconv.Atoi(server.Do("EVAL", count, "0", strconv.Itoa(playback.Partitions)))
	return entries
}

func TestAValkeyAtMaxmemoryFreesItself(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	a, b := newReplica(t, server.URL()), newReplica(t, server.URL())
	reportPlays(t, a.service, 0, 100)
	const keys = "feedfit:{plays:0}:keys"
	server.Do("CONFIG", "SET", "maxmemory", "1")
	server.Do("EVAL", "#!lua flags=allow-oom\nreturn redis.call('ZADD', KEYS[1], 1000, 'expired long ago')", "1", keys)
	allShow(t, "feedfit_store_up 0", a, b)
	late := reportOf(post(t, b.Listen+"/rerank", listRequest(100)).Videos[0].Ticket)
	_, err := fetch(t.Context(), b.Listen+"/report", late)
	equal(t, "a report is refused", strings.Contains(fmt.Sprint(err), "503"), true)
	eventually(t, "the log is trimmed, and the old key is dropped", func() bool {
		return entriesInLog(server) == 0 && server.Do("ZCOUNT", keys, "0", "1000") == "0"
	})

	c := newReplica(t, server.URL())
	equal(t, "plays on a new replica", c.plays(t), 100)
	equal(t, "paused", ask[live.Status](t, c.Admin+"/api/pause", "{}").Paused, true)
	var export bytes.Buffer
	must(t, execute(t.Context(), &export, io.Discard, "export", "--valkey", server.URL()))
	equal(t, "dedup keys in the export", strings.Count(export.String(), `"serial"`), 100)

	server.Do("CONFIG", "SET", "maxmemory", "0")
	allShow(t, "feedfit_store_up 1", a, b, c)
	post(t, c.Listen+"/report", late)
	equal(t, "plays", a.plays(t), 101)
}

func TestANewcomerToAnEmptiedValkeyErasesNothing(t *testing.T) {
	t.Parallel()
	for _, veteranLed := range []bool{true, false} {
		server := valkeytest.Start(t)
		veteran, other := newReplica(t, server.URL()), newReplica(t, server.URL())
		if !veteranLed {
			veteran, other = other, veteran
		}
		const cohort = `"device":"phone 1","network_cluster":"fair","content":"hd"`
		ask[live.Status](t, other.Admin+"/api/ban", fmt.Sprintf(`{"treatment":%q}`, lastTreatment(t)))
		ask[live.Status](t, other.Admin+"/api/pin", fmt.Sprintf(`{%s,"treatment":%q}`, cohort, treatmentAt(t, 1)))
		reportPlays(t, other.service, 0, 30)
		early := reportOf(post(t, other.Listen+"/rerank", listRequest(30)).Videos[0].Ticket)
		equal(t, "plays before", veteran.plays(t), 30)

		must(t, other.Process.Kill())
		valkeytest.Freeze(t, veteran.Process)
		server.Restart()
		newcomer := newReplica(t, server.URL())
		ask[live.Status](t, newcomer.Admin+"/api/ban", fmt.Sprintf(`{"treatment":%q}`, treatmentAt(t, 2)))
		reportPlays(t, newcomer.service, 31, 5)
		late := reportOf(post(t, newcomer.Listen+"/rerank", listRequest(36)).Videos[0].Ticket)
		must(t, veteran.Process.Signal(syscall.SIGCONT))

		eventually(t, "the newcomer has everything", func() bool { return newcomer.plays(t) == 35 })
		must(t, veteran.Process.Kill())
		third := newReplica(t, server.URL())
		post(t, third.Listen+"/report", early)
		post(t, third.Listen+"/report", late)
		status := ask[live.Status](t, third.Admin+"/api/status", "")
		equal(t, "bans, pins and plays", fmt.Sprint(len(status.Bans), len(status.Pins), third.plays(t)), "2 1 37")
	}
}

func TestAKilledExportHoldsNothingUp(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s, stop := start(t, "--valkey", server.URL())
	reportPlays(t, s, 0, 1000) // Their export is longer than a pipe holds.
	export := command(t, "export", "--valkey", server.URL())
	output, err := export.StdoutPipe()
	must(t, err)
	must(t, export.Start())
	_, err = io.ReadFull(output, make([]byte, 10_000))
	must(t, err)
	must(t, export.Process.Kill())
	equal(t, "it was killed part of the way", export.Wait() != nil, true)

	equal(t, "plays", s.plays(t), 1000)
	stop()
	equal(t, "entries left in the log", entriesInLog(server), 0)
}

func TestCommandsNeitherNeedNorMoveTheLease(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	leader, b, c := newReplica(t, server.URL()), newReplica(t, server.URL()), newReplica(t, server.URL())
	holder, usual := server.Do("HGET", metaKey, "holder"), leader.treatments(t)
	_, err := fetch(t.Context(), b.Admin+"/api/ban", `{"treatment":"none"}`)
	equal(t, "a bad command is refused", strings.Contains(fmt.Sprint(err), "400"), true)
	_, err = fetch(t.Context(), b.Admin+"/api/pause", strings.Repeat(" ", 100_000))
	equal(t, "a huge one is too large", strings.Contains(fmt.Sprint(err), "413"), true)
	ask[live.Status](t, b.Admin+"/api/rotate", "{}")

	// The leader hangs, and its lease is made to outlast the test.
	valkeytest.Freeze(t, leader.Process)
	server.Do("HSET", metaKey, "until", "9000000000000")
	ask[live.Status](t, b.Admin+"/api/pause", "{}")
	paused := func(r replica) bool { return len(slices.Compact(r.treatments(t))) == 1 }
	equal(t, "paused where it was sent", paused(b), true)
	eventually(t, "the other follower pauses", func() bool { return paused(c) })
	must(t, leader.Process.Signal(syscall.SIGCONT))
	eventually(t, "the leader pauses", func() bool { return paused(leader) })
	ask[live.Status](t, c.Admin+"/api/resume", "{}")
	eventually(t, "the leader resumes", func() bool { return slices.Equal(leader.treatments(t), usual) })
	equal(t, "the holder of the lease", server.Do("HGET", metaKey, "holder"), holder)
}
