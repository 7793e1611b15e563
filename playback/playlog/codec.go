package playlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"feedfit/playback"
)

// A stored play is its length in two bytes, the fields of fixed size, the optional figures that are known, its
// device, and a tail. Numbers are little-endian. A tail that is missing counts as zeros, and a reader passes over
// anything after it, so fields can be added there.
const (
	clientAt    = 0
	timeAt      = clientAt + 4
	treatmentAt = timeAt + 8
	decisionAt  = treatmentAt + 8
	startupAt   = decisionAt + 8
	degradedAt  = startupAt + 8
	stallsAt    = degradedAt + 8
	switchesAt  = stallsAt + 4
	stageAt     = switchesAt + 4
	smallAt     = stageAt + 2 // Cluster, content, group, slots, ranking arm, outcome and flags take a byte each.
	deviceAt    = smallAt + 7 // The length of the device's name is here.
	fixedBytes  = deviceAt + 2

	// The tail has the split (2), round, expected wait, expected cluster, heft, bitrate (4) and time of the list (4).
	tailBytes = 14

	// The low bits of the flags say which optional figures are known. Format 2 may have set the highest.
	sequelFlag, disputedFlag = 1 << 5, 1 << 6
)

var le = binary.LittleEndian

func optionals(p *playback.Play) [3]*playback.Optional {
	return [...]*playback.Optional{&p.WatchMs, &p.StallMs, &p.Bytes}
}

func appendPlay(b []byte, p *playback.Play) []byte {
	var flags byte
	if p.Sequel {
		flags |= sequelFlag
	}
	if p.Disputed {
		flags |= disputedFlag
	}
	for i, o := range optionals(p) {
		if o.Known {
			flags |= 1 << i
		}
	}
	start := len(b)
	b = le.AppendUint32(append(b, 0, 0), uint32(p.Client))
	b = le.AppendUint64(b, uint64(p.AtMs))
	b = le.AppendUint64(b, p.Treatment)
	b = le.AppendUint64(b, p.Decision)
	b = le.AppendUint64(b, math.Float64bits(p.StartupMs))
	b = le.AppendUint64(b, math.Float64bits(p.DegradedShare))
	b = le.AppendUint32(b, uint32(min(p.Stalls, math.MaxUint32)))
	b = le.AppendUint32(b, uint32(min(p.LargeSwitches, math.MaxUint32)))
	b = le.AppendUint16(b, p.Stage)
	b = append(b, byte(p.Cluster), byte(p.Content), byte(p.Group), p.Slots, byte(p.Ranking), byte(p.Outcome), flags)
	b = le.AppendUint16(b, uint16(len(p.Device)))
	for _, o := range optionals(p) {
		if o.Known {
			b = le.AppendUint64(b, math.Float64bits(o.Value))
		}
	}
	b = append(b, p.Device...)
	b = append(le.AppendUint16(b, uint16(p.Split)), p.Round, byte(p.ExpectedWait), byte(p.ExpectedCluster), byte(p.Heft))
	b = le.AppendUint32(le.AppendUint32(b, math.Float32bits(p.BitrateKbps)), p.ListedS)
	le.PutUint16(b[start:], uint16(len(b)-start-2))
	return b
}

// A stored note is two bytes of zeros, where a play has its length, and then its own length, client, topic and body.
const noteBodyAt = 4 + 1

func appendNote(b []byte, n *playback.Note) []byte {
	b = le.AppendUint32(append(b, 0, 0), uint32(noteBodyAt+len(n.Body)))
	return append(append(le.AppendUint32(b, uint32(n.Client)), byte(n.Topic)), n.Body...)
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

func decodePlay(p *playback.Play, b []byte) bool {
	if len(b) < fixedBytes {
		return false
	}
	p.Client, p.AtMs = playback.Client(le.Uint32(b[clientAt:])), int64(le.Uint64(b[timeAt:]))
	p.Treatment, p.Decision, p.Stage = le.Uint64(b[treatmentAt:]), le.Uint64(b[decisionAt:]), le.Uint16(b[stageAt:])
	p.StartupMs = math.Float64frombits(le.Uint64(b[startupAt:]))
	p.DegradedShare = math.Float64frombits(le.Uint64(b[degradedAt:]))
	p.Stalls, p.LargeSwitches = int64(le.Uint32(b[stallsAt:])), int64(le.Uint32(b[switchesAt:]))
	small, flags := b[smallAt:], b[deviceAt-1]
	p.Cluster, p.Content = playback.Cluster(small[0]), playback.Content(small[1])
	p.Group, p.Slots = playback.Group(small[2]), small[3]
	p.Ranking, p.Outcome = playback.RankingArm(small[4]), playback.Outcome(small[5])
	p.Sequel, p.Disputed = flags&sequelFlag != 0, flags&disputedFlag != 0
	rest, length := b[fixedBytes:], int(le.Uint16(b[deviceAt:]))
	for i, o := range optionals(p) {
		if flags&(1<<i) == 0 {
			continue
		}
		if len(rest) < 8 {
			return false
		}
		*o, rest = playback.Optional{Value: math.Float64frombits(le.Uint64(rest)), Known: true}, rest[8:]
	}
	if len(rest) < length {
		return false
	}
	p.Device = string(rest[:length])
	var tail [tailBytes]byte
	copy(tail[:], rest[length:])
	p.Split, p.Round, p.ExpectedWait = playback.Split(le.Uint16(tail[:])), tail[2], playback.ExpectedWait(tail[3])
	p.ExpectedCluster, p.Heft = playback.Cluster(tail[4]), playback.Heft(tail[5])
	p.BitrateKbps, p.ListedS = math.Float32frombits(le.Uint32(tail[6:])), le.Uint32(tail[10:])
	return p.Valid()
}
