package main

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"feedfit/handlers/feed"
)

// secretFile holds the ticket secret as 32 hex digits.
const secretFile = "ticket.key"

func newSecret() (secret feed.Secret) {
	rand.Read(secret[:])
	return secret
}

func parseSecret(text string) (feed.Secret, bool) {
	secret, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(secret) != len(feed.Secret{}) {
		return feed.Secret{}, false
	}
	return feed.Secret(secret), true
}

func readSecret(dir string) (feed.Secret, error) {
	path := filepath.Join(dir, secretFile)
	text, err := os.ReadFile(path)
	secret, ok := parseSecret(string(text))
	if err == nil && !ok {
		err = fmt.Errorf("%s does not hold 32 hex digits; restore it, or delete it and void all tickets", path)
	}
	return secret, err
}

// keepSecret returns the folder's secret, which is offered if it had none. It
// never replaces one, since that would void every ticket.
func keepSecret(dir string, offered feed.Secret) (feed.Secret, error) {
	if secret, err := readSecret(dir); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	err := writeWhole(filepath.Join(dir, secretFile), func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%x\n", offered)
		return err
	}, os.Link)
	if err != nil && !errors.Is(err, fs.ErrExist) { // services that start together agree
		return feed.Secret{}, err
	}
	return readSecret(dir)
}

// writeWhole has place put a finished, private file at path, so that a failure leaves no half of one.
func writeWhole(path string, write func(io.Writer) error, place func(draft, path string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return place(draft.Name(), path)
}
