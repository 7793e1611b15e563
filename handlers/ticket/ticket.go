// Package ticket seals what a video was served into text that an app carries and hands
// back. Only a holder of the keys can read or make one, so a play needs no lookup.
package ticket

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
)

// Life is how long a ticket is good for.
const Life = playback.TicketLife

// List is what all the tickets of one list say.
type List struct {
	Client bandwidth.ClientKey
	Issued time.Time // A ticket keeps whole seconds.
}

// Assignment is the treatment that some of a list's videos were given, and on what terms.
type Assignment struct {
	playback.Served
	PlaybackArm playback.TuningArm
	Propensity  float32 // the viewer's chance of the treatment that was served, or 0 if unknown
	Altered     bool    // the viewer's own limits changed the treatment's settings, or replaced it
	Replaced    bool    // by the default
}

// Video is what a ticket says of its own video. It is not encrypted, since the answer shows it too.
type Video struct {
	Place uint8 // in the list
	Wait  playback.ExpectedWait
}

// Ticket says what one video was served, and to whom.
type Ticket struct {
	List
	Assignment
	Video
	// Serial is random, and tells the ticket from all others that expire in the same second.
	Serial uint64
}

// SerialOf tells each report of the ticket from the others: its parts, from 1, and each with only bytes or with more.
// The serials of a list's tickets differ by their places, which take one byte.
func (t *Ticket) SerialOf(part uint16, onlyBytes bool) uint64 {
	return t.Serial + uint64(part-1)<<8 + uint64(flagIf(onlyBytes, 1))<<24
}

// Expires is the last moment at which the ticket is good.
func (l *List) Expires() time.Time { return l.Issued.Add(Life) }

// These are the offsets of the fields that are encrypted. Numbers are little-endian.
const (
	clientAt      = 0
	treatmentAt   = clientAt + len(bandwidth.ClientKey{})
	decisionAt    = treatmentAt + 8
	propensityAt  = decisionAt + 8
	stageAt       = propensityAt + 4
	splitAt       = stageAt + 2
	clusterAt     = splitAt + 2
	contentAt     = clusterAt + 1
	groupAt       = contentAt + 1
	slotsAt       = groupAt + 1
	rankingArmAt  = slotsAt + 1
	playbackArmAt = rankingArmAt + 1
	roundAt       = playbackArmAt + 1
	flagsAt       = roundAt + 1
	deviceAt      = flagsAt + 1

	// The device's name is padded with zeros, so that a ticket's length does not give it away.
	// Nearly all names fit in leastFieldBytes, and the fields of the rest grow in steps.
	leastFieldBytes = 72
	fieldStep       = 24
)

// These are the bits of the flags. A release passes over those that it does not know, so while a fleet is being
// upgraded each release takes the other's tickets. Nothing else in the layout can change without losing that.
const (
	alteredFlag, replacedFlag, disputedFlag = 1, 2, 4
	heftShift, heftMask                     = 3, 3
	expectedClusterShift                    = 5
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func appendFields(b []byte, l *List, a *Assignment) []byte {
	flags := flagIf(a.Altered, alteredFlag) | flagIf(a.Replaced, replacedFlag) | flagIf(a.Disputed, disputedFlag) |
		byte(a.Heft)<<heftShift | byte(a.ExpectedCluster)<<expectedClusterShift
	b = append(b, l.Client[:]...)
	b = binary.LittleEndian.AppendUint64(b, a.Treatment)
	b = binary.LittleEndian.AppendUint64(b, a.Decision)
	b = binary.LittleEndian.AppendUint32(b, math.Float32bits(a.Propensity))
	b = binary.LittleEndian.AppendUint16(b, a.Stage)
	b = binary.LittleEndian.AppendUint16(b, uint16(a.Split))
	b = append(b, byte(a.Cluster), byte(a.Content), byte(a.Group), a.Slots)
	b = append(b, byte(a.Ranking), byte(a.PlaybackArm), a.Round, flags)
	b = append(b, a.Device...)
	size := deviceAt + len(a.Device)
	padded := max(leastFieldBytes, (size+fieldStep-1)/fieldStep*fieldStep)
	return append(b, make([]byte, padded-size)...)
}

// readFields reads what appendFields wrote.
func (t *Ticket) readFields(b []byte) {
	t.Client = bandwidth.ClientKey(b[clientAt:])
	t.Treatment = binary.LittleEndian.Uint64(b[treatmentAt:])
	t.Decision = binary.LittleEndian.Uint64(b[decisionAt:])
	t.Propensity = math.Float32frombits(binary.LittleEndian.Uint32(b[propensityAt:]))
	t.Stage = binary.LittleEndian.Uint16(b[stageAt:])
	t.Split = playback.Split(binary.LittleEndian.Uint16(b[splitAt:]))
	t.Cluster, t.Content = playback.Cluster(b[clusterAt]), playback.Content(b[contentAt])
	t.Group, t.Slots = playback.Group(b[groupAt]), b[slotsAt]
	t.Ranking, t.PlaybackArm = playback.RankingArm(b[rankingArmAt]), playback.TuningArm(b[playbackArmAt])
	flags := b[flagsAt]
	t.Round, t.Altered, t.Replaced = b[roundAt], flags&alteredFlag != 0, flags&replacedFlag != 0
	t.Disputed, t.Heft = flags&disputedFlag != 0, playback.Heft(flags>>heftShift&heftMask)
	t.ExpectedCluster = playback.Cluster(flags >> expectedClusterShift)
	t.Device = string(bytes.TrimRight(b[deviceAt:], "\x00")) // A name has no control characters.
}
