package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"feedfit/playback/sheet"
)

// secret reads a key or password from a variable, or from the file that the variable with _FILE names. A flag would
// show in the process list, and a settings file tends to be committed.
func (v *values) secret(variable string) string {
	text, path := strings.TrimSpace(os.Getenv(variable)), strings.TrimSpace(os.Getenv(variable+"_FILE"))
	if path == "" {
		return text
	}
	saved, err := readSecret(path)
	switch {
	case text != "":
		err = fmt.Errorf("%s is set too; set only one", variable)
	case err == nil && saved == "" && !strings.HasSuffix(variable, "_PREVIOUS"): // That one is empty between rotations.
		err = fmt.Errorf("%s is empty", path)
	}
	if err != nil {
		v.faults = append(v.faults, fmt.Errorf("%s_FILE: %w", variable, err))
	}
	return saved
}

// readSecret never quotes the file's text in an error.
func readSecret(path string) (string, error) {
	text, err := sheet.OpenText(path)
	text = strings.TrimSpace(text)
	switch {
	case err != nil:
		return "", err
	case strings.Contains(text, "\n"):
		return "", fmt.Errorf("%s has several lines, and must hold only the key", path)
	case strings.HasPrefix(strings.TrimPrefix(text, "export "), "FEEDFIT_"):
		return "", fmt.Errorf("%s must hold only the key, with no name before it", path)
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", fmt.Errorf("%s has a tab or an invisible character in it", path)
	}
	return text, nil
}

// keys gives those that are set of a key and the one before it.
func (v *values) keys(variable string) []string {
	keys := []string{v.secret(variable), v.secret(variable + "_PREVIOUS")}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

// metricsKeys refuses keys that would open more than /metrics.
func (v *values) metricsKeys(main, admin Listener) []string {
	keys, stronger := v.keys("FEEDFIT_METRICS_KEY"), slices.Concat(main.Keys, admin.Keys)
	switch {
	case len(keys) > 0 && len(admin.Keys) == 0:
		v.faults = append(v.faults, errors.New("FEEDFIT_METRICS_KEY: needs FEEDFIT_ADMIN_KEY, or the admin API is open"))
	case slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(stronger, key) }):
		v.faults = append(v.faults, errors.New("FEEDFIT_METRICS_KEY: must differ from the API and admin keys"))
	}
	return keys
}
