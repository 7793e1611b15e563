package bandwidth

import (
	"testing"
	"time"
)

func TestASessionsRateIsPassedOnOnlyAFewTimes(t *testing.T) {
	now, here := time.Unix(1_800_000_000, 0), Place{RegionOf("IN/55836"), Cellular4G}
	var v Visit
	if v.Record(now, Message{Place: here}); !v.changed || !v.Moved || v.Rate != (Rate{}) {
		t.Errorf("a first plan gives %+v", v)
	}
	if v.Record(now, Message{Place: here}); v.changed || v.Moved {
		t.Error("a second plan changed the history")
	}
	for _, kbps := range []float64{8000, 2000} {
		now = now.Add(5 * time.Hour)
		var rates []Rate
		for i := range 200 {
			now = now.Add(2 * time.Second)
			v.Record(now, with(times(1, took(int64(62.5*kbps)+int64(i), 540).waited(40))))
			if v.Rate != (Rate{}) {
				rates = append(rates, v.Rate)
			}
		}
		if len(rates) < 4 || len(rates) > 6 || rates[3].Place != here || rates[3].Variability == 0 {
			t.Fatalf("%+v", rates)
		}
		requireBetween(t, "kbps", rates[3].Kbps, 0.97*kbps, 1.1*kbps)
	}
}

func TestOnlyFreshRatesArePassedOn(t *testing.T) {
	now, here := time.Unix(1_800_000_000, 0), Place{RegionOf("here"), WiFi}
	var v Visit
	if v.Record(now, Message{Place: here, Downloads: times(1, took(1e6, 1000).ago(8e6))}); v.Rate != (Rate{}) {
		t.Errorf("a download of two hours ago gives %+v", v.Rate)
	}
	v = Visit{}
	v.Record(now, with(steady(WiFi)))
	if v.Record(now, Message{Place: here}); v.Rate.Place != here {
		t.Errorf("naming a first region gives %+v", v.Rate)
	}
	if v.Record(now, Message{Place: Place{RegionOf("there"), WiFi}}); v.Rate != (Rate{}) {
		t.Errorf("a move takes %+v along", v.Rate)
	}
}

// Only a history with a place or a player's state needs format 3, which an older replica cannot read.
func TestAHistoryIsStoredInTheEarliestFormatThatHoldsIt(t *testing.T) {
	p := newPhone()
	p.report(steady(WiFi)...)
	placed, played := p.history, p.history
	placed.place, played.player = Place{RegionOf("here"), Cellular5G}, playerState{500, 6, 7}
	for h, format := range map[History]byte{p.history: 2, placed: 3, played: 3} {
		var back History
		encoded, _ := h.AppendBinary(nil)
		if err := back.UnmarshalBinary(encoded); err != nil || back != h || encoded[0] != format {
			t.Errorf("%v: format %d gives %+v", err, encoded[0], back)
		}
	}
	if got := RegionOf("IN/55836"); got != 11009766938441897705 {
		t.Errorf("a stored region's hash has become %d", got)
	}
}
