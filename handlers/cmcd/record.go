package cmcd

import (
	"errors"
	"fmt"

	"github.com/dunglas/httpsfv"

	"feedfit/bandwidth"
)

// record is a parsed record. A value of the wrong type is taken as absent, as the standard asks.
type record struct{ *httpsfv.Dictionary }

func (r record) throughput() (bandwidth.Throughput, error) {
	if version, _ := number(r.item("v")); version > 2 {
		return bandwidth.Throughput{}, fmt.Errorf("is of version %g, and only 1 and 2 are known", version)
	}
	mtp, tagged := r.ofVideo("mtp")
	kbps, isNumber := number(mtp)
	if mtp != nil && (!isNumber || kbps < 0) {
		return bandwidth.Throughput{}, errors.New("has an mtp that is not a rate")
	}
	playerMs, _ := number(r.item("ts"))
	event, object := r.word("e"), r.word("ot")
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
func (r record) isOpening() bool {
	buffered, _ := r.ofVideo("bl")
	bufferedMs, known := number(buffered)
	state := r.word("sta")
	if bufferedMs > 0 || r.item("bs") == true || state == "p" {
		return false
	}
	return known || r.item("su") == true || state == "s" || state == "d"
}

// item is nil unless the key has a single value.
func (r record) item(key string) any {
	member, _ := r.Get(key)
	item, _ := member.(httpsfv.Item)
	return item.Value
}

// word reads a token, which Shaka before 5.2 puts in quotes.
func (r record) word(key string) string {
	if token, ok := r.item(key).(httpsfv.Token); ok {
		return string(token)
	}
	text, _ := r.item(key).(string)
	return text
}

// ofVideo gives a key's value, or from a list the one that is tagged as video's, or else one with no tag.
func (r record) ofVideo(key string) (value any, tagged bool) {
	member, _ := r.Get(key)
	list, isList := member.(httpsfv.InnerList)
	if !isList {
		return r.item(key), false
	}
	for _, item := range list.Items {
		switch tags := item.Params.Names(); {
		case len(tags) == 0:
			value = item.Value
		case tags[0] == "v" || tags[0] == "av":
			return item.Value, true
		}
	}
	return value, false
}

func number(value any) (float64, bool) {
	if whole, ok := value.(int64); ok {
		return float64(whole), true
	}
	decimal, ok := value.(float64)
	return decimal, ok
}
