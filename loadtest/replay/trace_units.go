package replay

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Units are those of a file of columns. The zero value means that they were not stated.
type Units struct{ ms, kbps float64 }

// UnitNames describes what ParseUnits takes.
const UnitNames = "s or ms, a comma, and mbps, kbps, bps, mbytes/s, kbytes/s or bytes/s"

// ParseUnits reads a unit of time and a unit of rate, such as "ms,kbps".
func ParseUnits(text string) (Units, error) {
	time, rate, _ := strings.Cut(text, ",")
	u := Units{timeUnit(time), rateUnit(rate)}
	if u.ms == 0 || u.kbps == 0 {
		return Units{}, fmt.Errorf("must be %s, not %q", UnitNames, text)
	}
	return u, nil
}

var (
	inMilliseconds = regexp.MustCompile(`\b(ms|msecs?|millis|milliseconds?)\b`)
	inSeconds      = regexp.MustCompile(`\b(s|secs?|seconds?)\b`)
	// A capital B in MBps stands for bits as often as for bytes, so that is no unit.
	perSecond = regexp.MustCompile(`(?:^|\PL)([kKmMgG]?)` +
		`(bps|BPS|(?i:(?:bits?|bytes?|b)(?:[/_ ]|[_ ]per[_ ])(?:s|sec)))(?:\PL|$)`)
)

// timeUnit gives the milliseconds in the unit of time that a name has, or 0.
func timeUnit(name string) float64 {
	switch words := wordsOf(name); {
	case inMilliseconds.MatchString(words):
		return 1
	case inSeconds.MatchString(words):
		return 1000
	}
	return 0
}

// rateUnit gives the kbit/s in the unit of rate that a name has, or 0.
func rateUnit(name string) float64 {
	match := perSecond.FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	kbps := map[string]float64{"": 1e-3, "k": 1, "m": 1e3, "g": 1e6}[strings.ToLower(match[1])]
	if unit := match[2]; strings.HasPrefix(strings.ToLower(unit), "byte") || strings.HasPrefix(unit, "B/") {
		return 8 * kbps
	}
	return kbps
}

// withHeader adds the units in the names of the two columns, which must agree with those stated.
func (u Units) withHeader(time, rate string) (Units, error) {
	named := Units{timeUnit(time), rateUnit(rate)}
	all := Units{cmp.Or(named.ms, u.ms), cmp.Or(named.kbps, u.kbps)}
	if u == (Units{}) || all == u {
		return all, nil
	}
	if all.ms != u.ms {
		rate = time
	}
	return u, fmt.Errorf("the column %q is not in the unit of --trace-units; leave that out, or correct the header", rate)
}

// These find a unit in a heading that is not the default one.
var (
	otherTimeUnit = regexp.MustCompile(`(?i)(^|\PL)(ms|millis\pL*|[µun]s|micros\pL*|nanos\pL*|min|minutes)(\PL|$)`)
	otherRateUnit = regexp.MustCompile(`MB(ps|/s)|(?i:(^|\PL)([kg]?bps|[kg]bits?|[kmg]?bytes?|[kg]b/s)(\PL|$))`)
)

// isDoubtful says whether a unit that is not known seems not to be the default one, by a file's heading, or by steps so
// long or a rate so high that milliseconds or kbit/s are likelier.
func (u Units) isDoubtful(heading string, t Trace) bool {
	const longestStepMs, highestKbps = 90_000, 1_000_000
	if len(t) == 0 {
		return false
	}
	return u.ms == 0 && (otherTimeUnit.MatchString(heading) || t.lengthMs() > longestStepMs*float64(len(t))) ||
		u.kbps == 0 && (otherRateUnit.MatchString(heading) || link{trace: t}.meanKbps(0, t.lengthMs()) > highestKbps)
}
