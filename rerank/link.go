package rerank

// Link is the forecast of the viewer's connection.
type Link struct {
	Kbps  float64 // the median rate, above 0
	RTTMs float64 // what each fetch waits for its first byte
	Odds  Odds    // the spread around Kbps; nil when Kbps is certain
}

// Odds is the distribution of a link's mean rate until the deadline.
type Odds interface {
	// AtLeast gives the chance of kbps or more. It never rises with kbps.
	AtLeast(kbps float64) float64
}

// slackMs keeps rounding error from failing a list that ends on the deadline.
const slackMs = 1e-7

func fits(ms, deadlineMs float64) bool { return ms <= deadlineMs+slackMs }

// load is what a run of videos asks of the link.
type load struct {
	bytes   int64
	fetches int
}

func (l load) plus(bytes int64) load {
	if bytes == 0 {
		return l
	}
	return load{l.bytes + bytes, l.fetches + 1}
}

func (l *Link) timeMs(of load) float64 {
	if of.fetches == 0 {
		return 0
	}
	return float64(of.fetches)*l.RTTMs + 8*float64(of.bytes)/l.Kbps
}

// TransmitMs is the time that one video takes at the median rate.
func (l *Link) TransmitMs(bytes int64) float64 { return l.timeMs(load{}.plus(bytes)) }

// chance is the probability that the whole load arrives by the deadline.
func (l *Link) chance(of load, deadlineMs float64) float64 {
	flowMs := deadlineMs - float64(of.fetches)*l.RTTMs
	switch {
	case of.fetches == 0:
		return 1
	case flowMs <= 0:
		return 0
	case l.Odds != nil:
		return l.Odds.AtLeast(8 * float64(of.bytes) / flowMs)
	case fits(l.timeMs(of), deadlineMs):
		return 1
	default:
		return 0
	}
}
