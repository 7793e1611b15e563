package bandwidth

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// encodedBytes is the length of a history in each format, whose number is its first byte. Format 1 has each sample's
// variance as a float32, no link for the class Other, and no filter. Format 3 adds the player's state and the place.
var encodedBytes = [...]int{1: 474, 2: 482, 3: 503}

// format is the earliest that holds all of h, so that replicas can read each other's histories during an upgrade.
func (h *History) format() byte {
	if h.player == (playerState{}) && h.place == (Place{}) {
		return 2
	}
	return 3
}

// cursor moves along an encoded history, and either writes each field there or reads it, so that
// the layout is stated once. Numbers are little-endian.
type cursor struct {
	rest    []byte
	writing bool
}

func (c *cursor) take(n int) []byte {
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) uint8(field *uint8) {
	at := c.take(1)
	if c.writing {
		at[0] = *field
	} else {
		*field = at[0]
	}
}

func (c *cursor) uint16(field *uint16) {
	at := c.take(2)
	if c.writing {
		binary.LittleEndian.PutUint16(at, *field)
	} else {
		*field = binary.LittleEndian.Uint16(at)
	}
}

func (c *cursor) uint32(field *uint32) {
	at := c.take(4)
	if c.writing {
		binary.LittleEndian.PutUint32(at, *field)
	} else {
		*field = binary.LittleEndian.Uint32(at)
	}
}

func (c *cursor) uint64(field *uint64) {
	low, high := uint32(*field), uint32(*field>>32)
	c.uint32(&low)
	c.uint32(&high)
	*field = uint64(high)<<32 | uint64(low)
}

func (c *cursor) float32(field *float32) {
	bits := math.Float32bits(*field)
	c.uint32(&bits)
	*field = math.Float32frombits(bits)
}

// transcode writes or reads, as the cursor says, every field that a history has in a format.
func (h *History) transcode(c *cursor, format byte) {
	unixMs := uint64(h.unixMs)
	c.uint64(&unixMs)
	h.unixMs = int64(unixMs)
	c.uint8(&h.samples.count)
	c.uint8(&h.dedup.next)
	c.uint8(&h.dedup.count)
	for i := range h.samples.list {
		h.samples.list[i].transcode(c, format)
	}
	for class := range classes {
		if format > 1 || class != Other {
			h.links[class].transcode(c)
		}
	}
	for i := range h.dedup.keys {
		c.uint32(&h.dedup.keys[i].fingerprint)
		c.uint32((*uint32)(&h.dedup.keys[i].endAge))
	}
	if format > 1 {
		h.filter.transcode(c)
	}
	if format > 2 {
		c.float32(&h.player.guessKbps)
		c.uint32((*uint32)(&h.player.guessAge))
		c.uint32(&h.player.clockMs)
		c.uint64((*uint64)(&h.place.Region))
		c.uint8((*uint8)(&h.place.Network))
	}
}

func (s *sample) transcode(c *cursor, format byte) {
	c.uint32((*uint32)(&s.age))
	c.float32(&s.ms)
	c.float32(&s.level)
	if format == 1 {
		var variance float32
		c.float32(&variance)
		s.deviation = deviationOf(float64(variance))
	} else {
		c.uint16(&s.deviation)
	}
	c.uint8((*uint8)(&s.class))
}

func (l *link) transcode(c *cursor) {
	c.float32(&l.roundTrip.logMs)
	c.float32(&l.roundTrip.weight)
	c.float32(&l.lastRoundKbps)
	c.uint32((*uint32)(&l.lastRoundAge))
	var used uint8
	if l.used {
		used = 1
	}
	c.uint8(&used)
	l.used = used != 0
}

func (f *waitFilter) transcode(c *cursor) {
	c.float32(&f.logMsPerByte)
	c.float32(&f.variance)
	correlation := uint16(f.correlation)
	c.uint16(&correlation)
	f.correlation = int16(correlation)
	c.uint8(&f.seen)
}

// AppendBinary encodes the history the same way on every machine. It never fails.
func (h *History) AppendBinary(b []byte) ([]byte, error) {
	start, own, format := len(b), *h, h.format()
	b = slices.Grow(b, encodedBytes[format])[:start+encodedBytes[format]]
	b[start] = format
	own.transcode(&cursor{rest: b[start+1:], writing: true}, format)
	return b, nil
}

var errUnreadable = errors.New("not a history in a format that this version knows")

// UnmarshalBinary reads this format and every earlier one. It leaves the history empty if it fails.
func (h *History) UnmarshalBinary(b []byte) error {
	*h = History{}
	if len(b) == 0 || int(b[0]) >= len(encodedBytes) || len(b) != encodedBytes[b[0]] {
		return errUnreadable
	}
	h.transcode(&cursor{rest: b[1:]}, b[0])
	if h.samples.count > maxSamples || h.dedup.count > maxDedupKeys || h.dedup.next >= maxDedupKeys ||
		h.filter.seen > settledAfter || h.place.Network >= Networks ||
		slices.ContainsFunc(h.samples.list[:], func(s sample) bool { return s.class >= classes }) {
		*h = History{}
		return errUnreadable
	}
	return nil
}
