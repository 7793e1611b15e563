package ticket

import (
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"feedfit/playback"
)

// These are the reasons for which a ticket is refused.
var (
	ErrInvalid = errors.New("not a ticket that this service issued")
	ErrExpired = errors.New("expired; use one from a newer list")
)

// Open is Opener.Open for a single ticket.
func (k Keyring) Open(text string, now time.Time) (Ticket, error) {
	var opener Opener
	opener.Begin(k, now)
	return opener.Open(text)
}

// Opener reads the tickets of one report after another in the same memory. It decrypts
// only once for a run of tickets that differ only in their trailers. The zero value is ready for Begin.
type Opener struct {
	ring Keyring
	now  time.Time

	// These are of the last ticket that was decrypted, unless ciphers is nil.
	ciphers *ciphers
	prefix  []byte // its text up to the trailer
	raw     []byte // the prefix, decoded
	ticket  Ticket // with no video or serial

	fields  []byte
	trailer trailerBuffer
}

// Begin forgets the last ticket, and sets the keys and the time for the next ones.
func (o *Opener) Begin(ring Keyring, now time.Time) {
	o.ring, o.now, o.ciphers = ring.live(now), now, nil
}

// Open reads a ticket that one of the live keys sealed. It fails with ErrInvalid or ErrExpired.
func (o *Opener) Open(text string) (Ticket, error) {
	text = strings.TrimSpace(text)
	if len(text) < trailerText || len(text) > MaxText {
		return Ticket{}, ErrInvalid
	}
	prefix, suffix := text[:len(text)-trailerText], text[len(text)-trailerText:]
	if o.ciphers == nil || prefix != string(o.prefix) {
		o.prefix = append(o.prefix[:0], prefix...)
		o.ciphers = o.decrypt()
	}
	var trailer [trailerBytes]byte
	n, err := encoding.Decode(trailer[:], []byte(suffix))
	if o.ciphers == nil || err != nil || n != trailerBytes {
		return Ticket{}, ErrInvalid
	}
	t := o.ticket
	t.Video = Video{trailer[0], playback.ExpectedWait(trailer[1])}
	t.Serial = binary.LittleEndian.Uint64(o.raw[nonceAt:]) + uint64(t.Place)
	want := o.ciphers.trailer(&o.trailer, o.raw[len(o.raw)-tagBytes:], t.Video)
	switch {
	case subtle.ConstantTimeCompare(trailer[:], want) == 0:
		return Ticket{}, ErrInvalid
	case o.now.After(t.Expires()):
		return Ticket{}, ErrExpired
	}
	return t, nil
}

// decrypt reads o.prefix into o.ticket. It returns the ciphers that opened it, or nil if none did.
func (o *Opener) decrypt() *ciphers {
	var err error
	o.raw, err = encoding.AppendDecode(o.raw[:0], o.prefix)
	if err != nil || len(o.raw) < headerBytes+leastFieldBytes+tagBytes || o.raw[0] != format {
		return nil
	}
	o.ticket.Issued = time.Unix(int64(binary.LittleEndian.Uint32(o.raw[issuedAt:])), 0)
	o.fields = slices.Grow(o.fields[:0], len(o.raw))
	for _, key := range slices.Backward(o.ring) {
		c := key.Secret.ciphers(o.ticket.Issued, o.now)
		fields, err := c.aead.Open(o.fields, o.raw[nonceAt:headerBytes], o.raw[headerBytes:], o.raw[:nonceAt])
		if err == nil {
			o.ticket.readFields(fields)
			return c
		}
	}
	return nil
}
