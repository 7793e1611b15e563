package feed

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Key is a secret, and the time from which it signs.
type Key struct {
	Secret Secret
	From   int64 // Unix seconds
}

// Keyring is the keys whose tickets are accepted, oldest first. It never changes once in use.
type Keyring []Key

// rotationNotice lets every replica learn of a key before any signs with it.
const rotationNotice = time.Minute

// ParseKeyring reads a line for each key: 32 hex digits, and perhaps its time.
func ParseKeyring(text string) (ring Keyring, ok bool) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		digits, from, timed := strings.Cut(strings.TrimSpace(line), " ")
		secret, err := hex.DecodeString(digits)
		if err != nil || len(secret) != len(Secret{}) {
			return nil, false
		}
		key := Key{Secret: Secret(secret)}
		if key.From, err = strconv.ParseInt(from, 10, 64); timed && err != nil {
			return nil, false
		}
		ring = append(ring, key)
	}
	return ring, len(ring) > 0
}

// Text is what ParseKeyring reads.
func (k Keyring) Text() string {
	lines := make([]string, len(k))
	for i, key := range k {
		if lines[i] = fmt.Sprintf("%x", key.Secret); key.From != 0 {
			lines[i] += fmt.Sprint(" ", key.From)
		}
	}
	return strings.Join(lines, "\n")
}

// Rotated returns a ring in which a new secret takes over shortly.
func (k Keyring) Rotated(secret Secret, now time.Time) Keyring {
	const mostKeys = 8
	live := k.live(now)
	return append(slices.Clone(live[max(0, len(live)-mostKeys+1):]), Key{secret, now.Add(rotationNotice).Unix()})
}

// live leaves out the keys whose last honest ticket has expired, so that one that leaked is of no more use.
func (k Keyring) live(now time.Time) Keyring {
	for len(k) > 1 && k[1].From < now.Add(-TicketLife-rotationNotice).Unix() {
		k = k[1:]
	}
	return k
}

func (k Keyring) signer(now time.Time) *Secret {
	i := len(k) - 1
	for i > 0 && k[i].From > now.Unix() {
		i--
	}
	return &k[i].Secret
}

func (k Keyring) open(text string, now time.Time) (t ticket, err error) {
	if len(k) == 0 {
		return t, ErrNotStored
	}
	for _, key := range slices.Backward(k.live(now)) {
		if t, err = key.Secret.open(text, now); !errors.Is(err, ErrBadTicket) {
			break
		}
	}
	return t, err
}
