package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"feedfit/playback"
)

// Controls are the operators' settings. They name treatments by id, so they outlast a change of parameters.
type Controls struct {
	Paused bool     `json:"paused"`
	Bans   []string `json:"bans"`
	Pins   []Pin    `json:"pins"`
}

// Pin gives one treatment to all of a cohort but its holdout.
type Pin struct {
	playback.Cohort
	Treatment string `json:"treatment"`
}

// Refusal is why a command cannot be carried out. It starts with the field at fault.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrUnsaved wraps the failure to store a command that is nevertheless in force.
var ErrUnsaved = errors.New("the change is in force here, but could not be stored; it may be lost unless you send it again")

// command takes the lead, runs a change, and puts it into force before it stores it.
func (l *Learner) command(change func() error) error {
	defer l.lock()()
	if _, err := l.sync(true); err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if err := change(); err != nil {
		return err
	}
	l.stateChanged()
	l.publish()
	if err := l.save(false); err != nil {
		return fmt.Errorf("%w: %w", ErrUnsaved, err)
	}
	return nil
}

func (l *Learner) find(id string) (int, error) {
	place, known := l.catalogue.Find(id)
	if !known {
		return 0, Refusal(fmt.Sprintf("treatment: %.60q is not in the catalogue", id))
	}
	return place, nil
}

// Pin serves one treatment to a cohort, and suspends its learning.
func (l *Learner) Pin(of playback.Cohort, id string) error {
	return l.command(func() error {
		place, err := l.find(id)
		if err != nil {
			return err
		}
		others := slices.DeleteFunc(slices.Clone(l.state.Pins), func(p Pin) bool { return p.Cohort == of })
		switch {
		case l.banned[place]:
			return Refusal(fmt.Sprintf("treatment: %q is banned", id))
		case len(others) >= l.MaxCohorts:
			return Refusal("device: as many cohorts are pinned as --max-cohorts allows")
		}
		others = append(others, Pin{of, l.catalogue.Treatments[place].ID})
		l.state.Pins = others
		return nil
	})
}

// Unpin lets a cohort go on from where it was.
func (l *Learner) Unpin(of playback.Cohort) error {
	return l.command(func() error {
		l.unpin(func(p Pin) bool { return p.Cohort == of })
		return nil
	})
}

func (l *Learner) unpin(which func(Pin) bool) {
	for _, p := range l.state.Pins {
		if c := l.cohorts[p.Cohort]; c != nil && which(p) {
			l.resume(c)
		}
	}
	l.state.Pins = slices.DeleteFunc(l.state.Pins, which)
}

// resume makes up for a time in which a cohort's arms had no plays and its holdout may have.
func (l *Learner) resume(c *cohort) {
	if c.Baseline = (result{}); c.Phase != playback.PhaseReady {
		c.Since = l.now
	}
	l.changed(c)
}

// Ban takes a treatment out of every set, pin and trial.
func (l *Learner) Ban(id string) error {
	return l.command(func() error {
		place, err := l.find(id)
		switch {
		case err != nil || l.banned[place]:
			return err
		case place == 0:
			return Refusal(fmt.Sprintf("treatment: %q is the default, which must stay", id))
		}
		l.state.Bans = append(l.state.Bans, l.catalogue.Treatments[place].ID)
		l.unpin(func(p Pin) bool { return strings.EqualFold(p.Treatment, id) })
		l.reconcile()
		return nil
	})
}

// Unban lets a treatment be chosen again.
func (l *Learner) Unban(id string) error {
	return l.command(func() error {
		same := func(banned string) bool { return strings.EqualFold(banned, id) }
		if !slices.ContainsFunc(l.state.Bans, same) {
			_, err := l.find(id)
			return err
		}
		l.state.Bans = slices.DeleteFunc(l.state.Bans, same)
		l.reconcile()
		return nil
	})
}

// Restart has a cohort forget its set and explore again.
func (l *Learner) Restart(of playback.Cohort) error {
	return l.command(func() error {
		switch {
		case l.trial == nil:
			return Refusal("device: no cohort can explore until there are trial results")
		case l.cohorts[of] == nil:
			return noPlays(of)
		}
		l.restart(l.cohorts[of])
		return nil
	})
}

// Pause sends everyone to the default treatment, or with false ends that. Nothing learnt is lost.
func (l *Learner) Pause(paused bool) error {
	return l.command(func() error {
		if l.state.Paused && !paused {
			for _, c := range l.cohorts {
				if c.Phase != playback.PhaseReady {
					l.resume(c)
				}
			}
		}
		l.state.Paused = paused
		return nil
	})
}

// RenewTrial begins a new trial. Cohorts are tuned from the last until it ends.
func (l *Learner) RenewTrial() error {
	return l.command(func() error {
		switch {
		case l.TrialShare == 0:
			return Refusal("trial-share: is 0; start the service with --trial-share above 0")
		case !l.state.Trial.Running:
			l.beginTrial()
		}
		return nil
	})
}
