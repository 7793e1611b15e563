package rerank

// Link is the forecast of the viewer's connection while the list is fetched.
type Link struct {
	Kbps  float64 // the median rate
	RTTMs float64 // each fetch's wait for its first byte
	// Spread is how uncertain the rate is: the square root of rate over Kbps
	// is 1 plus Spread times Student's t with 4 degrees of freedom.
	Spread float64
	// Upside is added to Spread for rates above the median.
	Upside float64
	// LevelShare is the share of Spread's variance that is doubt about the rate which the link will keep,
	// and which a player soon measures. The rest is the link's swings around that rate.
	LevelShare float64
	// Outage is the share of time in which nothing arrives, while the link keeps its median rate.
	Outage float64
}

// slackMs keeps rounding error from failing a list that ends on the deadline.
const slackMs = 1e-7

func fits(ms, deadlineMs float64) bool { return ms <= deadlineMs+slackMs }

// load is what a run of videos asks of the link.
type load struct {
	bytes   float64
	fetches int
}

// loadOf gives a cached video no load, not even a round trip.
func loadOf(bytes float64) load {
	if bytes == 0 {
		return load{}
	}
	return load{bytes, 1}
}

func (o *option) load() load { return loadOf(o.bytes) }

func (l load) plus(other load) load { return load{l.bytes + other.bytes, l.fetches + other.fetches} }

func (l load) minus(other load) load { return load{l.bytes - other.bytes, l.fetches - other.fetches} }

func (l *Link) timeMs(of load) float64 {
	if of.bytes == 0 {
		return 0
	}
	return float64(of.fetches)*l.RTTMs + 8*of.bytes/l.Kbps
}

// TransmitMs is the time that one video takes at the median rate.
func (l *Link) TransmitMs(bytes float64) float64 { return l.timeMs(loadOf(bytes)) }
