package replay

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"feedfit/bandwidth"
	"feedfit/rerank"
)

// Options vary the protocol.
type Options struct {
	Mode           rerank.Mode `json:"mode"`
	Seed           uint64      `json:"seed"`
	Count          int         `json:"count"`
	Candidates     int         `json:"candidates"`
	DeadlineS      float64     `json:"deadline_s"` // for batch plans
	BandwidthError float64     `json:"bandwidth_error"`
	PerfectScores  bool        `json:"perfect_scores"`
	// Ladder gives each video lighter renditions, at these shares of its bitrate. A stream's player has a default.
	Ladder []float64 `json:"ladder,omitempty"`
	// HalvingCost is the share of play time that half the bitrate is assumed to lose.
	HalvingCost float64 `json:"halving_cost"`

	// Stream mode reads these.
	Player          string          `json:"player,omitempty"`
	Regions         bool            `json:"regions,omitempty"` // each file is a region that earlier viewers have taught
	Sessions        int             `json:"sessions"`          // for each trace file
	Patience        rerank.Patience `json:"patience"`          // what the viewers really have
	AssumedPatience rerank.Patience `json:"assumed_patience"`  // what the service is told

	// Batch mode reads these.
	Rounds         int     `json:"rounds"`    // for each trace file
	GapSeconds     float64 `json:"gap_s"`     // from the start of one round to the next
	PreloadSeconds float64 `json:"preload_s"` // of each clip that must arrive; 0 for all

	Model bandwidth.Model `json:"-"`
}

// DefaultOptions returns a mode's standard protocol.
func DefaultOptions(mode rerank.Mode) Options {
	return Options{
		Mode: mode, Seed: 1, Count: 6, Candidates: 12, DeadlineS: 3, HalvingCost: 0.1,
		Player: HLS2, Sessions: 6000, Patience: rerank.DefaultPatience(), AssumedPatience: rerank.DefaultPatience(),
		Rounds: 20_000, GapSeconds: 10, Model: bandwidth.DefaultModel(),
	}
}

// Check names an option that is out of range, by its flag.
func (o *Options) Check() error {
	const maxRounds, maxSessions, maxGapSeconds = 1_000_000, 100_000, 86_400
	const maxCount, maxCandidates, maxDeadlineS = rerank.MaxCount, rerank.MaxCandidates, 60
	switch {
	case o.Mode != rerank.Stream && o.Mode != rerank.Batch:
		return fmt.Errorf("--mode must be stream or batch, not %q", o.Mode)
	case o.Count < 1 || o.Count > maxCount:
		return fmt.Errorf("--count must be from 1 to %d, not %d", maxCount, o.Count)
	case o.Candidates < o.Count || o.Candidates > maxCandidates:
		return fmt.Errorf("--candidates must be from --count (%d) to %d, not %d", o.Count, maxCandidates, o.Candidates)
	case !within(o.DeadlineS, 0.1, maxDeadlineS):
		return fmt.Errorf("--deadline must be from 0.1 to %d seconds, not %v", maxDeadlineS, o.DeadlineS)
	case o.Sessions < 1 || o.Sessions > maxSessions:
		return fmt.Errorf("--sessions must be from 1 to %d, not %d", maxSessions, o.Sessions)
	case o.Rounds < 1 || o.Rounds > maxRounds:
		return fmt.Errorf("--rounds must be from 1 to %d, not %d", maxRounds, o.Rounds)
	case o.Mode == rerank.Batch && !within(o.GapSeconds, o.DeadlineS, maxGapSeconds):
		return fmt.Errorf("--gap must be from --deadline (%v) to %d seconds, not %v", o.DeadlineS, maxGapSeconds,
			o.GapSeconds)
	case !within(o.PreloadSeconds, 0, math.MaxFloat64):
		return fmt.Errorf("--preload must be 0 or more seconds, not %v", o.PreloadSeconds)
	case !within(o.BandwidthError, -0.1, 0.1):
		return fmt.Errorf("--bandwidth-error must be from -0.1 to 0.1 (0.1 is 10%% too high), not %v", o.BandwidthError)
	}
	return o.checkPlayer()
}

// within is false for NaN.
func within(x, low, high float64) bool { return x >= low && x <= high }

func (o *Options) checkPlayer() error {
	const maxRungs = 7 // The full bitrate is not counted.
	switch {
	case o.Mode == rerank.Stream && o.player() == nil:
		return fmt.Errorf("--player must be one of %s, not %q", PlayerNames(), o.Player)
	case o.Mode == rerank.Stream && o.Player == Single && len(o.Ladder) > 0:
		return errors.New("--ladder cannot go with --player single, which has one rendition")
	case len(o.Ladder) > maxRungs ||
		slices.ContainsFunc(o.Ladder, func(share float64) bool { return !(share >= 0.01 && share < 1) }):
		return fmt.Errorf(
			"--ladder must be up to %d shares of the full bitrate, from 0.01 to under 1, such as 0.5,0.25, not %v", maxRungs,
			o.Ladder)
	case !(o.HalvingCost >= 0 && o.HalvingCost < 1):
		return fmt.Errorf("--halving-cost must be from 0 to under 1 (0.1 is 10%%), not %v", o.HalvingCost)
	}
	return nil
}

// Steps is how many sessions or rounds each file has.
func (o *Options) Steps() int {
	if o.Mode == rerank.Stream {
		return o.Sessions
	}
	return o.Rounds
}

func (o *Options) deadlineMs() float64 { return 1000 * o.DeadlineS }

func (o *Options) firstByteMs() float64 {
	if o.Mode == rerank.Stream {
		return o.player().firstByteMs
	}
	return firstByteMs
}

func (o *Options) ladder() []float64 {
	if o.Mode == rerank.Stream && len(o.Ladder) == 0 {
		return o.player().ladder
	}
	return o.Ladder
}

// rung is one rendition of every video.
type rung struct {
	share float64 // of the full bitrate
	worth float64 // the assumed share of the score and play time that is left
}

// rungs go from the full bitrate down.
func (o *Options) rungs() (rungs []rung) {
	shares := slices.Compact(slices.Sorted(slices.Values(append([]float64{1}, o.ladder()...))))
	for _, share := range slices.Backward(shares) {
		rungs = append(rungs, rung{share, math.Pow(1-o.HalvingCost, -math.Log2(share))})
	}
	return rungs
}
