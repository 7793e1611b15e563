package session

// Link is the viewer's connection. Times count from the start of the session.
type Link interface {
	// Transfer moves up to bytes from startMs on, and stops at untilMs if they have not all arrived.
	Transfer(startMs, untilMs, bytes float64) (endMs, arrived float64)
}

// Steady is a link that always has one rate, in kbit/s.
type Steady float64

// Transfer implements Link.
func (kbps Steady) Transfer(startMs, untilMs, bytes float64) (endMs, arrived float64) {
	endMs = startMs + 8*bytes/float64(kbps)
	if endMs <= untilMs {
		return endMs, bytes
	}
	return untilMs, max(0, untilMs-startMs) * float64(kbps) / 8
}

// Download is the transfer of one segment, whole or cancelled.
type Download struct {
	Bytes          float64
	StartMs, EndMs float64
}
