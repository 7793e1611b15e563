package main

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"feedfit/handlers/feed"
)

// secretFile holds the ticket secret as 32 hex digits.
const secretFile = "ticket.key"

var errNoFolder = errors.New("no folder to keep data in")

func newSecret() (secret feed.Secret) {
	rand.Read(secret[:])
	return secret
}

// keepSecret returns the folder's secret, and makes one if there is none. It
// never replaces one, since that would void every ticket.
func keepSecret(dir string) (feed.Secret, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return feed.Secret{}, fmt.Errorf("%w: %w", errNoFolder, err)
	}
	path := filepath.Join(dir, secretFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createSecret(path); err == nil {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return feed.Secret{}, err
	}
	secret, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(secret) != len(feed.Secret{}) {
		return feed.Secret{}, fmt.Errorf("%s does not hold 32 hex digits; restore it, or delete it and void all tickets", path)
	}
	return feed.Secret(secret), nil
}

// createSecret links a finished file into place, so that a crash leaves no half
// of one, and services that start together agree.
func createSecret(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), secretFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintf(draft, "%x\n", newSecret())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
