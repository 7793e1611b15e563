// Package feed joins measuring, planning and treatments into the service's two
// operations, Rerank and Report. It knows nothing of HTTP.
package feed

import (
	"crypto/sha256"
	"strings"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/eventlog"
	"feedfit/handlers/ticket"
	"feedfit/playback"
	"feedfit/rerank"
)

// Service answers requests from any number of goroutines. Every field is required,
// but for Events and Regions, and Plays only if plays are reported.
type Service struct {
	Model     bandwidth.Model
	Patience  rerank.Patience // assumed unless the policy has one
	Rollout   playback.Rollout
	Histories Histories
	Regions   Regions
	Plays     Ledger
	Events    *eventlog.Log // nil for no event log
	Now       func() time.Time

	// Policy gives the current one, and must not wait.
	Policy func() *playback.Policy
	// Keys gives the current ones. With none, there are no tickets.
	Keys func() ticket.Keyring
	// Random gives decisions their ids and tickets their nonces. It must be unpredictable, and safe for concurrent use.
	Random func() uint64
}

// Histories keeps what is known of clients' links. The first two methods record a message, and fill in a visit.
type Histories interface {
	// RecordAndLoad is quick, and says if it had to do without what other replicas know.
	RecordAndLoad(key bandwidth.ClientKey, now time.Time, m bandwidth.Message, v *bandwidth.Visit) (degraded bool)
	// Append fails unless the message is kept.
	Append(key bandwidth.ClientKey, now time.Time, m bandwidth.Message, v *bandwidth.Visit) error
	// Forget erases a history.
	Forget(key bandwidth.ClientKey) error
}

// Ledger counts each play once. Add takes claims of one client. When it returns, what it counted
// is safe; after an error, it may be tried again.
type Ledger interface {
	Add(claims []playback.Claim) ([]playback.Verdict, error)
}

// clientKey is what a client's history is stored under, so it must never change.
// An id that is easy to guess can be found from it, so it must not be shown to callers.
func clientKey(id string) bandwidth.ClientKey {
	sum := sha256.Sum256([]byte(foldUUID(id)))
	return bandwidth.ClientKey(sum[:])
}

// foldUUID puts a UUID within an id in lower case, with or without its dashes, since iOS writes one in capitals and
// most servers do not. Case matters in any other id, as it does in base64.
func foldUUID(id string) string {
	const digits = 32
	start := 0
	for end := 0; end <= len(id) && start+digits <= len(id); end++ {
		if end < len(id) && isUUIDByte(id[end]) {
			continue
		}
		if run := id[start:end]; len(run) >= digits {
			if lower := strings.ToLower(run); lower != run {
				id = id[:start] + lower + id[end:]
			}
		}
		start = end + 1
	}
	return id
}

func isUUIDByte(c byte) bool {
	return c == '-' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f'
}
