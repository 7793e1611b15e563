package ticket

import (
	"bytes"
	"errors"
	"math/rand"
	"reflect"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"feedfit/bandwidth"
	"feedfit/playback"
)

var (
	noon = time.Unix(1_800_000_000, 0)
	ring = Keyring{{Secret: Secret{1, 15: 2}}}

	example = Ticket{
		List: List{Client: bandwidth.ClientKey([]byte("the client's key")), Issued: noon},
		Assignment: Assignment{PlaybackArm: 2, Propensity: 0.25, Served: playback.Served{
			Cohort:    playback.Cohort{Device: "小米 14", Cluster: playback.Good, Content: playback.UHD},
			Treatment: 9, Group: playback.Tuned, Stage: 300, Slots: 80,
			Decision: 1 << 60, Ranking: playback.RankingControl, Round: 3, Split: 1000,
		}, Altered: true},
		Video: Video{Place: 5, Wait: 21}, Serial: 12,
	}
)

// issue makes the ticket that opens as t.
func issue(ring Keyring, t Ticket) string {
	var issuer Issuer
	issuer.Begin(ring, t.List, func() uint64 { return t.Serial - uint64(t.Place) })
	return string(issuer.Append(nil, &t.Assignment, t.Video))
}

// Tickets are in the hands of apps for a day, across upgrades.
func TestTheFormatIsStable(t *testing.T) {
	const text = "AwDSSWsHAAAAAAAAAAcAAACQAC_cP1M8zs0EdB3FBk2zEqierzZfHSm_P51FxlscB46MV5vDDA7JfMEl69_2eEMVo2X7ssD9" +
		"8fuwh_RhxGACpz0rxovFovwrue0MROqiTrvo0-dYNFxgBRUc49eBJvM2"
	if got := issue(ring, example); got != text {
		t.Errorf("ticket = %s", got)
	}
	if got, err := ring.Open(text, noon); err != nil || got != example {
		t.Errorf("opens as %+v, %v", got, err)
	}
}

// A field that is added to an assignment, and not to the format, fails here.
func TestEveryFieldOfEveryVideoComesBack(t *testing.T) {
	rng := rand.New(rand.NewSource(1))
	var issuer Issuer
	var opener Opener
	opener.Begin(ring, noon)
	serials, nonces := map[uint64]bool{}, map[string]Assignment{}
	for range 300 {
		list := List{Issued: noon.Add(-time.Duration(rng.Intn(86_400)) * time.Second)}
		rng.Read(list.Client[:])
		var assignments [3]Assignment
		for i := range assignments {
			drawn, _ := quick.Value(reflect.TypeFor[Assignment](), rng)
			assignments[i] = drawn.Interface().(Assignment)
			assignments[i].Device = playback.DeviceName(assignments[i].Device)
			assignments[i].Heft %= playback.Heavy + 1
			assignments[i].ExpectedCluster %= playback.Great + 1
		}
		issuer.Begin(ring, list, rng.Uint64)
		for place := range uint8(20) {
			a, video := assignments[rng.Intn(len(assignments))], Video{place, playback.ExpectedWait(rng.Int())}
			text := string(issuer.Append(nil, &a, video))
			got, err := opener.Open(text)
			if want := (Ticket{list, a, video, got.Serial}); err != nil || got != want || serials[got.Serial] {
				t.Fatalf("%+v opens as %+v, %v", want, got, err)
			}
			raw, _ := encoding.DecodeString(text)
			nonce := string(raw[nonceAt:headerBytes])
			if earlier, used := nonces[nonce]; used && earlier != a {
				t.Fatal("one nonce encrypted two assignments")
			}
			serials[got.Serial], nonces[nonce] = true, a
		}
	}
}

func TestATicketShowsNothingOfItsViewer(t *testing.T) {
	other := example
	other.Serial++
	first, _ := encoding.DecodeString(issue(ring, example))
	second, _ := encoding.DecodeString(issue(ring, other))
	for at := headerBytes; at+4 <= len(first)-trailerBytes; at++ {
		part := first[at : at+4]
		if bytes.Contains(example.Client[:], part) || bytes.Contains([]byte(example.Device), part) {
			t.Errorf("%q is in clear", part)
		}
		if bytes.Equal(part, second[at:at+4]) {
			t.Errorf("byte %d links two tickets of one viewer", at)
		}
	}
	for length := range 25 {
		other.Device = strings.Repeat("x", length)
		if text := issue(ring, other); len(text) != 152 {
			t.Errorf("a name of %d bytes gives a ticket of %d", length, len(text))
		}
	}
}

