package experiment

import (
	"cmp"
	"slices"

	"feedfit/playback"
)

// runKey names a time in which clients kept their arms.
type runKey struct {
	Round   uint8  `json:"round"`
	Variant uint64 `json:"variant"` // Variant is the split in a ranking run, and Terms.Tuning in a holdout run.
}

// run is one shard's part of a comparison between two arms.
type run struct {
	runKey
	// FirstMs and LastMs are the Unix times of the run's first and last plays.
	FirstMs int64 `json:"first_ms"`
	LastMs  int64 `json:"last_ms"`

	// Clients has the clients with the lowest hashes. They are a random sample, which is the same in both arms and
	// overlaps the play log's own as far as it can. A client in it has had all its stored plays counted.
	Clients table           `json:"clients"`
	Limit   playback.Client `json:"limit,omitempty"` // Unless Limit is 0, clients from Limit up are left out.

	// Stalled counts the plays that stalled, and Untimed those of them that did not say for how long.
	Stalled int64 `json:"stalled,omitempty"`
	Untimed int64 `json:"untimed,omitempty"`
}

// runs holds the current run and one other, so that a rollout or a rollback of a setting loses nothing.
type runs []*run

const mostRuns = 2

// find gives the run with a key, which it may begin. It gives nil for a key from before the last restart.
func (rs *runs) find(key, current runKey) *run {
	isPast := func(k runKey) bool { return int8(k.Round-current.Round) < 0 } // The count wraps around.
	if isPast(key) {
		return nil
	}
	if r := rs.get(key); r != nil {
		return r
	}
	*rs = slices.DeleteFunc(*rs, func(r *run) bool { return isPast(r.runKey) })
	if len(*rs) == mostRuns {
		slices.SortFunc(*rs, func(a, b *run) int { return cmp.Compare(b.LastMs, a.LastMs) })
		*rs = runs{cmp.Or(rs.get(current), (*rs)[0])}
	}
	*rs = append(*rs, &run{runKey: key})
	return (*rs)[len(*rs)-1]
}

func (rs runs) get(key runKey) *run {
	for _, r := range rs {
		if r.runKey == key {
			return r
		}
	}
	return nil
}

// These are the totals that are kept for each client.
const (
	watchMs      = iota
	waitMs       // waitMs covers start-up and stalls.
	videos       // videos counts the plays that waitMs covers.
	fetchedBytes // fetchedBytes sums the plays that give their bytes.
	fetchedForMs // fetchedForMs is the watch time of those plays.
	totals
)

// client is one row of a run.
type client struct {
	id playback.Client
	// cluster comes from the client's first play in the run. Later clusters rest on downloads that its arm has shaped.
	cluster   playback.Cluster
	isControl bool
	watch     watchReporting
	totals    [totals]float32
}

// watchReporting is what a client's plays show of whether its app sends watch time. The highest value holds.
type watchReporting uint8

const (
	watchUnseen watchReporting = iota
	// watchImplied is for plays that failed. Protobuf's JSON may leave out their watch time
	// of 0, and a viewer who never saw a frame must still lower its arm.
	watchImplied
	watchOmitted
	watchSent
)

func watchReportingOf(p *playback.Play) watchReporting {
	switch {
	case p.WatchMs.Known:
		return watchSent
	case p.Outcome == playback.OutcomeLeftWaiting || p.Outcome == playback.OutcomeError:
		return watchImplied
	case p.OnlyPreloaded():
		return watchUnseen
	}
	return watchOmitted
}

// table is sorted by id.
type table []client

// add counts a play if its client is in the sample, and says whether it did.
func (r *run) add(p *playback.Play, isControl bool, room int) bool {
	if r.Limit != 0 && p.Client >= r.Limit {
		return false
	}
	r.FirstMs, r.LastMs = min(cmp.Or(r.FirstMs, p.AtMs), p.AtMs), max(r.LastMs, p.AtMs)
	at, found := slices.BinarySearchFunc(r.Clients, p.Client, func(c client, id playback.Client) int {
		return cmp.Compare(c.id, id)
	})
	if !found {
		r.Clients = slices.Insert(r.Clients, at, client{id: p.Client, cluster: p.Cluster, isControl: isControl})
	}
	r.Clients[at].add(p)
	if stalled(p) && reached(p) {
		r.Stalled++
		if !p.StallMs.Known {
			r.Untimed++
		}
	}
	if len(r.Clients) > room {
		r.Limit, r.Clients = r.Clients[room].id, r.Clients[:room]
	}
	return true
}

func (c *client) add(p *playback.Play) {
	c.watch = max(c.watch, watchReportingOf(p))
	c.totals[watchMs] += float32(p.WatchMs.Value)
	if reached(p) {
		c.totals[waitMs] += float32(p.StartupMs + p.StallMs.Value)
		if !p.Sequel {
			c.totals[videos]++
		}
	}
	if p.Bytes.Known {
		c.totals[fetchedBytes] += float32(p.Bytes.Value)
		c.totals[fetchedForMs] += float32(p.WatchMs.Value)
	}
}

// reached says whether a play tells what its viewer did. One that gives only bytes is of a preload that was not used.
func reached(p *playback.Play) bool {
	return p.Viewing != playback.Viewing{} && !p.OnlyPreloaded()
}

// stalled is also true of a play that was left during a stall, which its player may not have counted.
func stalled(p *playback.Play) bool {
	return p.Stalls > 0 || p.Outcome == playback.OutcomeLeftWaiting && !p.NeverStarted()
}
