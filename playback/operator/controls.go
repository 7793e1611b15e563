package operator

import (
	"slices"
	"strings"
	"time"

	"feedfit/playback"
)

// Controls are the operators' settings. They name treatments by id, so they outlast a change of parameters.
type Controls struct {
	Paused     bool     `json:"paused"`
	Bans       []string `json:"bans"` // in every cohort
	ScopedBans []Rule   `json:"scoped_bans"`
	Pins       []Rule   `json:"pins"`
}

// Rule is a pin, which gives one treatment to all of a scope but its holdout, or a ban.
type Rule struct {
	playback.Scope
	Treatment string `json:"treatment"`
}

func (r Rule) isOf(treatment string) bool { return strings.EqualFold(r.Treatment, treatment) }

// covers says whether r is of the same treatment as other, in all of other's scope.
func (r Rule) covers(other Rule) bool { return r.isOf(other.Treatment) && r.Contains(other.Scope) }

// Clone shares no memory, and has no nil list.
func (c *Controls) Clone() Controls {
	return Controls{
		c.Paused, append([]string{}, c.Bans...), append([]Rule{}, c.ScopedBans...), append([]Rule{}, c.Pins...),
	}
}

func (c *Controls) allBans() (bans []Rule) {
	for _, id := range c.Bans {
		bans = append(bans, Rule{Treatment: id})
	}
	return append(bans, c.ScopedBans...)
}

// Overrides leaves out the rules of treatments that the catalogue lacks. The default is the last resort,
// so a ban from before it became the default has no effect.
func (c *Controls) Overrides(catalogue *playback.Catalogue) playback.Overrides {
	resolve := func(rules []Rule, firstPlace int) (known []playback.Override) {
		for _, rule := range rules {
			if place, found := catalogue.Find(rule.Treatment); found && place >= firstPlace {
				known = append(known, playback.Override{Scope: rule.Scope, Treatment: catalogue.Treatments[place]})
			}
		}
		return known
	}
	return playback.NewOverrides(resolve(c.Pins, 0), resolve(c.allBans(), 1))
}

// Without lists the rules that are not among others.
func Without(rules, others []Rule) []Rule {
	among := make(map[Rule]bool, len(others))
	for _, rule := range others {
		among[rule] = true
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return among[rule] })
}

func (c *Controls) addPin(pin Rule) {
	c.Pins = append(slices.DeleteFunc(c.Pins, func(old Rule) bool { return old.Scope == pin.Scope }), pin)
}

func (c *Controls) addBan(ban Rule) {
	switch {
	case slices.ContainsFunc(c.allBans(), func(old Rule) bool { return old.covers(ban) && ban.covers(old) }):
	case ban.Scope == playback.Scope{}:
		c.Bans = append(c.Bans, ban.Treatment)
	default:
		c.ScopedBans = append(c.ScopedBans, ban)
	}
}

// ban also removes the pins that it leaves no cohort to. A wider pin stays, and gives way in the ban's scope.
func (c *Commands) ban(ban Rule, now time.Time) {
	c.addBan(ban)
	for _, pin := range c.Pins {
		if both, overlap := pin.Intersect(ban.Scope); overlap && pin.isOf(ban.Treatment) {
			c.add(CohortCommand{Scope: both}, now)
		}
	}
	c.Pins = slices.DeleteFunc(c.Pins, ban.covers)
}

func (c *Commands) unban(command Command) {
	lifted := func(ban Rule) bool { return ban.isOf(command.Treatment) && command.removes(ban) }
	c.Bans = slices.DeleteFunc(c.Bans, func(id string) bool { return lifted(Rule{Treatment: id}) })
	c.ScopedBans = slices.DeleteFunc(c.ScopedBans, lifted)
}

func (c *Commands) unpin(command Command, now time.Time) {
	for _, pin := range c.Pins {
		if command.removes(pin) {
			c.add(CohortCommand{Scope: pin.Scope}, now)
		}
	}
	c.Pins = slices.DeleteFunc(c.Pins, command.removes)
}

// removes says whether an unpin or an unban reaches a rule.
func (c Command) removes(rule Rule) bool {
	return c.Scope == rule.Scope || !c.Exact && c.Scope.Contains(rule.Scope)
}
