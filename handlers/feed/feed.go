// Package feed joins measuring, planning and treatments into the service's two
// operations, Rerank and Report. It knows nothing of HTTP.
package feed

import (
	"crypto/sha256"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
)

// Service answers requests from any number of goroutines. Every field is required.
type Service struct {
	Model     bandwidth.Model
	Histories *bandwidth.Store
	Policy    *playback.Policy
	Plays     *playback.Ledger
	Secret    Secret
	Now       func() time.Time
	Random    func() uint64 // numbers the tickets; safe for concurrent use
}

// clientKey hides a client's id, which is then neither stored nor put in tickets.
func clientKey(id string) bandwidth.ClientKey {
	sum := sha256.Sum256([]byte(id))
	return bandwidth.ClientKey(sum[:])
}
