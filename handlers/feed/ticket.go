package feed

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash"
	"sync"
	"time"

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
	client bandwidth.ClientKey
	playback.Play
}

// A ticket's text is these bytes, little-endian, in URL-safe base64. The
// device's name runs up to the signature, a truncated HMAC-SHA256 of the rest.
const (
	ticketFormat = 1 // the first byte

	clientAt    = 1
	serialAt    = clientAt + len(bandwidth.ClientKey{})
	treatmentAt = serialAt + 8
	expiresAt   = treatmentAt + 8 // Unix seconds
	clusterAt   = expiresAt + 4
	contentAt   = clusterAt + 1
	deviceAt    = contentAt + 1

	signatureBytes = 16
	maxTicketText  = 2048
)

var ticketEncoding = base64.RawURLEncoding.Strict()

// Secret signs tickets. Whoever has it can forge them.
type Secret [32]byte

// Signer issues and checks tickets. It is safe for concurrent use.
type Signer struct{ pool sync.Pool }

type signing struct {
	mac hash.Hash
	buf []byte
}

// NewSigner returns a signer that accepts every ticket signed with secret.
func NewSigner(secret Secret) *Signer {
	return &Signer{pool: sync.Pool{New: func() any { return &signing{mac: hmac.New(sha256.New, secret[:])} }}}
}

// sign appends the signature of w.buf to it.
func (w *signing) sign() {
	w.mac.Reset()
	w.mac.Write(w.buf)
	w.buf = w.mac.Sum(w.buf)[:len(w.buf)+signatureBytes]
}

func (s *Signer) appendSigned(text []byte, t *ticket) []byte {
	w := s.pool.Get().(*signing)
	defer s.pool.Put(w)
	b := w.buf[:0]
	b = append(b, ticketFormat)
	b = append(b, t.client[:]...)
	b = binary.LittleEndian.AppendUint64(b, t.Serial)
	b = binary.LittleEndian.AppendUint64(b, t.Treatment)
	b = binary.LittleEndian.AppendUint32(b, uint32(t.Expires.Unix()))
	b = append(b, byte(t.Cohort.Cluster), byte(t.Cohort.Content))
	b = append(b, t.Cohort.Device...)
	w.buf = b
	w.sign()
	return ticketEncoding.AppendEncode(text, w.buf)
}

func (s *Signer) open(text string, now time.Time) (ticket, error) {
	if len(text) > maxTicketText {
		return ticket{}, ErrBadTicket
	}
	b, err := ticketEncoding.DecodeString(text)
	if err != nil || len(b) < deviceAt+signatureBytes || b[0] != ticketFormat {
		return ticket{}, ErrBadTicket
	}
	signed := b[:len(b)-signatureBytes]
	w := s.pool.Get().(*signing)
	defer s.pool.Put(w)
	w.buf = append(w.buf[:0], signed...)
	if w.sign(); !hmac.Equal(w.buf, b) {
		return ticket{}, ErrBadTicket
	}
	t := ticket{client: bandwidth.ClientKey(b[clientAt:]), Play: playback.Play{
		Serial:    binary.LittleEndian.Uint64(b[serialAt:]),
		Treatment: binary.LittleEndian.Uint64(b[treatmentAt:]),
		Expires:   time.Unix(int64(binary.LittleEndian.Uint32(b[expiresAt:])), 0),
		Cohort: playback.Cohort{
			Device:  string(signed[deviceAt:]),
			Cluster: playback.Cluster(b[clusterAt]),
			Content: playback.Content(b[contentAt]),
		},
	}}
	if now.After(t.Expires) {
		return ticket{}, ErrExpiredTicket
	}
	return t, nil
}
