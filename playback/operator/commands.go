// Package operator keeps the standing effect of operators' commands. It has no I/O, lock or clock.
package operator

import (
	"cmp"
	"slices"
	"time"

	"feedfit/playback"
)

// Action is what a command does. The admin API describes each.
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
	Rotate            Action = "rotate" // only recorded here, since the ticket keys are stored apart
)

// Command is something that an operator asks for. An action ignores the fields that it has no use for.
type Command struct {
	Action    Action
	Scope     playback.Scope // one cohort, for a restart
	Treatment string
	Exact     bool      // an unpin or an unban leaves narrower rules in place
	Seen      *Revision // what its operator saw, or nil to act whatever has changed
}

// Commands is the standing effect of every command so far. Its JSON is stored apart from what is learnt,
// so that any replica can change it, and each replica brings its own learners into line with it.
type Commands struct {
	Controls
	PausedAt        time.Time       `json:"paused_at,omitzero"` // zero unless it is paused
	ResumedAt       time.Time       `json:"resumed_at,omitzero"`
	Trial           uint16          `json:"trial,omitempty"` // the number of the last that was asked for
	Round           uint8           `json:"round,omitempty"` // how often the experiments have been restarted
	PatienceResetMs int64           `json:"patience_reset_ms,omitempty"`
	Cohorts         []CohortCommand `json:"cohorts,omitempty"`
	History         History         `json:"history,omitempty"`
}

// CohortCommand is a restart or an unpinning, which each cohort of a scope must undergo once.
type CohortCommand struct {
	playback.Scope
	Number  int64 `json:"number"` // from the clock, and higher than the one before
	Restart bool  `json:"restart,omitempty"`
	// the number of the first stop that a restart's operator had not seen, or 0 if it lifts them all
	UnseenStop int64 `json:"unseen_stop,omitempty"`
}

// LastNumber is that of the last CohortCommand.
func (c *Commands) LastNumber() int64 {
	if len(c.Cohorts) == 0 {
		return 0
	}
	return c.Cohorts[len(c.Cohorts)-1].Number
}

// After gives the commands with a higher number that cover a cohort.
func (c *Commands) After(number int64, of playback.Cohort) (commands []CohortCommand) {
	first, _ := slices.BinarySearchFunc(c.Cohorts, number+1, func(command CohortCommand, n int64) int {
		return cmp.Compare(command.Number, n)
	})
	for _, command := range c.Cohorts[first:] {
		if command.Contains(of.Scope()) {
			commands = append(commands, command)
		}
	}
	return commands
}

// Lifts says whether the command lifts the stop that a Change with that number made. The leader may make
// one while a restart is on its way from another replica.
func (c CohortCommand) Lifts(stop int64) bool {
	return c.Restart && (c.UnseenStop == 0 || stop < c.UnseenStop)
}

func (c *Commands) add(next CohortCommand, now time.Time) {
	const mostKept = 1000 // Learners need a command only until they have next saved.
	next.Number = max(c.LastNumber()+1, now.UnixMilli())
	c.Cohorts = append(slices.Clip(c.Cohorts[max(0, len(c.Cohorts)+1-mostKept):]), next)
}

// Merged returns c with the controls of a replica that did not know of c. Where they differ, caution wins.
func (c Commands) Merged(newer Commands) Commands {
	c.Controls, c.PatienceResetMs = c.Clone(), max(c.PatienceResetMs, newer.PatienceResetMs)
	c.Paused, c.Round = c.Paused || newer.Paused, c.Round+newer.Round
	c.PausedAt = cmp.Or(c.PausedAt, newer.PausedAt)
	for _, change := range newer.History {
		change.At = change.At.Add(time.Millisecond) // The new number refuses whoever has seen only the newer commands.
		c.History = c.History.With(change)
	}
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
	Control   playback.Split
	Stops     History  // the guardrails'
	Stopped   []string // the treatments that are stopped in the command's cohort
	MostRules int      // of pins, and of scoped bans
	NextTrial uint16   // the number that a new trial would have, or 0 while one is running
}

// With returns the Commands that would carry out one more, or a Conflict or a Refusal.
// A command that leaves all as it was stays out of the history, so that a script's repeats cannot fill it.
func (c Commands) With(command Command, f Facts) (Commands, error) {
	if err := cmp.Or(c.CheckRevision(command, f), c.check(command, f)); err != nil {
		return c, err
	}
	if place, known := f.Catalogue.Find(command.Treatment); known {
		command.Treatment = f.Catalogue.Treatments[place].ID
	}
	next := c
	next.Controls = c.Clone()
	next.apply(command, f)
	change := Change{At: f.Now, Action: command.Action, Scope: command.Scope, Treatment: command.Treatment}
	effective := true
	switch command.Action {
	case Pin, Unpin, Ban, Unban:
		change.Removed = slices.Concat(Without(c.Pins, next.Pins), Without(c.allBans(), next.allBans()))
		effective = len(change.Removed) > 0 || len(next.Pins)+len(next.allBans()) > len(c.Pins)+len(c.allBans())
	case Pause, Resume, Trial:
		effective = next.Paused != c.Paused || next.Trial != c.Trial
	case Restart:
		change.Lifted = f.Stopped
	}
	if effective {
		next.History = c.History.With(change)
	}
	return next, nil
}

func (c *Commands) apply(command Command, f Facts) {
	switch rule := (Rule{command.Scope, command.Treatment}); command.Action {
	case Pin:
		c.addPin(rule)
	case Unpin:
		c.unpin(command, f.Now)
	case Restart:
		restart := CohortCommand{Scope: command.Scope, Restart: true}
		if command.Seen != nil {
			restart.UnseenStop = command.Seen.Stop + 1
		}
		c.add(restart, f.Now)
	case Ban:
		c.ban(rule, f.Now)
	case Unban:
		c.unban(command)
	case RestartExperiment:
		c.Round++
	case ResetPatience:
		c.PatienceResetMs = max(c.PatienceResetMs+1, f.Now.UnixMilli())
	case Pause:
		if !c.Paused {
			c.Paused, c.PausedAt = true, f.Now.UTC()
		}
	case Resume:
		if c.Paused {
			c.Paused, c.PausedAt, c.ResumedAt = false, time.Time{}, f.Now
		}
	case Trial:
		c.Trial = cmp.Or(f.NextTrial, c.Trial)
	}
}
