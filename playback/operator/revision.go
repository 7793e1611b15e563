package operator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feedfit/playback"
)

// Revision names all that an operator could see at one time. Its text is opaque to callers.
type Revision struct {
	Command, Stop int64 // the last Change of each history
	Catalogue     uint64
	Control       playback.Split // of the ranking experiment
}

const revisionFormat = "%x-%x-%x-%x"

// String gives the text that ParseRevision reads.
func (r Revision) String() string {
	return fmt.Sprintf(revisionFormat, r.Command, r.Stop, r.Catalogue, uint64(r.Control))
}

// ParseRevision reads a revision's text, and says whether it is one.
func ParseRevision(text string) (r Revision, ok bool) {
	_, err := fmt.Sscanf(text, revisionFormat, &r.Command, &r.Stop, &r.Catalogue, &r.Control)
	return r, err == nil && r.String() == text
}

// Revision gives the present one.
func (c *Commands) Revision(f Facts) Revision {
	return Revision{c.History.Last(), f.Stops.Last(), f.Catalogue.Version(), f.Control}
}

// Conflict says what has changed since a command's revision.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// CheckRevision fails with a Conflict if something that bears on a command has changed since its operator looked.
func (c *Commands) CheckRevision(command Command, f Facts) error {
	seen, action := command.Seen, command.Action
	switch {
	case seen == nil, action == Pause && !c.Paused: // Nothing may stand in the way of a pause that is needed.
		return nil
	case command.Treatment != "" && seen.Catalogue != f.Catalogue.Version():
		return Conflict("the catalogue of treatments has changed")
	case action == RestartExperiment && seen.Control != f.Control:
		const text = "the ranking experiment's control share has gone from %g to %g"
		return Conflict(fmt.Sprintf(text, seen.Control.Share(), f.Control.Share()))
	}
	if err := c.History.checkSince(seen.Command, command); err != nil || action != Pin && action != Restart {
		return err
	}
	return f.Stops.checkSince(seen.Stop, command)
}

// checkSince names the last change that bears on the command.
func (h History) checkSince(number int64, command Command) error {
	changes, complete := h.after(number)
	for _, change := range slices.Backward(changes) {
		if complete && change.bearsOn(command) {
			return Conflict(fmt.Sprintf("at %s UTC, %s", change.At.Format(time.DateTime), change.Summary()))
		}
	}
	if !complete {
		return Conflict("the history no longer goes back to that revision, so anything may have changed")
	}
	return nil
}

// bearsOn says whether a change could alter what a command does, or its operator's mind.
func (c *Change) bearsOn(command Command) bool {
	_, overlap := c.Intersect(command.Scope)
	sameTreatment := strings.EqualFold(c.Treatment, command.Treatment)
	both := func(actions ...Action) bool {
		return slices.Contains(actions, c.Action) && slices.Contains(actions, command.Action)
	}
	switch {
	case !overlap:
		return false
	case c.Action == Stop:
		return command.Action == Restart || sameTreatment
	case both(Pin, Unpin), both(Pause, Resume):
		return true
	case c.Action == Ban && command.Action == Unpin:
		return len(c.Removed) > 0
	case both(Pin, Unpin, Ban, Unban):
		return sameTreatment
	}
	return c.Action == command.Action
}
