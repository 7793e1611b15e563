package replay

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"golang.org/x/text/unicode/norm"

	"feedfit/bandwidth"
	"feedfit/playback/sheet"
)

// DownloadLog is the downloads of one stream, in the order in which they began.
type DownloadLog []Chunk

// Chunk is a logged download.
type Chunk struct {
	StartMs float64 // counts from the start of the stream's first chunk
	bandwidth.Download
}

func (c *Chunk) endMs() float64 { return c.StartMs + c.DurationMs }

// LoadDownloads reads a log of downloads. Its streams are in the order of their names.
func LoadDownloads(path string) ([]DownloadLog, error) {
	s, err := sheet.Open(path, "stream", "start_s", "bytes", "duration_ms")
	if err != nil {
		return nil, err
	}
	byName := map[string]DownloadLog{}
	firstLines := map[string]int{}
	err = eachRow(
		s,
		"stream",
		[]string{"start_s", "bytes", "duration_ms"},
		func(row sheet.Row, name string, n []float64) error {
			chunk, err := readChunk(s, row, n)
			byName[name], firstLines[name] = append(byName[name], chunk), cmp.Or(firstLines[name], row.Line)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	var streams []DownloadLog
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		stream := byName[name]
		if len(stream) == 1 && sheet.IsSummary(name) {
			return nil, s.Errorf(firstLines[name], "stream: %q sums up other rows; take it out", name)
		}
		slices.SortStableFunc(stream, func(a, b Chunk) int { return cmp.Compare(a.StartMs, b.StartMs) })
		for i := len(stream) - 1; i >= 0; i-- {
			stream[i].StartMs -= stream[0].StartMs
		}
		streams = append(streams, stream)
	}
	return streams, nil
}

// readChunk takes a row's start, size and duration, and reads its optional cells.
func readChunk(s *sheet.Sheet, row sheet.Row, n []float64) (c Chunk, err error) {
	if n[1] != math.Trunc(n[1]) {
		return c, s.Errorf(row.Line, "bytes: must be a whole number, not %v", n[1])
	}
	c = Chunk{1000 * n[0], bandwidth.Download{Bytes: int64(n[1]), DurationMs: n[2]}}
	if column := s.Column("network"); column >= 0 {
		c.Network = bandwidth.ParseDownloadNetwork(norm.NFKC.String(row.Cells[column]))
	}
	if column := s.Column("ttfb_ms"); column >= 0 && !sheet.IsMissing(row.Cells[column]) {
		c.HasTTFB = true
		c.TTFBMs, err = s.Number(row, column)
	}
	return c, err
}

// SimulateDownloads makes the streams of an adaptive player over TCP, on a file's traces.
// Chunk lengths, round trips and the cost of connecting differ from stream to stream.
func (f *TraceFile) SimulateDownloads(rng *rand.Rand, streams, chunksEach int, timeFirstBytes bool) []DownloadLog {
	const bufferMs, lowestKbps, highestKbps, safeShare, sizeSpread = 20_000, 300, 5000, 0.7, 0.3
	all := make([]DownloadLog, streams)
	for i := range all {
		_, l := f.drawLink(rng)
		c := connection{link: l, rttMs: 50 * math.Exp(0.6*rng.NormFloat64()), setUpTrips: rng.IntN(3)}
		chunkMs, kbps, nowMs := float64(int(1000)<<rng.IntN(3)), float64(lowestKbps), 0.0
		for number := range chunksEach {
			nowMs = max(nowMs, float64(number)*chunkMs-bufferMs)
			d := c.fetch(nowMs, math.Ceil(kbps*chunkMs/8*math.Exp(sizeSpread*rng.NormFloat64())), rng)
			if !timeFirstBytes {
				d.TTFBMs, d.HasTTFB = 0, false
			}
			all[i] = append(all[i], Chunk{nowMs, d})
			nowMs += d.DurationMs
			kbps = min(max(safeShare*kbpsOver(d, d.DurationMs), lowestKbps), highestKbps)
		}
	}
	return all
}

// connection is TCP without loss: it sends a window in each round trip, and adds what it sent to the window.
type connection struct {
	link
	rttMs      float64
	setUpTrips int
	sentBytes  float64
}

func (c *connection) fetch(startMs, bytes float64, rng *rand.Rand) bandwidth.Download {
	const initialWindow, jitter, timeoutMs = 14_600, 0.2, 30_000
	waitMs := c.rttMs * float64(1+c.setUpTrips) * math.Exp(jitter*rng.NormFloat64())
	c.setUpTrips = 0
	nowMs, got, untilMs := startMs+waitMs, 0.0, startMs+timeoutMs
	for got < bytes && nowMs < untilMs {
		endMs, arrived := c.Transfer(nowMs, untilMs, min(bytes-got, initialWindow+c.sentBytes))
		got, c.sentBytes = got+arrived, c.sentBytes+arrived
		if got < bytes {
			endMs = max(endMs, nowMs+c.rttMs)
		}
		nowMs = endMs
	}
	return bandwidth.Download{Bytes: int64(got), DurationMs: nowMs - startMs, TTFBMs: waitMs, HasTTFB: true}
}
