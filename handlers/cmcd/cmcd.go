// Package cmcd reads what Common Media Client Data (CTA-5004, versions 1 and 2) says of a player's link.
package cmcd

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"feedfit/bandwidth"
)

// ErrNoThroughput is for a sound record that has no throughput for video.
var ErrNoThroughput = errors.New("has no mtp for video")

// Parse reads one record: a line of an event report, or header values joined by commas.
// The result has no Time or Network.
func Parse(text string) (bandwidth.Throughput, error) {
	var r record
	if err := r.read(text); err != nil {
		return bandwidth.Throughput{}, err
	}
	return r.throughput()
}

// ParseLogged is Parse for what a CDN logs: a URL, a query, the value of its CMCD argument, or header values.
func ParseLogged(text string) (bandwidth.Throughput, error) {
	argument, found := queryArgument(text)
	if !found && isURL(text) {
		return bandwidth.Throughput{}, ErrNoThroughput
	}
	// A record that is not escaped has an equals sign. Some CDNs escape the query once more.
	for escapes := 0; escapes < 2 && !strings.Contains(argument, "=") || found && escapes == 0; escapes++ {
		var err error
		if argument, err = url.QueryUnescape(argument); err != nil {
			return bandwidth.Throughput{}, fmt.Errorf("is not a query argument: %w", err)
		}
	}
	return Parse(argument)
}

// queryArgument gives the value of a URL's or a query's CMCD argument, or else all of text.
func queryArgument(text string) (argument string, found bool) {
	for _, start := range []string{"?CMCD=", "&CMCD="} {
		// After a quote, it would be part of a string in a header.
		if before, after, found := strings.Cut("&"+text, start); found && !strings.Contains(before, `"`) {
			argument, _, _ = strings.Cut(after, "&")
			argument, _, _ = strings.Cut(argument, " HTTP/") // It may be a whole request line.
			return argument, true
		}
	}
	return text, false
}

func isURL(text string) bool { return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "http") }

// read leaves the values of other keys unchecked, since they are often no structured
// field: a custom key may have capitals, and a log has "" or "-" for a header that was not sent.
func (r *record) read(text string) error {
	for text != "" {
		end, closed := memberEnd(text)
		if !closed {
			return errors.New("has a string with no closing quote")
		}
		key, given, hasValue := strings.Cut(strings.TrimSpace(text[:end]), "=")
		switch field := r.field(key); {
		case field == nil && strings.ContainsFunc(key, isNotInKeys):
			return fmt.Errorf("has %.40q in place of a key", key)
		case field == nil:
		case !hasValue:
			*field = isTrue
		case given == "":
			return fmt.Errorf("has no value for %s", key)
		default:
			*field = value(given)
		}
		text = text[min(end+1, len(text)):]
	}
	return nil
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isNotInKeys(r rune) bool { return !isLetter(r) && !isDigit(r) && !strings.ContainsRune("_-.*", r) }

// memberEnd finds the first comma outside a string, or the end.
func memberEnd(text string) (end int, closed bool) {
	quoted := false
	for ; end < len(text); end++ {
		switch c := text[end]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			end++
		case c == ',' && !quoted:
			return end, true
		}
	}
	return len(text), !quoted
}
