//go:build unix

package main

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"feedfit/config"
	"feedfit/handlers/ticket"
	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/playlog"
	"feedfit/playback/store"
)

var cohorts = flag.Int("cohorts", 200, "how many cohorts TestPausesAndTakeoversAmongManyCohorts has")

// fillCohorts leaves a Valkey with saved cohorts of 200 clients each, and then a log with 40 more plays for each.
func fillCohorts(t *testing.T, server *valkeytest.Server) (plays int) {
	files, err := loadFiles(config.Method{RCT: exampleTrial})
	must(t, err)
	log, rng := slog.New(slog.DiscardHandler), rand.New(rand.NewPCG(1, 0))
	shared, err := store.OpenValkey(*onValkey(server).Valkey, 1, log)
	must(t, err)
	defer shared.Close()
	learner, err := live.Start(live.Options{
		Settings: live.DefaultSettings(), Files: files, MaxPlays: 1, Store: shared, Keys: new(ticket.Keeper),
		Now: time.Now, Log: log,
	})
	must(t, err)
	playOnce := func() {
		entries := make([]playback.Entry, *cohorts)
		for i := range entries {
			of := playback.Cohort{Device: fmt.Sprint("phone ", i), Cluster: playback.Fair, Content: playback.HD}
			_, served := learner.Policy().Assign(rng.Uint64(), of)
			play := playback.Play{Served: served, Client: playback.Client(rng.Uint32())}
			play.Stalls, play.DegradedShare = rng.Int64N(10)/9, rng.Float64()
			plays++
			entries[i] = playback.Entry{Partition: i % playback.Partitions, Position: uint64(plays)}
			entries[i].Plays = []playback.Play{play}
		}
		must(t, shared.Log().(*playlog.Valkey).Put(entries, nil, 0))
	}
	for i := range 200 {
		playOnce()
		if i%20 == 19 {
			_, err := learner.Status(t.Context())
			must(t, err)
		}
	}
	learner.Close()
	for range 40 {
		playOnce()
	}
	return plays
}

// It logs the times, and does not judge them, since the machine may be busy.
func TestPausesAndTakeoversAmongManyCohorts(t *testing.T) {
	t.Parallel()
	server := valkeytest.StartDurable(t)
	if *cohorts >= 10_000 { // The figures in the docs include waiting for the disk.
		server.Do("CONFIG", "SET", "appendfsync", "always")
	}
	filled, began := fillCohorts(t, server), time.Now()
	var replicas []replica
	for range 3 {
		var r replica
		r.service, r.Cmd = spawn(t, "--valkey", server.URL(), "--rct", exampleTrial)
		replicas = append(replicas, r)
	}
	t.Logf("a replica starts in %.1f s", time.Since(began).Seconds()/3)
	l := startLoad(t, replicas[1].service, replicas[2].service)
	// No play comes from this device, so learning cannot move its client to the default treatment.
	serves := func(r replica, client int) string {
		request := strings.Replace(listRequest(client), "phone", "idle phone", 1)
		return post(t, r.Listen+"/rerank", request).Videos[0].Treatment
	}
	client := -1
	eventually(t, "a client has another treatment than the default", func() bool {
		client++
		return serves(replicas[0], client) != treatmentAt(t, 0)
	})
	timeCommand := func(to replica, command string, all []replica) {
		began := time.Now()
		ask[live.Status](t, to.Admin+"/api/"+command, "{}")
		eventually(t, "all serve the "+command, func() bool {
			return !slices.ContainsFunc(all, func(r replica) bool {
				return (serves(r, client) == treatmentAt(t, 0)) != (command == "pause")
			})
		})
		t.Logf("a %s is served by all in %.2f s", command, time.Since(began).Seconds())
	}
	for _, r := range replicas {
		l.run(t, 300)
		timeCommand(r, "pause", replicas)
		timeCommand(r, "resume", replicas)
	}

	equal(t, "the first leads", replicas[0].shows(t, "feedfit_leader 1"), true)
	must(t, replicas[0].Process.Kill())
	began, replicas = time.Now(), replicas[1:]
	timeCommand(replicas[0], "pause", replicas)
	timeCommand(replicas[1], "resume", replicas)
	next := -1
	eventually(t, "another leads", func() bool {
		next = slices.IndexFunc(replicas, func(r replica) bool { return r.shows(t, "feedfit_leader 1") })
		return next >= 0
	})
	t.Logf("another leads %.1f s after the leader is killed", time.Since(began).Seconds())
	timeCommand(replicas[next], "pause", replicas)
	ask[live.Status](t, replicas[next].Admin+"/api/status", "")
	t.Logf("and has replayed the log after %.1f s", time.Since(began).Seconds())
	l.reports.Add(int64(filled))
	l.settle(t, replicas[next].service)
}
