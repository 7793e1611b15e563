package main

import (
	"context"
	"crypto/rand"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback/live"
)

// state is where plays, what is learnt and the ticket keys are kept: a data folder, or Valkey.
type state interface {
	feed.Ledger
	live.Store
	Export(io.Writer) error

	histories(local *bandwidth.Store) feed.Histories
	keyring() feed.Keyring
	rotate() error
	Up() bool
	// attend does its upkeep until ctx ends.
	attend(ctx context.Context, adminAddr string)
	close() error
}

// keyHolder has the current ticket keys.
type keyHolder struct {
	changing sync.Mutex
	ring     atomic.Pointer[feed.Keyring]
}

// keyring is empty until the keys are known.
func (k *keyHolder) keyring() feed.Keyring {
	if ring := k.ring.Load(); ring != nil {
		return *ring
	}
	return nil
}

func (k *keyHolder) rotated() feed.Keyring { return k.keyring().Rotated(newSecret(), time.Now()) }

func newSecret() (secret feed.Secret) {
	rand.Read(secret[:])
	return secret
}

func newKeyring() feed.Keyring { return feed.Keyring{{Secret: newSecret()}} }
