package ticket

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Secret seals tickets. Whoever has it can read and forge them.
type Secret [16]byte

// NewSecret returns a random secret.
func NewSecret() (secret Secret) {
	rand.Read(secret[:])
	return secret
}

// Key is a secret, and the time from which it seals.
type Key struct {
	Secret Secret
	From   int64 // in Unix seconds
}

// Keyring is the keys whose tickets are accepted, oldest first. It never changes once in use.
type Keyring []Key

// rotationNotice lets every replica learn of a key before any seals with it.
const rotationNotice = time.Minute

// NewKeyring returns a ring with one random secret.
func NewKeyring() Keyring { return Keyring{{Secret: NewSecret()}} }

// ParseKeyring reads a line for each key: 32 hex digits, and perhaps its time.
func ParseKeyring(text string) (ring Keyring, ok bool) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		digits, from, timed := strings.Cut(strings.TrimSpace(line), " ")
		secret, err := hex.DecodeString(digits)
		if err != nil || len(secret) != len(Secret{}) {
			return nil, false
		}
		key := Key{Secret: Secret(secret)}
		key.From, err = strconv.ParseInt(from, 10, 64)
		if timed && err != nil {
			return nil, false
		}
		ring = append(ring, key)
	}
	return ring, len(ring) > 0
}

// Text returns the form that ParseKeyring reads, and that the stores keep.
func (k Keyring) Text() string {
	lines := make([]string, len(k))
	for i, key := range k {
		lines[i] = fmt.Sprintf("%x", key.Secret)
		if key.From != 0 {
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
	for len(k) > 1 && k[1].From < now.Add(-Life-rotationNotice).Unix() {
		k = k[1:]
	}
	return k
}

// sealer returns the secret for new tickets.
func (k Keyring) sealer(now time.Time) Secret {
	i := len(k) - 1
	for i > 0 && k[i].From > now.Unix() {
		i--
	}
	return k[i].Secret
}