func TestNoChangeToATicketOpens(t *testing.T) {
	raw, _ := encoding.DecodeString(issue(ring, example))
	refused := func(what string, at int, changed []byte) {
		t.Helper()
		// The opener has just read the genuine ticket, and then reads the changed one twice.
		var opener Opener
		opener.Begin(ring, noon)
		for i, want := range []error{nil, ErrInvalid, ErrInvalid, nil} {
			if _, err := opener.Open(encoding.EncodeToString([][]byte{raw, changed, changed, raw}[i])); !errors.Is(err, want) {
				t.Errorf("%s at %d, reading %d: %v", what, at, i, err)
			}
		}
	}
	for bit := range 8 * len(raw) {
		changed := bytes.Clone(raw)
		changed[bit/8] ^= 1 << (bit % 8)
		refused("a flipped bit", bit, changed)
	}
	other := example
	other.Serial, other.Place = 99, 6
	donor, _ := encoding.DecodeString(issue(ring, other))
	for at := range raw {
		refused("a cut", at, raw[:at])
		if at > nonceAt {
			refused("a splice with another ticket", at, append(bytes.Clone(raw[:at]), donor[at:]...))
		}
	}
}

func TestEachPeriodHasItsOwnKey(t *testing.T) {
	seen := map[string]bool{}
	for period := range 2 * len(derived) {
		at := noon.Add(time.Duration(period) * periodSeconds * time.Second)
		seen[string(ring[0].Secret.ciphers(at, at).aead.Seal(nil, make([]byte, 12), nil, nil))] = true
	}
	if len(seen) != 2*len(derived) {
		t.Errorf("%d periods have %d keys", 2*len(derived), len(seen))
	}
}

func TestIssuingAllocatesNothing(t *testing.T) {
	var issuer Issuer
	var text []byte
	if allocations := testing.AllocsPerRun(100, func() { text = issueList(&issuer, text, 20, 3) }); allocations > 0 {
		t.Errorf("%v allocations for a list", allocations)
	}
}

func issueList(issuer *Issuer, text []byte, videos, contents uint8) []byte {
	issuer.Begin(ring, example.List, rand.Uint64)
	text = text[:0]
	for place := range videos {
		a := example.Assignment
		a.Content = playback.Content(place % contents)
		text = issuer.Append(text, &a, Video{Place: place})
	}
	return text
}

func BenchmarkTickets(b *testing.B) {
	var issuer Issuer
	var text []byte
	for name, list := range map[string][2]uint8{"6": {6, 1}, "6-of-3-contents": {6, 3}, "20": {20, 1}} {
		b.Run("issue-"+name, func(b *testing.B) {
			for b.Loop() {
				text = issueList(&issuer, text, list[0], list[1])
			}
		})
	}
	b.Run("open", func(b *testing.B) {
		text := issue(ring, example)
		var opener Opener
		for b.Loop() {
			opener.Begin(ring, noon)
			if _, err := opener.Open(text); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func FuzzTicket(f *testing.F) {
	genuine := issue(ring, example)
	for _, seed := range []string{genuine, genuine[:60], genuine + "\n", ""} {
		f.Add(seed, "pixel 8", uint64(7))
	}
	f.Fuzz(func(t *testing.T, text, device string, serial uint64) {
		if got, err := ring.Open(text, noon); err == nil && got != example {
			t.Errorf("%q opens as %+v", text, got)
		}
		// Whatever device a request may name comes back whole.
		own := example
		own.Device, own.Serial = playback.DeviceName(device[:min(len(device), playback.MaxNameBytes)]), serial
		if got, err := ring.Open(issue(ring, own), noon); err != nil || got != own {
			t.Errorf("%+v opens as %+v, %v", own, got, err)
		}
	})
}
