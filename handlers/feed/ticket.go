package feed

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"

	"github.com/dchest/siphash"

	"feedfit/bandwidth"
	"feedfit/playback"
)

// TicketLife is how long a ticket is good for.
const TicketLife = 24 * time.Hour

// Why a ticket was refused.
var (
	ErrBadTicket     = errors.New("not a ticket that this service issued")
	ErrExpiredTicket = errors.New("expired; use one from a newer list")
)

// ticket says what was served, and to whom.
type ticket struct {
	client  bandwidth.ClientKey
	serial  uint64
	expires time.Time
	playback.Served
}

// A ticket's text is these bytes, little-endian, in URL-safe base64. The
// device's name runs up to the signature, which covers all before it.
const (
	ticketFormat = 2 // the first byte

	clientAt    = 1
	serialAt    = clientAt + len(bandwidth.ClientKey{})
	treatmentAt = serialAt + 8
	expiresAt   = treatmentAt + 8 // Unix seconds
	clusterAt   = expiresAt + 4
	contentAt   = clusterAt + 1
	groupAt     = contentAt + 1
	slotsAt     = groupAt + 1
	stageAt     = slotsAt + 1
	deviceAt    = stageAt + 2

	signatureBytes = 8
	maxTicketText  = 2048
)

var ticketEncoding = base64.RawURLEncoding.Strict()

// Secret signs tickets. Whoever has it can forge them.
type Secret [16]byte

// signature is SipHash-2-4, a MAC made for short inputs. A list of twenty
// tickets would spend more on HMAC than on planning.
func (s *Secret) signature(signed []byte) uint64 {
	return siphash.Hash(binary.LittleEndian.Uint64(s[:]), binary.LittleEndian.Uint64(s[8:]), signed)
}

// appendTicket appends a ticket's bytes, which ticketEncoding makes text of.
func (s *Secret) appendTicket(b []byte, t *ticket) []byte {
	start := len(b)
	b = append(b, ticketFormat)
	b = append(b, t.client[:]...)
	b = binary.LittleEndian.AppendUint64(b, t.serial)
	b = binary.LittleEndian.AppendUint64(b, t.Treatment)
	b = binary.LittleEndian.AppendUint32(b, uint32(t.expires.Unix()))
	b = append(b, byte(t.Cluster), byte(t.Content), byte(t.Group), t.Slots)
	b = binary.LittleEndian.AppendUint16(b, t.Stage)
	b = append(b, t.Device...)
	return binary.LittleEndian.AppendUint64(b, s.signature(b[start:]))
}

func (s *Secret) open(text string, now time.Time) (ticket, error) {
	if len(text) > maxTicketText {
		return ticket{}, ErrBadTicket
	}
	b, err := ticketEncoding.DecodeString(text)
	if err != nil || len(b) < deviceAt+signatureBytes || b[0] != ticketFormat {
		return ticket{}, ErrBadTicket
	}
	signed := b[:len(b)-signatureBytes]
	if s.signature(signed) != binary.LittleEndian.Uint64(b[len(signed):]) { // one word, so in constant time
		return ticket{}, ErrBadTicket
	}
	t := ticket{
		client:  bandwidth.ClientKey(b[clientAt:]),
		serial:  binary.LittleEndian.Uint64(b[serialAt:]),
		expires: time.Unix(int64(binary.LittleEndian.Uint32(b[expiresAt:])), 0),
		Served: playback.Served{
			Cohort:    playback.Cohort{Device: string(signed[deviceAt:]), Cluster: playback.Cluster(b[clusterAt]), Content: playback.Content(b[contentAt])},
			Treatment: binary.LittleEndian.Uint64(b[treatmentAt:]),
			Group:     playback.Group(b[groupAt]),
			Slots:     b[slotsAt],
			Stage:     binary.LittleEndian.Uint16(b[stageAt:]),
		},
	}
	if now.After(t.expires) {
		return ticket{}, ErrExpiredTicket
	}
	return t, nil
}
