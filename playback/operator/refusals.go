package operator

import (
	"cmp"
	"fmt"
	"slices"

	"feedfit/playback"
)

// Refusal is why a command cannot be carried out. It starts with the field at fault.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

func (c *Controls) checkPin(pin Rule, f Facts) error {
	bans, pins := c.allBans(), c.Pins
	ban := slices.IndexFunc(bans, func(ban Rule) bool { return ban.covers(pin) })
	replaces := slices.ContainsFunc(pins, func(old Rule) bool { return old.Scope == pin.Scope })
	switch {
	case ban >= 0 && bans[ban].Scope == playback.Scope{}:
		return refuse("treatment: %q is banned", pin.Treatment)
	case ban >= 0:
		return refuse("treatment: %q is banned for %s", pin.Treatment, bans[ban].Describe())
	case !replaces && len(pins) >= f.MostRules:
		return refuse("device: there are as many pins as --max-cohorts allows")
	}
	return nil
}

func (c *Controls) checkBan(ban Rule, f Facts) error {
	bans := c.ScopedBans
	switch {
	case ban.isOf(f.Catalogue.Default().ID):
		return refuse("treatment: %q is the default, which must stay", ban.Treatment)
	case ban.Scope != playback.Scope{} && len(bans) >= f.MostRules && !slices.Contains(bans, ban):
		return refuse("device: there are as many scoped bans as --max-cohorts allows")
	}
	return nil
}

// checkRemoval refuses to report success for a command that removes nothing while a wider rule holds.
func checkRemoval(command Command, kind string, rules []Rule) error {
	wider := slices.IndexFunc(rules, func(rule Rule) bool { return rule.Contains(command.Scope) })
	if wider < 0 || slices.ContainsFunc(rules, command.removes) {
		return nil
	}
	rule, field := rules[wider], "content"
	if rule.Device != command.Scope.Device {
		field = "device"
	} else if rule.Cluster != command.Scope.Cluster {
		field = "network_cluster"
	}
	return refuse("%s: the %s of %q is wider, for %s; give that scope to remove it",
		field, kind, rule.Treatment, rule.Describe())
}

// checkUnban takes a treatment that has left the catalogue, if it still has a ban.
func (c *Controls) checkUnban(command Command, f Facts) error {
	bans := slices.DeleteFunc(c.allBans(), func(ban Rule) bool { return !ban.isOf(command.Treatment) })
	if len(bans) == 0 {
		return f.checkTreatment(command.Treatment)
	}
	return checkRemoval(command, "ban", bans)
}

func (f Facts) checkTreatment(id string) error {
	if _, known := f.Catalogue.Find(id); !known {
		return refuse("treatment: %.60q is not in the catalogue", id)
	}
	return nil
}

func (c *Controls) check(command Command, f Facts) error {
	rule := Rule{command.Scope, command.Treatment}
	switch command.Action {
	case Pin:
		return cmp.Or(f.checkTreatment(rule.Treatment), c.checkPin(rule, f))
	case Unpin:
		return checkRemoval(command, "pin", c.Pins)
	case Ban:
		return cmp.Or(f.checkTreatment(rule.Treatment), c.checkBan(rule, f))
	case Unban:
		return c.checkUnban(command, f)
	}
	return nil
}
