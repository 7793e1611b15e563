// Package feed joins measuring, planning and treatments into the service's two
// operations, Rerank and Report. It knows nothing of HTTP.
package feed

import (
	"crypto/sha256"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
)

// Service answers requests from any number of goroutines. Every field is required,
// but Plays only if plays are reported.
type Service struct {
	Model     bandwidth.Model
	Histories *bandwidth.Store
	Policy    func() *playback.Policy // the current one; it must not wait
	Plays     Ledger
	Secret    Secret
	Now       func() time.Time
	Random    func() uint64 // numbers the tickets; safe for concurrent use
}

// Ledger counts each play once. When Add returns, what it counted is safe; with an error, it counted nothing.
type Ledger interface {
	Add(claims []playback.Claim, now time.Time) ([]playback.Verdict, error)
}

// clientKey hides a client's id, which is then neither stored nor put in tickets.
func clientKey(id string) bandwidth.ClientKey {
	sum := sha256.Sum256([]byte(id))
	return bandwidth.ClientKey(sum[:])
}
