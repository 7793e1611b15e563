package playlog

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"feedfit/playback"
)

func TestALevelKeepsItsShareOfEveryBucket(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for _, level := range []uint8{1, 8, 30} {
		const clients = 200_000
		var kept, old [2]float64
		for range clients {
			client := playback.Client(rng.Uint32())
			if levelOf(client) >= level {
				kept[client%2]++
			}
			if key := KeyInBucket(0, rng.Uint64(), client.Bucket()); levelOf(key.Client) >= level {
				old[key.Client%2]++
			}
		}
		for _, count := range append(kept[:], old[:]...) {
			if ratio := count / (clients / 2 * shareAt(level)); math.Abs(ratio-1) > 0.05 {
				t.Errorf("level %d keeps %v of its share", level, ratio)
			}
		}
	}
}

// A ticket whose key may have been pruned must never be let in again, or its retry would count twice.
func TestTheLevelOfATicketThatWasIssuedNeverFalls(t *testing.T) {
	rng, now := rand.New(rand.NewPCG(2, 0)), time.Unix(1_800_000_000, 0)
	var sample Sample
	var falls int
	for range 5000 {
		now = now.Add(time.Duration(rng.ExpFloat64() * float64(10*time.Minute)))
		usage := Usage{Kept: rng.IntN(1020), Offered: 1000 * math.Exp(2*rng.NormFloat64())}
		next, _ := sample.Adjusted(usage, 1000, now)
		for expires := now.Unix(); expires <= now.Add(playback.TicketLife).Unix(); expires += 600 {
			if next.levelAt(expires) < sample.levelAt(expires) || next.floor(windowOf(expires)) > next.levelAt(expires) {
				t.Fatalf("%v became %v at %d", sample, next, now.Unix())
			}
		}
		if next.Share() > sample.Share() {
			falls++
		}
		sample = next
		if len(sample.Steps) > 150 {
			t.Fatal(len(sample.Steps), "steps")
		}
	}
	if falls < 50 {
		t.Errorf("the level fell only %d times", falls)
	}
}

func TestAKeyKeepsItsBucketAndLevelThroughValkey(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	for range 10_000 {
		key := DedupKey{rng.Uint32(), rng.Uint64(), playback.Client(rng.Uint32())}
		if got := parseMember(key.member(), key.score()); got.member() != key.member() || got.score() != key.score() {
			t.Fatalf("%v became %v", key, got)
		}
	}
}

func TestDamagedPlaysAreRefused(t *testing.T) {
	play := playback.Play{Viewing: playback.Viewing{Bytes: playback.Optional{Known: true}}}
	play.Device = "phone"
	const tailBytes = 14
	whole := appendPlay(nil, &play)
	for length := 1; length < len(whole)-tailBytes; length++ { // A reader can do without the tail.
		cut := append([]byte(nil), whole[:length]...)
		shortened := append(le.AppendUint16(nil, uint16(max(0, length-2))), whole[2:max(2, length)]...)
		if decode(new(playback.Entry), cut) || decode(new(playback.Entry), shortened) {
			t.Errorf("%d bytes of %d were taken", length, len(whole))
		}
	}
}
