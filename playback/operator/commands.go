// Package operator keeps the standing effect of operators' commands. It has no I/O, lock or clock.
package operator

import (
	"cmp"
	"slices"
	"time"

	"feedfit/playback"
)

// Action is what a command does. docs/admin.md describes each.
type Action string

// A Command has one of these actions.
const (
	Pin               Action = "pin"
	Unpin             Action = "unpin"
	Restart           Action = "restart"
	Ban               Action = "ban"
	Unban             Action = "unban"
	Pause             Action = "pause"
	Resume            Action = "resume"
	Trial             Action = "trial"
	RestartExperiment Action = "restart-experiment"
	ResetPatience     Action = "reset-patience"
)

// Command is something that an operator asks for. An action ignores the fields that it has no use for.
type Command struct {
	Action    Action
	Scope     playback.Scope // one cohort, for a restart
	Treatment string
	Exact     bool // an unpin or an unban leaves narrower rules in place
}

// Commands is the standing effect of every command so far. Its JSON is stored apart from what is learnt,
// so that any replica can change it, and each replica brings its own learners into line with it.
type Commands struct {
	Controls
	ResumedAt       time.Time       `json:"resumed_at,omitzero"`
	Trial           uint16          `json:"trial,omitempty"` // the number of the last that was asked for
	Round           uint8           `json:"round,omitempty"` // how often the experiments have been restarted
	PatienceResetMs int64           `json:"patience_reset_ms,omitempty"`
	Cohorts         []CohortCommand `json:"cohorts,omitempty"`
}

// CohortCommand is a restart or an unpinning, which each cohort of a scope must undergo once.
type CohortCommand struct {
	playback.Scope
	Number  int64 `json:"number"` // from the clock, and higher than the one before
	Restart bool  `json:"restart,omitempty"`
}

// LastNumber is that of the last CohortCommand.
func (c *Commands) LastNumber() int64 {
	if len(c.Cohorts) == 0 {
		return 0
	}
	return c.Cohorts[len(c.Cohorts)-1].Number
}

// After says whether any command with a higher number covers a cohort, and whether one of those is a restart.
func (c *Commands) After(number int64, of playback.Cohort) (covered, restarted bool) {
	first, _ := slices.BinarySearchFunc(c.Cohorts, number+1, func(command CohortCommand, n int64) int {
		return cmp.Compare(command.Number, n)
	})
	for _, command := range c.Cohorts[first:] {
		if command.Contains(of.Scope()) {
			covered, restarted = true, restarted || command.Restart
		}
	}
	return covered, restarted
}

func (c *Commands) add(of playback.Scope, restart bool, now time.Time) {
	const mostKept = 1000 // Learners need a command only until they have next saved.
	next := CohortCommand{of, max(c.LastNumber()+1, now.UnixMilli()), restart}
	c.Cohorts = append(slices.Clip(c.Cohorts[max(0, len(c.Cohorts)+1-mostKept):]), next)
}

// Merged returns c with the controls of a replica that did not know of c. Where they differ, caution wins.
func (c Commands) Merged(newer Commands) Commands {
	c.Controls, c.PatienceResetMs = c.Clone(), max(c.PatienceResetMs, newer.PatienceResetMs)
	c.Paused, c.Round = c.Paused || newer.Paused, c.Round+newer.Round
	for _, ban := range newer.allBans() {
		c.addBan(ban)
	}
	for _, pin := range newer.Pins {
		c.addPin(pin)
	}
	return c
}

// Facts are what a command is checked against.
type Facts struct {
	Now       time.Time
	Catalogue *playback.Catalogue
	MostRules int    // of pins, and of scoped bans
	NextTrial uint16 // the number that a new trial would have, or 0 while one is running
}

// With returns the Commands that would carry out one more, or a Refusal.
func (c Commands) With(command Command, f Facts) (Commands, error) {
	if err := c.check(command, f); err != nil {
		return c, err
	}
	c.Controls = c.Clone()
	rule := Rule{command.Scope, command.Treatment}
	if place, known := f.Catalogue.Find(rule.Treatment); known {
		rule.Treatment = f.Catalogue.Treatments[place].ID
	}
	switch command.Action {
	case Pin:
		c.addPin(rule)
	case Unpin:
		c.unpin(command, f.Now)
	case Restart:
		c.add(command.Scope, true, f.Now)
	case Ban:
		c.ban(rule, f.Now)
	case Unban:
		c.unban(command)
	case RestartExperiment:
		c.Round++
	case ResetPatience:
		c.PatienceResetMs = max(c.PatienceResetMs+1, f.Now.UnixMilli())
	case Pause:
		c.Paused = true
	case Resume:
		if c.Paused {
			c.Paused, c.ResumedAt = false, f.Now
		}
	case Trial:
		c.Trial = cmp.Or(f.NextTrial, c.Trial)
	}
	return c, nil
}
