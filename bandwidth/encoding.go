package bandwidth

import (
	"encoding/binary"
	"errors"
)

// historyFormat is the first byte of an encoded history.
const historyFormat = 1

// fields lists pointers to all that a history holds, in the order in which it is encoded.
func (h *History) fields() []any {
	all := []any{&h.unixMs, &h.samples.count, &h.marks.next, &h.marks.count}
	for i := range h.samples.list {
		s := &h.samples.list[i]
		all = append(all, (*uint32)(&s.age), &s.ms, &s.level, &s.variance, (*uint8)(&s.class))
	}
	for i := range h.links {
		l := &h.links[i]
		all = append(all, &l.roundTrip.logMs, &l.roundTrip.weight, &l.lastRoundKbps, (*uint32)(&l.lastRoundAge), &l.used)
	}
	for i := range h.marks.ring {
		all = append(all, &h.marks.ring[i].fingerprint, (*uint32)(&h.marks.ring[i].endAge))
	}
	return all
}

// AppendBinary encodes the history the same way on every machine.
func (h *History) AppendBinary(b []byte) (_ []byte, err error) {
	b = append(b, historyFormat)
	for _, field := range h.fields() {
		if b, err = binary.Append(b, binary.LittleEndian, field); err != nil {
			return nil, err
		}
	}
	return b, nil
}

var errNotAHistory = errors.New("not a history in this format")

// UnmarshalBinary leaves the history empty if it fails.
func (h *History) UnmarshalBinary(b []byte) error {
	ok := len(b) > 0 && b[0] == historyFormat
	b = b[min(1, len(b)):]
	for _, field := range h.fields() {
		n, err := binary.Decode(b, binary.LittleEndian, field)
		ok, b = ok && err == nil, b[n:]
	}
	ok = ok && len(b) == 0 && h.samples.count <= maxSamples && h.marks.count <= maxMarks && h.marks.next < maxMarks
	for _, s := range h.samples.list {
		ok = ok && s.class < classes
	}
	if !ok {
		*h = History{}
		return errNotAHistory
	}
	return nil
}
