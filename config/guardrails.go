package config

import (
	"strconv"
	"strings"
	"time"

	"feedfit/playback"
	"feedfit/playback/guardrail"

	"github.com/spf13/pflag"
)

var guardrailFlags = [...]struct {
	reason      playback.Reason
	name, usage string
	most        float64
}{
	{playback.ReasonErrors, "guard-errors", "`share` of plays by which a treatment's errors may exceed the default's", 1},
	{playback.ReasonFailedStarts, "guard-failed-starts", "`share` by which its plays that never start may", 1},
	{playback.ReasonSlowStarts, "guard-slow-starts", "`share` by which its slow starts may", 1},
	{playback.ReasonDegraded, "guard-degraded", "`share` by which its mean degraded_share may", 1},
	{playback.ReasonWatchTime, "guard-watch-time", "`share` of the default's watch time that it may lose", 1},
	{playback.ReasonData, "guard-data", "`share` of the default's bytes a play that it may add", 5},
}

func addGuardrailFlags(flags *pflag.FlagSet) {
	d := guardrail.DefaultSettings()
	for _, f := range guardrailFlags {
		text := "off"
		if usual, on := d.Margins[f.reason]; on {
			text = strconv.FormatFloat(usual, 'g', -1, 64)
		}
		flags.String(f.name, text, f.usage+", or off")
	}
	flags.Duration("guard-retry", d.Retry, "time after which a stopped treatment may be tried again")
}

// guardrails reads each margin as a share or "off". It also takes "false", since YAML 1.1 tools rewrite off as false.
func (v *values) guardrails() guardrail.Settings {
	s := guardrail.Settings{Margins: map[playback.Reason]float64{}, Retry: v.duration("guard-retry", time.Second)}
	for _, f := range guardrailFlags {
		if text := strings.ToLower(v.GetString(f.name)); text != "off" && text != "false" {
			n, err := strconv.ParseFloat(text, 64)
			v.require(err == nil && 0 <= n && n <= f.most, f.name, "a share from 0 to %g, such as 0.1, or off", f.most)
			s.Margins[f.reason] = n
		}
	}
	return s
}
