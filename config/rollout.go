package config

import (
	"strconv"

	"github.com/spf13/pflag"

	"feedfit/playback"
)

func addRolloutFlags(flags *pflag.FlagSet) {
	flags.Float64("control-share", 0, "`share` of clients whose lists are served as sent, to measure what planning gains")
	flags.Bool("shadow", false, "leave every list as you sent it, and only count and log the plan")
}

func (v *values) rollout() playback.Rollout {
	share := v.number("control-share", 0, 1)
	v.require(share <= 0 || share >= playback.Split(1).Share(), "control-share", "0, or at least 0.0001")
	shadow, err := strconv.ParseBool(v.GetString("shadow"))
	v.require(err == nil, "shadow", "true or false")
	return playback.Rollout{Control: playback.SplitOf(share), Shadow: shadow}
}
