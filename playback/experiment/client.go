package experiment

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"

	"feedfit/playback"
	"feedfit/playback/learner"
)

// These are the totals that are kept for each client, in their stored order.
const (
	watchMs      = iota
	waitMs       // of start-up and stalls
	videos       // that waitMs covers
	fetchedBytes // of the plays that give their bytes
	fetchedForMs // the watch time of those plays
	watchedBits  // of the plays that give their bitrate
	bitrateForMs // the watch time of those plays
	bestMs       // watched at the best rendition
	bestForMs    // the watch time that bestMs covers
	heavyVideos
	heftedVideos // light or heavy
	totals

	format2Totals = watchedBits
)

// client is one row of a run.
type client struct {
	id playback.Client
	// cluster is what was expected of the client at its first play in the run.
	// Later clusters rest on downloads that its arm has shaped.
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

func (c *client) add(p *playback.Play) {
	add := func(total int, value float64, counts bool) {
		if counts {
			c.totals[total] += float32(value)
		}
	}
	ms := p.WatchMs.Value
	c.watch = max(c.watch, watchReportingOf(p))
	add(watchMs, ms, true)
	add(waitMs, p.WaitedMs(), p.Reached())
	add(videos, 1, p.Reached() && !p.Sequel)
	add(fetchedBytes, p.Bytes.Value, true)
	add(fetchedForMs, ms, p.Bytes.Known)
	add(watchedBits, ms*float64(p.BitrateKbps), true)
	add(bitrateForMs, ms, p.BitrateKbps > 0)
	add(bestMs, ms*(1-p.DegradedShare), true)
	add(bestForMs, ms, true)
	add(heavyVideos, 1, p.Begins() && p.Heft == playback.Heavy)
	add(heftedVideos, 1, p.Begins() && p.Heft != playback.HeftUnknown)
}

// clients are sorted by id.
type clients []client

func (cs clients) search(id playback.Client) (at int, found bool) {
	at = sort.Search(len(cs), func(i int) bool { return cs[i].id >= id })
	return at, at < len(cs) && cs[at].id == id
}

// A stored row has the id, a byte of small fields, and the totals. Numbers are little-endian.
// That byte has the cluster in its low bits, then two bits of watchReporting, and the arm.
const (
	totalsAt    = 5
	watchShift  = 5
	clusterMask = 1<<watchShift - 1
	controlFlag = 1 << 7

	formatMark = "3:" // starts the text, unless its rows are format 2's
)

var le = binary.LittleEndian

// MarshalText gives the packed rows.
func (cs clients) MarshalText() ([]byte, error) {
	return learner.PackRows([]byte(formatMark), cs, totalsAt+4*totals, func(c *client, b []byte) {
		le.PutUint32(b, uint32(c.id))
		b[4] = byte(c.cluster) | byte(c.watch)<<watchShift
		if c.isControl {
			b[4] |= controlFlag
		}
		for i, total := range c.totals {
			le.PutUint32(b[totalsAt+4*i:], math.Float32bits(total))
		}
	})
}

// UnmarshalText reads the packed rows.
func (cs *clients) UnmarshalText(text []byte) (err error) {
	count := format2Totals
	if rest, marked := bytes.CutPrefix(text, []byte(formatMark)); marked {
		text, count = rest, totals
	}
	*cs, err = learner.UnpackRows(text, totalsAt+4*count, func(c *client, b []byte) bool {
		c.id, c.cluster = playback.Client(le.Uint32(b)), playback.Cluster(b[4]&clusterMask)
		c.isControl, c.watch = b[4]&controlFlag != 0, watchReporting(b[4]&^controlFlag>>watchShift)
		valid := c.cluster <= playback.Great
		for i := range count {
			c.totals[i] = math.Float32frombits(le.Uint32(b[totalsAt+4*i:]))
			valid = valid && c.totals[i] >= 0 && c.totals[i] <= math.MaxFloat32
		}
		return valid
	})
	return err
}
