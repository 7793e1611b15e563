package experiment

import (
	"fmt"
	"math"
	"strings"

	"feedfit/playback/stats"
)

// verdict says in words what clearly changed, for better and for worse, and what is not known.
func (r *Ratios) verdict() string {
	var gains, costs, unclear []string
	weigh := func(name string, c *stats.Comparison, moreIsBetter bool) {
		switch {
		case c == nil:
		case !c.Differs():
			unclear = append(unclear, name)
		case c.Ratio > 1 == moreIsBetter:
			gains = append(gains, change(name, c))
		default:
			costs = append(costs, change(name, c))
		}
	}
	weigh("watch time", r.WatchTime, true)
	weigh("waiting", r.Waiting, false)
	weigh("data", r.Data, false)
	weigh("bitrate", r.Bitrate, true)
	weigh("time at the best rendition", r.BestRendition, true)
	var text string
	switch won, lost := strings.Join(gains, ", "), strings.Join(costs, ", "); {
	case won != "" && lost != "":
		text = "A trade: " + won + "; but " + lost + "."
	case won != "":
		text = "A gain: " + won + "."
	case lost != "":
		text = "A loss: " + lost + "."
	case unclear != nil:
		text = "No clear difference yet."
	default:
		return "Too few clients have reported."
	}
	if c := r.HeavyVideos; c.Differs() {
		text += fmt.Sprintf(" Heavy videos' share of places went from %.0f%% to %.0f%%.", 100*c.Control, 100*c.Value)
	}
	if unclear != nil && len(gains)+len(costs) > 0 {
		text += " Not yet clear: " + strings.Join(unclear, ", ") + "."
	}
	if r.Bitrate == nil {
		text += " The price in bitrate is unknown until apps send bitrate_kbps."
	}
	return text
}

func change(name string, c *stats.Comparison) string {
	direction, percent, decimals := "up", 100*math.Abs(c.Ratio-1), 0
	if c.Ratio < 1 {
		direction = "down"
	}
	if percent < 9.95 {
		decimals = 1
	}
	return fmt.Sprintf("%s %s %.*f%%", name, direction, decimals, percent)
}
