package playback

import (
	"math"

	"github.com/cespare/xxhash/v2"
)

// Every draw that puts a client in an arm is in this file. Each is a hash, the same on every run and machine.

// RankingArms lists the ranking arms that an answer can have.
func RankingArms() []RankingArm {
	return []RankingArm{RankingPlanned, RankingControl, RankingShadow, RankingCaller}
}

var rankingArmNames = [...]string{"unknown", "planned", "control", "shadow", "caller"}

func (a RankingArm) String() string { return rankingArmNames[a] }

// TuningArm is the playback arm. It says which clients a client's treatments are compared with.
type TuningArm uint8

// The numbers of the playback arms are written in tickets.
const (
	PlaybackUnknown TuningArm = iota
	PlaybackTuned
	PlaybackHoldout
	PlaybackTrial
)

var playbackArmNames = [...]string{"unknown", "tuned", "holdout", "trial"}

func (a TuningArm) String() string { return playbackArmNames[a] }

// Split is the control arm's share of clients, in ten-thousandths.
type Split uint16

// WholeSplit puts every client in the control arm.
const WholeSplit Split = 10_000

// SplitOf rounds a share from 0 to 1.
func SplitOf(share float64) Split { return Split(math.Round(share * float64(WholeSplit))) }

// Share gives the split as a fraction from 0 to 1.
func (s Split) Share() float64 { return float64(s) / float64(WholeSplit) }

// Rollout says who gets the plan when a request names no strategy. The zero value gives it to everyone.
type Rollout struct {
	Control Split
	Shadow  bool // nobody gets the plan, whatever Control is
}

// RankingArm gives a client's arm. The draw is independent of its playback arm, and is made afresh in each round.
// Within a round, a larger split keeps every control client in that arm.
func (r Rollout) RankingArm(client uint64, round uint8) RankingArm {
	const salt = 0x72616e6b696e6700
	switch {
	case r.Shadow:
		return RankingShadow
	case r.Control > 0 && uniformHash(client^mix64(salt+uint64(round))) < r.Control.Share():
		return RankingControl
	}
	return RankingPlanned
}

// mix64 is the finaliser of SplitMix64.
func mix64(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// uniformHash maps a client to a number from 0 up to 1.
func uniformHash(client uint64) float64 { return float64(mix64(client)>>11) / (1 << 53) }

// PlaybackArm gives a client's arm, which it has even while everyone gets the default.
func (p *Policy) PlaybackArm(client uint64) TuningArm {
	switch quantile := uniformHash(client); {
	case quantile < p.Holdout:
		return PlaybackHoldout
	case p.Trial != nil && quantile >= 1-p.Trial.Share:
		return PlaybackTrial
	}
	return PlaybackTuned
}

// Assign picks a client's treatment by its playback arm, and then by a draw of the client and the cohort.
func (p *Policy) Assign(client uint64, cohort Cohort) (*Treatment, Served) {
	arm := p.PlaybackArm(client)
	draw := mix64(client ^ mix64(xxhash.Sum64String(cohort.Device)+uint64(cohort.Cluster)<<8+uint64(cohort.Content)))
	treatment, served := p.Default, Served{Cohort: cohort}
	if p.Others != nil {
		served.Group = [...]Group{PlaybackTuned: Tuned, PlaybackHoldout: Holdout, PlaybackTrial: Plain}[arm]
	}
	switch pinned := p.Overrides.Pin(cohort).Treatment; {
	case arm == PlaybackHoldout:
	case pinned != nil:
		treatment = pinned
	case arm == PlaybackTrial && p.Trial.Covers(cohort):
		served.Group, served.Stage = InTrial, p.Trial.Number
		drawn := p.Trial.Treatments[mix64(draw+uint64(p.Trial.Number))%uint64(len(p.Trial.Treatments))]
		treatment = p.InTrial(cohort, drawn)
	case p.Others != nil:
		set := p.SetOf(cohort)
		place := set.Table[draw%Slots]
		treatment = p.inSet(cohort, set, int(place))
		if treatment == set.Treatments[place] {
			served.Stage, served.Slots = set.Stage, set.Counts[place]
		}
	}
	served.Treatment = treatment.Version
	return treatment, served
}

// Propensity is the chance that Assign gives a treatment to a client of a cohort, over all its arms.
func (p *Policy) Propensity(cohort Cohort, treatment *Treatment) float64 {
	return p.ChanceOf(cohort, func(given *Treatment) bool { return given == treatment })
}

// ChanceOf is the sum of the propensities of the treatments that match.
func (p *Policy) ChanceOf(cohort Cohort, matches func(*Treatment) bool) float64 {
	only := func(given *Treatment) float64 {
		if matches(given) {
			return 1
		}
		return 0
	}
	chance, rest := p.Holdout*only(p.Default), 1-p.Holdout
	if pinned := p.Overrides.Pin(cohort).Treatment; pinned != nil {
		return chance + rest*only(pinned)
	}
	if p.Trial.Covers(cohort) {
		share := min(rest, p.Trial.Share)
		for _, tried := range p.Trial.Treatments {
			chance += share * only(p.InTrial(cohort, tried)) / float64(len(p.Trial.Treatments))
		}
		rest -= share
	}
	if p.Others == nil {
		return chance + rest*only(p.Default)
	}
	set := p.SetOf(cohort)
	for place := range set.Treatments {
		chance += rest * only(p.inSet(cohort, set, place)) * float64(set.Counts[place]) / Slots
	}
	return chance
}

// ExpectedWait is the waiting that a stream plan predicted for a video, in one byte. It is
// coarser for longer waits, and stops at about a minute. The zero value means that there was no prediction.
type ExpectedWait uint8

// ExpectedWaitOf rounds a prediction.
func ExpectedWaitOf(ms float64) ExpectedWait {
	return 1 + ExpectedWait(min(math.Sqrt(ms)+0.5, math.MaxUint8-1))
}

// Ms gives the prediction, which must exist.
func (w ExpectedWait) Ms() float64 { return float64(w-1) * float64(w-1) }
