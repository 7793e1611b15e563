package cmcd

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"feedfit/bandwidth"
)

// record has the values of the keys that are read. One of the wrong type is taken as absent, as the standard asks.
type record struct{ bl, bs, e, mtp, ot, sta, su, ts, v value }

// field is nil for a key that is not read.
func (r *record) field(key string) *value {
	switch key {
	case "bl":
		return &r.bl
	case "bs":
		return &r.bs
	case "e":
		return &r.e
	case "mtp":
		return &r.mtp
	case "ot":
		return &r.ot
	case "sta":
		return &r.sta
	case "su":
		return &r.su
	case "ts":
		return &r.ts
	case "v":
		return &r.v
	}
	return nil
}

func (r *record) throughput() (bandwidth.Throughput, error) {
	if version, _ := r.v.number(); version > 2 {
		return bandwidth.Throughput{}, fmt.Errorf("is of version %g, and only 1 and 2 are known", version)
	}
	mtp, tagged := r.mtp.ofVideo()
	kbps, isNumber := mtp.number()
	if mtp != "" && (!isNumber || kbps < 0) {
		return bandwidth.Throughput{}, errors.New("has an mtp that is not a rate")
	}
	playerMs, _ := r.ts.number()
	event, object := r.e.word(), r.ot.word()
	t := bandwidth.Throughput{
		Kbps: kbps, PlayerMs: int64(playerMs), Opening: r.isOpening(), Idle: event != "" && event != "rr",
	}
	// dash.js measures audio apart, and its short segments understate the link.
	if ofVideo := tagged || object == "" || object == "v" || object == "av"; kbps == 0 || !ofVideo && !t.Opening {
		return bandwidth.Throughput{}, ErrNoThroughput
	}
	return t, nil
}

// isOpening says that the player has nothing buffered, and has not yet played.
func (r *record) isOpening() bool {
	buffered, _ := r.bl.ofVideo()
	bufferedMs, known := buffered.number()
	state := r.sta.word()
	if bufferedMs > 0 || r.bs.bare() == isTrue || state == "p" {
		return false
	}
	return known || r.su.bare() == isTrue || state == "s" || state == "d"
}

// value is the text of a structured field's item or inner list (RFC 9651), or "" if it is absent.
// A library that builds the whole dictionary took a fifth of a report's time.
type value string

const isTrue = "?1"

// bare drops an item's parameters.
func (v value) bare() string {
	item, _, _ := strings.Cut(string(v), ";")
	return item
}

func (v value) number() (float64, bool) {
	const longest = 16 // as the RFC allows, so that any number fits an int64
	text := v.bare()
	if text == "" || len(text) > longest || strings.ContainsFunc(text, isNotInNumbers) {
		return 0, false
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

func isNotInNumbers(r rune) bool { return !isDigit(r) && r != '.' && r != '-' }

// word reads a token, which Shaka before 5.2 puts in quotes.
func (v value) word() string {
	if text := v.bare(); text != "" && (text[0] == '"' || isLetter(rune(text[0]))) {
		return strings.Trim(text, `"`)
	}
	return ""
}

// ofVideo gives an item, or from a list the one that is tagged as video's, or else one with no tag.
func (v value) ofVideo() (item value, tagged bool) {
	rest, opened := strings.CutPrefix(string(v), "(")
	list, _, closed := strings.Cut(rest, ")")
	if !opened || !closed {
		return v, false
	}
	for member := range strings.FieldsSeq(strings.ReplaceAll(list, "; ", ";")) {
		bare, parameters, _ := strings.Cut(member, ";")
		switch value(parameters).bare() {
		case "":
			item = value(bare)
		case "v", "av":
			return value(bare), true
		}
	}
	return item, false
}
