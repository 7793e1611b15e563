package experiment

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"feedfit/playback"
)

// runKey names a time in which clients kept their arms.
type runKey struct {
	Round   uint8                 `json:"round"`
	Variant uint64                `json:"variant,omitempty"` // the split, in a ranking run
	Terms   playback.HoldoutTerms `json:"terms,omitzero"`    // in a holdout run
}

// inFormat2 gives a holdout run's key as format 2 stored it, with its terms mixed into one number.
func (k runKey) inFormat2() runKey {
	trial := uint64(k.Terms.Trial) << 1
	if k.Terms.TrialRunning {
		trial += 1 + bits.RotateLeft64(math.Float64bits(k.Terms.TrialShare), 32)
	}
	return runKey{Round: k.Round, Variant: k.Terms.Default ^ math.Float64bits(k.Terms.Share) ^ trial}
}

// run is one shard's part of a comparison between two arms.
type run struct {
	runKey
	FirstMs int64 `json:"first_ms"` // the Unix times of its first and last plays
	LastMs  int64 `json:"last_ms"`

	// Clients has the clients with the lowest hashes. They are a random sample, which is the same in both arms and
	// overlaps the play log's own as far as it can. A client in it has had all its stored plays counted.
	Clients clients         `json:"clients"`
	Limit   playback.Client `json:"limit,omitempty"` // unless it is 0, clients from it up are left out

	Stalled int64 `json:"stalled,omitempty"` // plays that stalled
	Untimed int64 `json:"untimed,omitempty"` // those of them that did not say for how long
}

// runs holds the current run and one other, so that a rollout or a rollback of a setting loses nothing.
type runs []*run

const mostRuns = 2

func (rs runs) valid() bool { return len(rs) <= mostRuns && !slices.Contains(rs, nil) }

func (rs runs) get(key runKey) *run {
	for _, r := range rs {
		if r.runKey == key || r.runKey == key.inFormat2() {
			return r
		}
	}
	return nil
}

// add counts a play in the run with a key, which it may begin, unless the key is from before the last restart.
func (rs *runs) add(key, current runKey, p *playback.Play, isControl bool, room int) {
	isPast := func(k runKey) bool { return int8(k.Round-current.Round) < 0 } // The count wraps around.
	if isPast(key) {
		return
	}
	r := rs.get(key)
	if r == nil {
		*rs = slices.DeleteFunc(*rs, func(r *run) bool { return isPast(r.runKey) })
		if len(*rs) == mostRuns {
			latest := slices.MaxFunc(*rs, func(a, b *run) int { return cmp.Compare(a.LastMs, b.LastMs) })
			*rs = runs{cmp.Or(rs.get(current), latest)}
		}
		r = &run{runKey: key}
		*rs = append(*rs, r)
	}
	if r.Limit == 0 || p.Client < r.Limit {
		r.add(p, isControl, room)
	}
}

func (r *run) add(p *playback.Play, isControl bool, room int) {
	r.FirstMs, r.LastMs = min(cmp.Or(r.FirstMs, p.AtMs), p.AtMs), max(r.LastMs, p.AtMs)
	at, found := r.Clients.search(p.Client)
	if !found {
		r.Clients = slices.Insert(r.Clients, at, client{id: p.Client, isControl: isControl})
		r.Clients[at].cluster = cmp.Or(p.Cluster, p.ExpectedCluster)
	}
	if r.Clients[at].isControl != isControl { // The play is late, and from before the holdout's share changed.
		return
	}
	r.Clients[at].add(p)
	if p.Stalled() && p.Reached() {
		r.Stalled++
		if !p.StallMs.Known {
			r.Untimed++
		}
	}
	if len(r.Clients) > room {
		r.Limit, r.Clients = r.Clients[room].id, r.Clients[:room]
	}
}

func (s *shard) forget(id playback.Client) {
	for _, r := range slices.Concat(s.Ranking, s.Holdout) {
		if at, found := r.Clients.search(id); found {
			r.Clients = slices.Delete(r.Clients, at, at+1)
		}
	}
}
