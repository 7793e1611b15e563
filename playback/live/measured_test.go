package live

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
)

// The experiments here take several writes to save, and the log must outlast them all.
func TestLargeExperimentsOutliveTheLogAndALostStore(t *testing.T) {
	t.Parallel()
	const clients = 64_000
	server, rng := valkeytest.Start(t), rand.New(rand.NewPCG(4, 0))
	o := options(t, openValkey(t, server, 1_000_000))
	leader := start(t, o)
	for batch := range playback.Client(clients / 250) {
		claims := claimsOf(leader.Policy(), cohortOf(1), 250, time.Now(), rng)
		for i := range claims {
			p := &claims[i].Play
			p.Client = playback.Client(rng.Uint32())/playback.Partitions*playback.Partitions + batch%playback.Partitions
			p.Ranking, p.Split = playback.RankingPlanned+playback.RankingArm(i%2), playback.SplitOf(0.5)
			p.WatchMs = playback.Optional{Value: 1e4 * rng.ExpFloat64(), Known: true}
		}
		_, err := o.Store.Log().Append(claims)
		must(t, err)
	}
	valkeytest.Eventually(t, "the log is trimmed", func() bool {
		var cursor playback.Cursor
		left := 0
		for more := true; more; {
			entries, rest, err := o.Store.Log().Read(cursor)
			must(t, err)
			for _, entry := range entries {
				left, cursor[entry.Partition] = left+len(entry.Plays), entry.Position
			}
			more = rest
		}
		return left < clients/2
	})
	want, err := leader.Status(t.Context())
	must(t, err)
	if r := want.Ranking; r.WatchTime == nil || r.Clients+r.ControlClients < clients-5 {
		t.Fatalf("%+v", r)
	}
	aNewReplicaAgrees := func() bool {
		o := options(t, openValkey(t, server, 1_000_000))
		o.Interval = 0
		fresh, err := Start(o)
		must(t, err)
		defer fresh.Close()
		got, err := fresh.Status(t.Context())
		return err == nil && reflect.DeepEqual(got.Ranking, want.Ranking) && reflect.DeepEqual(got.Playback, want.Playback) &&
			got.Tuned.Plays > clients/2
	}
	if !aNewReplicaAgrees() {
		t.Error("a new replica has other figures")
	}
	server.Do("FLUSHALL")
	valkeytest.Eventually(t, "the leader has put them back", aNewReplicaAgrees)
}
