package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"feedfit/playback/operator"
	"feedfit/playback/store"
)

// Command checks a command, stores it, and puts it into force here. It neither needs nor moves the lease, and the
// other replicas follow at their next round. It fails with an operator.Refusal or Conflict, with ErrUnavailable if the
// store may or may not have taken it, or with store.ErrUnsaved if the command is in force nevertheless.
func (h *Host) Command(ctx context.Context, command operator.Command) (Status, error) {
	// The cohort to restart may be known only from plays that are not yet folded in.
	return ask(ctx, h, command.Action == operator.Restart, func(w *worker) (Status, error) {
		carryOut := w.command
		if command.Action == operator.Rotate {
			carryOut = w.rotate
		}
		removed, err := carryOut(command)
		status := w.status()
		status.RemovedPins = removed
		return status, err
	})
}

// command checks again each time that another replica's command gets to the store first.
func (w *worker) command(command operator.Command) (removedPins []operator.Rule, err error) {
	err = w.change(store.Commands, func() ([]byte, error) {
		facts, refusal := w.facts(command)
		next, err := w.commands.With(command, facts)
		if err := cmp.Or(err, refusal); err != nil {
			return nil, err
		}
		removedPins = operator.Without(w.commands.Pins, next.Pins)
		return json.Marshal(next)
	})
	return removedPins, err
}

// rotate makes the key first, so that the history never tells of one that was not made.
func (w *worker) rotate(command operator.Command) ([]operator.Rule, error) {
	facts, _ := w.facts(command)
	if err := w.commands.CheckRevision(command, facts); err != nil {
		return nil, err
	}
	seenKeys := w.known[store.Keys].Version
	err := w.change(store.Keys, func() ([]byte, error) {
		if command.Seen != nil && w.known[store.Keys].Version != seenKeys {
			return nil, operator.Conflict("the ticket keys have just been changed")
		}
		return []byte(w.Keys.Rotated(w.Now())), nil
	})
	if err != nil && !errors.Is(err, store.ErrUnsaved) {
		return nil, err
	}
	_, recordErr := w.command(operator.Command{Action: operator.Rotate})
	return nil, cmp.Or(err, recordErr)
}

func (w *worker) facts(command operator.Command) (operator.Facts, error) {
	facts, refusal := w.inspect().Check(command)
	facts.Stops, facts.Control = w.guardrails.History(), w.Settings.control()
	return facts, refusal
}

func (w *worker) operatorRevision() string {
	facts := operator.Facts{Catalogue: w.files.Catalogue, Stops: w.guardrails.History(), Control: w.Settings.control()}
	return w.commands.Revision(facts).String()
}

// History gives the latest commands and stops, newest first.
func (h *Host) History(ctx context.Context) ([]operator.Change, error) {
	return ask(ctx, h, true, func(w *worker) ([]operator.Change, error) {
		changes := slices.Concat(w.guardrails.History(), w.commands.History)
		slices.SortStableFunc(changes, func(a, b operator.Change) int { return a.At.Compare(b.At) })
		slices.Reverse(changes)
		return changes, nil
	})
}
