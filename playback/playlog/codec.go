package playlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"feedfit/playback"
)

// A stored play is its length in two bytes, a head, its device, and a tail. Numbers are little-endian. A tail that is
// missing counts as zeros, and a reader passes over anything after it, so fields can be added there.
//
// A stored note is two bytes of zeros, and then its own length in four, its client, its topic and its body.
const noteBodyAt = 4 + 1

// The low bits of a play's flags say which optional figures are known. Format 2 may have set the highest.
const sequelFlag, disputedFlag = 1 << 5, 1 << 6

var le = binary.LittleEndian

// storedPlay gives a play's fields in their stored order, for both writing and reading.
type storedPlay struct {
	*playback.Play
	stalls, switches uint32
	flags            uint8
	deviceBytes      uint16
}

// head is an array, since a slice would be allocated for each play.
func (s *storedPlay) head() [17]any {
	return [...]any{
		&s.Client, &s.AtMs, &s.Treatment, &s.Decision, &s.StartupMs, &s.DegradedShare, &s.stalls, &s.switches, &s.Stage,
		&s.Cluster, &s.Content, &s.Group, &s.Slots, &s.Ranking, &s.Outcome, &s.flags, &s.deviceBytes,
	}
}

// optionals follow the head, if they are known.
func (s *storedPlay) optionals() []*playback.Optional {
	return []*playback.Optional{&s.WatchMs, &s.StallMs, &s.Bytes}
}

func (s *storedPlay) tail() []any {
	return []any{&s.Split, &s.Round, &s.ExpectedWait, &s.ExpectedCluster, &s.Heft, &s.BitrateKbps, &s.ListedS}
}

func put(b []byte, fields ...any) []byte {
	for _, field := range fields {
		b, _ = binary.Append(b, le, field) // Every field has a fixed size.
	}
	return b
}

// take gives the rest of b, or nil if it is too short.
func take(b []byte, fields ...any) []byte {
	for _, field := range fields {
		n, err := binary.Decode(b, le, field)
		if err != nil {
			return nil
		}
		b = b[n:]
	}
	return b
}

func appendPlay(b []byte, p *playback.Play) []byte {
	s := storedPlay{
		p, uint32(min(p.Stalls, math.MaxUint32)), uint32(min(p.LargeSwitches, math.MaxUint32)), 0, uint16(len(p.Device)),
	}
	if p.Sequel {
		s.flags |= sequelFlag
	}
	if p.Disputed {
		s.flags |= disputedFlag
	}
	known := make([]any, 0, 3)
	for i, o := range s.optionals() {
		if o.Known {
			s.flags, known = s.flags|1<<i, append(known, &o.Value)
		}
	}
	start, head := len(b), s.head()
	b = put(put(append(b, 0, 0), head[:]...), known...)
	b = put(append(b, p.Device...), s.tail()...)
	le.PutUint16(b[start:], uint16(len(b)-start-2))
	return b
}

func encodePlay(p *playback.Play) []byte {
	const usualBytes = 128
	return appendPlay(make([]byte, 0, usualBytes), p)
}

func decodePlay(p *playback.Play, b []byte) bool {
	s := storedPlay{Play: p}
	head := s.head()
	b = take(b, head[:]...)
	for i, o := range s.optionals() {
		if s.flags&(1<<i) != 0 {
			b, o.Known = take(b, &o.Value), true
		}
	}
	if b == nil || len(b) < int(s.deviceBytes) {
		return false
	}
	take(b[s.deviceBytes:], s.tail()...)
	p.Device, p.Stalls, p.LargeSwitches = string(b[:s.deviceBytes]), int64(s.stalls), int64(s.switches)
	p.Sequel, p.Disputed = s.flags&sequelFlag != 0, s.flags&disputedFlag != 0
	return p.Valid()
}

func appendNote(b []byte, n *playback.Note) []byte {
	return put(b, uint16(0), uint32(noteBodyAt+len(n.Body)), n.Client, n.Topic, n.Body)
}

func encode(entry *playback.Entry) (b []byte) {
	for i := range entry.Plays {
		b = appendPlay(b, &entry.Plays[i])
	}
	for i := range entry.Notes {
		b = appendNote(b, &entry.Notes[i])
	}
	return b
}

var errDamaged = errors.New("stored plays are damaged")

// decode fills in an entry's plays and notes, and says whether they are sound. It keeps nothing that points into b.
func decode(entry *playback.Entry, b []byte) bool {
	const noteAt = 2 + 4
	for len(b) >= noteAt {
		start, end := 2, 2+int(le.Uint16(b))
		if end == start {
			start, end = noteAt, noteAt+int(le.Uint32(b[2:]))
		}
		if end < start+noteBodyAt || end > len(b) {
			return false
		}
		if own := b[start:end]; start == noteAt {
			client, topic := playback.Client(le.Uint32(own)), playback.Topic(own[noteBodyAt-1])
			entry.Notes = append(entry.Notes, playback.Note{Topic: topic, Client: client, Body: bytes.Clone(own[noteBodyAt:])})
		} else {
			entry.Plays = append(slices.Grow(entry.Plays, len(b)/end), playback.Play{})
			if !decodePlay(&entry.Plays[len(entry.Plays)-1], own) {
				return false
			}
		}
		b = b[end:]
	}
	return len(b) == 0
}
