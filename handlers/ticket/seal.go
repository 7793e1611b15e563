package ticket

import (
	"crypto/aes"
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// A ticket's text is these bytes in URL-safe base64:
//
//	header   the format (1), the Unix time of issue (4) and a random nonce (12)
//	fields   encrypted with AES-256-GCM, whose tag (16) covers the header too
//	trailer  the video's place (1) and expected wait (1), and a MAC (7) of those and the tag
//
// The videos of a list that have one assignment differ only in the trailer. So a list takes
// one encryption for each assignment, and then a single AES block for each video. What comes
// before the trailer is a multiple of three bytes, so its base64 is shared too.
const (
	format = 3

	issuedAt    = 1
	nonceAt     = issuedAt + 4
	headerBytes = nonceAt + 12

	tagBytes     = 16
	videoBytes   = 2
	trailerBytes = videoBytes + 7

	trailerText = trailerBytes / 3 * 4

	// MaxText is more than the length of any ticket.
	MaxText = 2048
)

var encoding = base64.RawURLEncoding.Strict()

// Issuer makes the tickets of one list after another in the same memory. The zero value is ready for Begin.
type Issuer struct {
	list     List
	random   func() uint64
	ciphers  *ciphers
	sealed   []sealed
	prefixes []byte // the text of each of sealed
	raw      []byte
	trailer  trailerBuffer
}

// sealed is an assignment that has been encrypted.
type sealed struct {
	Assignment
	start, end int // of its text in the Issuer's prefixes
	tag        [tagBytes]byte
}

// Begin starts on a list. The ring must not be empty. Nonces come from random,
// so wherever tickets leave the process it must never repeat a sequence.
func (is *Issuer) Begin(ring Keyring, list List, random func() uint64) {
	is.list, is.random, is.sealed, is.prefixes = list, random, is.sealed[:0], is.prefixes[:0]
	is.ciphers = ring.sealer(list.Issued).ciphers(list.Issued, list.Issued)
}

// Append appends the text of the ticket for a video.
func (is *Issuer) Append(text []byte, a *Assignment, video Video) []byte {
	s := is.seal(a)
	text = append(text, is.prefixes[s.start:s.end]...)
	return encoding.AppendEncode(text, is.ciphers.trailer(&is.trailer, s.tag[:], video))
}

// seal encrypts an assignment unless an earlier video had it.
func (is *Issuer) seal(a *Assignment) *sealed {
	for i := range is.sealed {
		if is.sealed[i].Assignment == *a {
			return &is.sealed[i]
		}
	}
	b := is.raw[:0]
	b = append(b, format)
	b = binary.LittleEndian.AppendUint32(b, uint32(is.list.Issued.Unix()))
	b = binary.LittleEndian.AppendUint64(b, is.random())
	b = binary.LittleEndian.AppendUint32(b, uint32(is.random()))
	b = slices.Grow(appendFields(b, &is.list, a), tagBytes)
	fields := b[headerBytes:]
	fields = is.ciphers.aead.Seal(fields[:0], b[nonceAt:headerBytes], fields, b[:nonceAt])
	is.raw = b[:headerBytes+len(fields)]

	start := len(is.prefixes)
	is.prefixes = encoding.AppendEncode(is.prefixes, is.raw)
	is.sealed = append(is.sealed, sealed{*a, start, len(is.prefixes), [tagBytes]byte(fields[len(fields)-tagBytes:])})
	return &is.sealed[len(is.sealed)-1]
}

// trailerBuffer has room for a Video and an AES block.
type trailerBuffer [videoBytes + aes.BlockSize]byte

// trailer binds a video to an encryption's tag. AES of one block is a MAC for messages of that fixed length.
func (c *ciphers) trailer(buffer *trailerBuffer, tag []byte, video Video) []byte {
	block := buffer[videoBytes:]
	copy(block, tag)
	block[0], block[1] = video.Place, byte(video.Wait)
	c.mac.Encrypt(block, block)
	buffer[0], buffer[1] = video.Place, byte(video.Wait)
	return buffer[:trailerBytes]
}
