// Package regions learns what to expect of an unmeasured client from what others got in its region. It is pure.
//
// Each region and network has a sample of 256 slots. A client can fill only one, which its key chooses, so it counts
// little however much it sends. No key is kept.
package regions

import (
	"encoding/base64"
	"errors"
	"math"
	"time"

	"feedfit/bandwidth"
)

const slots = 256

// sample has the latest viewer of each slot.
type sample [slots]viewer

// viewer is one client's rate. The zero value is an empty slot.
type viewer struct {
	hour  hour
	rank  uint8 // random for each client and hour; the highest keeps the slot, whoever sends most
	rate  rate
	swing swing
}

// hour counts from 1970, and wraps after seven years.
type hour uint16

func hourOf(t time.Time) hour { return hour(t.Unix() / 3600) }

// since is below 0 if h is earlier.
func (h hour) since(other hour) time.Duration { return time.Duration(int16(h-other)) * time.Hour }

// rate is on a scale of logarithms, from 1 for 16 kbit/s to 255 for 2 Gbit/s.
type rate uint8

const lowestKbps, stepsPerDoubling = 16, 15

func rateOf(kbps float64) rate {
	return rate(1 + min(max(math.Round(stepsPerDoubling*math.Log2(kbps/lowestKbps)), 0), math.MaxUint8-1))
}

var kbpsOf = func() (all [math.MaxUint8 + 1]float64) {
	for r := range all {
		all[r] = lowestKbps * math.Exp2(float64(r-1)/stepsPerDoubling)
	}
	return all
}()

// swing is a Variability in fiftieths, up to about 5, or 0 if that is not known.
type swing uint8

const swingUnit = 50

func swingOf(variability float64) swing {
	return swing(min(math.Ceil(swingUnit*variability), math.MaxUint8))
}

func (s *sample) add(slot uint8, v viewer) {
	if held := &s[slot]; held.rate == 0 || v.hour.since(held.hour) > 0 || v.hour == held.hour && v.rank >= held.rank {
		*held = v
	}
}

// expire empties the slots of viewers from over bandwidth.MaxAge ago, and counts the others.
func (s *sample) expire(now hour) (left int) {
	for i, v := range s {
		if age := now.since(v.hour); age > bandwidth.MaxAge || age < -bandwidth.MaxAge {
			s[i] = viewer{}
		}
		if s[i].rate > 0 {
			left++
		}
	}
	return left
}

const viewerBytes = 6

func appendViewer(b []byte, slot uint8, v viewer) []byte {
	return append(b, slot, byte(v.hour), byte(v.hour>>8), v.rank, byte(v.rate), byte(v.swing))
}

func readViewer(b []byte) (slot uint8, v viewer) {
	return b[0], viewer{hour(b[1]) | hour(b[2])<<8, b[3], rate(b[4]), swing(b[5])}
}

// MarshalText gives the filled slots in base64.
func (s *sample) MarshalText() ([]byte, error) {
	var packed []byte
	for slot, v := range s {
		if v.rate > 0 {
			packed = appendViewer(packed, uint8(slot), v)
		}
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText reads what MarshalText gave.
func (s *sample) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(packed)%viewerBytes != 0 {
		return errors.New("a region's sample cannot be read")
	}
	for ; len(packed) > 0; packed = packed[viewerBytes:] {
		slot, v := readViewer(packed)
		s[slot] = v
	}
	return nil
}
