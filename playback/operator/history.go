package operator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feedfit/playback"
)

// Guardrails take these actions, and operators do not.
const (
	Stop     Action = "stop"
	LiftStop Action = "lift-stop"
)

// Change is a command that had an effect, or a guardrail's ruling. The admin API describes its JSON, which is stored.
type Change struct {
	Number int64     `json:"number"` // from the clock, and higher than the one before
	At     time.Time `json:"at"`
	Action Action    `json:"action"`
	playback.Scope
	Treatment string          `json:"treatment,omitempty"`
	Reason    playback.Reason `json:"reason,omitempty"`

	Removed     []Rule   `json:"removed,omitempty"`      // the first few pins, or an unban's bans
	MoreRemoved int      `json:"more_removed,omitempty"` // beyond those
	Lifted      []string `json:"lifted,omitempty"`       // the treatments whose stops a restart lifted
}

// History is the latest changes, oldest first. It is replaced and never changed.
type History []Change

// HistoryLength is the most changes that a History keeps.
const HistoryLength = 100

// With returns the history with one more change, which it numbers.
func (h History) With(change Change) History {
	const mostRules = 5
	change.Number, change.At = max(h.Last()+1, change.At.UnixMilli()), change.At.UTC()
	if more := len(change.Removed) - mostRules; more > 0 {
		change.Removed, change.MoreRemoved = change.Removed[:mostRules], more
	}
	return append(slices.Clip(h[max(0, len(h)+1-HistoryLength):]), change)
}

// Last is the number of the last change, or 0.
func (h History) Last() int64 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].Number
}

// after gives the changes since the one with a number. It fails if the history does not go back that far.
func (h History) after(number int64) (History, bool) {
	if number == 0 {
		return h, len(h) < HistoryLength
	}
	i := slices.IndexFunc(h, func(c Change) bool { return c.Number == number })
	return h[i+1:], i >= 0
}

// Summary gives the change in words, for people to read.
func (c *Change) Summary() string {
	rule := func(verb string) string { return fmt.Sprintf("%s was %s for %s", c.Treatment, verb, c.Describe()) }
	switch c.Action {
	case Pin:
		if len(c.Removed) > 0 {
			return rule("pinned") + ", in place of the pin of " + c.Removed[0].Treatment
		}
		return rule("pinned")
	case Unpin:
		return c.removals("a pin was removed: ")
	case Ban:
		return rule("banned") + c.removals(", which removed the pin of ")
	case Unban:
		return c.removals("a ban was removed: ")
	case Stop:
		return fmt.Sprintf("%s, by the guardrail on %s", rule("stopped"), strings.ReplaceAll(string(c.Reason), "_", " "))
	case LiftStop:
		return rule("freed from its stop")
	case Restart:
		text := "onboarding was restarted for " + c.Describe()
		if c.Lifted != nil {
			text += ", which lifted the stop of " + strings.Join(c.Lifted, " and of ")
		}
		return text
	}
	return map[Action]string{
		Pause: "tuning was paused", Resume: "tuning was resumed", Trial: "a trial was begun",
		RestartExperiment: "the experiments were restarted", ResetPatience: "viewers' patience was reset",
		Rotate: "a new ticket key was made",
	}[c.Action]
}

func (c *Change) removals(lead string) string {
	var rules []string
	for _, rule := range c.Removed {
		rules = append(rules, rule.Treatment+" for "+rule.Describe())
	}
	if c.MoreRemoved > 0 {
		rules = append(rules, fmt.Sprintf("%d more", c.MoreRemoved))
	}
	if rules == nil {
		return ""
	}
	return lead + strings.Join(rules, "; and ")
}
