package playback

import (
	"slices"
	"strconv"
)

// Capped gives the treatment as it is served to a viewer who has a cap of their own, with its highest and its
// starting bitrate within that. If they are within it already, it returns t itself. A copy keeps t's Version.
func (t *Treatment) Capped(kbps float64) *Treatment {
	// A start of "auto" is left to the player, which keeps within the highest bitrate.
	lowersMax, lowersStart := t.Bounds.MaxKbps == 0 || t.Bounds.MaxKbps > kbps, t.Bounds.StartKbps > kbps
	if !lowersMax && !lowersStart {
		return t
	}
	capped := &Treatment{ID: t.ID, Params: slices.Clone(t.Params)}
	if lowersMax {
		capped.set("max_bitrate_kbps", kbps)
	}
	if lowersStart {
		capped.set("start_bitrate_kbps", kbps)
	}
	_ = capped.deriveFields() // Only a number that is not finite can fail, and kbps is below another number.
	capped.Version = t.Version
	return capped
}

func (t *Treatment) placeOf(name string) int {
	return slices.IndexFunc(t.Params, func(p Param) bool { return p.Name == name })
}

// set adds a parameter, or changes it. One that apps are served as a string stays a string.
func (t *Treatment) set(name string, number float64) {
	switch i := t.placeOf(name); {
	case i < 0:
		t.Params = append(t.Params, Param{Name: name, Number: number})
	case t.Params[i].Choice != "":
		t.Params[i].Choice = strconv.FormatFloat(number, 'f', -1, 64)
	default:
		t.Params[i].Number = number
	}
}
