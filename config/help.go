package config

import (
	"fmt"
	"path"
	"strings"

	"github.com/spf13/pflag"
)

// flagGroups are the headings of serve's help. A flag goes under the first with a pattern that matches its name.
var flagGroups = []struct{ heading, patterns string }{
	{"Most used", "listen admin-listen config data-dir valkey treatments shadow control-share trial-share max-memory"},
	{"Operating", "public-listen valkey-* shutdown-delay log-format pyroscope help"},
	{"Event log", "event-log*"},
	{"Capacity", "max-* remember-* experiment-clients"},
	{"Guardrails", "guard-*"},
	{"Quality of experience", "qoe-*"},
	{"Learning", "*"},
}

// GroupedUsages describes the flags of AddFlags under headings.
func GroupedUsages(flags *pflag.FlagSet) string {
	var text strings.Builder
	listed := map[string]bool{}
	for _, group := range flagGroups {
		members := pflag.NewFlagSet(group.heading, pflag.ContinueOnError)
		members.SortFlags = false
		for pattern := range strings.FieldsSeq(group.patterns) {
			flags.VisitAll(func(f *pflag.Flag) {
				if matches, _ := path.Match(pattern, f.Name); matches && !listed[f.Name] {
					listed[f.Name] = true
					members.AddFlag(f)
				}
			})
		}
		fmt.Fprintf(&text, "\n%s:\n%s", group.heading, members.FlagUsagesWrapped(120))
	}
	return text.String()
}
