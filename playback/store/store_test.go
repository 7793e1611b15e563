package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedfit/playback"
)

var now = time.Unix(1_800_000_000, 0)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, maxMarks int) *Store {
	t.Helper()
	s, err := Open(dir, maxMarks)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// claims have serials from first on, and expire an hour after at.
func claims(first, count int, at time.Time) (all []playback.Claim) {
	for serial := first; serial < first+count; serial++ {
		play := playback.Play{Served: playback.Served{Cohort: playback.Cohort{Device: "a<b>\u2028小"}}, Lane: uint8(serial % playback.Lanes)}
		play.StartupMs = float64(serial)
		all = append(all, playback.Claim{Play: play, Serial: uint64(serial), Expires: at.Add(time.Hour)})
	}
	return all
}

func add(t *testing.T, s either, claims []playback.Claim, at time.Time) string {
	t.Helper()
	verdicts, err := s.Add(claims, at)
	must(t, err)
	return fmt.Sprintf("%d", verdicts)
}

func exported(t *testing.T, s either) string {
	t.Helper()
	var text strings.Builder
	must(t, s.Export(&text))
	return text.String()
}

func TestConcurrentRetriesCountOnce(t *testing.T) {
	onEveryStore(t, func(t *testing.T, start func(int) either) {
		s := start(10_000)
		var counted atomic.Int64
		var senders sync.WaitGroup
		for sender := range 40 {
			senders.Go(func() {
				verdicts, err := s.Add(claims(sender*10, 50, now), now)
				for _, verdict := range verdicts {
					if err == nil && verdict == playback.Counted {
						counted.Add(1)
					}
				}
			})
		}
		senders.Wait()
		seen := map[float64]bool{}
		for after := uint64(0); ; {
			plays, last, err := s.Plays(after, 100, func() {})
			must(t, err)
			if len(plays) == 0 {
				break
			}
			for _, p := range plays {
				seen[p.StartupMs] = true
			}
			if after += uint64(len(plays)); after != last {
				t.Fatalf("play %d is numbered %d", after, last)
			}
		}
		if counted.Load() != 440 || len(seen) != 440 {
			t.Errorf("%d counted and %d logged, want 440", counted.Load(), len(seen))
		}
	})
}

func TestMarksAreCappedOutliveARestartAndExpire(t *testing.T) {
	onEveryStore(t, func(t *testing.T, start func(int) either) {
		s := start(3)
		got := add(t, s, append(claims(0, 2, now), claims(1, 3, now)...), now)
		must(t, s.Save(nil, 3))
		s = start(3)
		got += add(t, s, claims(2, 2, now), now.Add(time.Hour))
		later := now.Add(time.Hour + 2*markGrace)
		got += add(t, s, claims(3, 4, later), later)
		if plays, last, _ := s.Plays(0, 100, func() {}); got != "[0 0 1 0 2][1 2][0 0 0 2]" || len(plays) != 3 || last != 6 {
			t.Errorf("verdicts %s, and %d plays up to %d", got, len(plays), last)
		}
	})
}

func TestAFloodFillsOnlyItsOwnLane(t *testing.T) {
	onEveryStore(t, func(t *testing.T, start func(int) either) {
		s, flood := start(2000), claims(0, 3000, now)
		for i := range flood {
			flood[i].Lane = 0
		}
		if got := strings.Count(add(t, s, flood, now), "0"); got != 1024 || add(t, s, claims(5001, 1, now), now) != "[0]" {
			t.Errorf("the flood got %d marks", got)
		}
	})
}

func TestAFailedCommitCountsNothing(t *testing.T) {
	s := open(t, t.TempDir(), 5000)
	s.db.MaxSize = 1 // it fails as a full disk does, when the file must grow
	if _, err := s.Add(claims(0, 4000, now), now); err == nil {
		t.Fatal("no error")
	}
	s.db.MaxSize = 0
	if got := add(t, s, claims(0, 4000, now), now); strings.Count(got, "0") != 4000 {
		t.Errorf("the retry got %.40s", got)
	}
	must(t, s.Close())
	if _, err := s.Add(claims(0, 1, now), now); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func filled(t *testing.T) (s *Store, path string) {
	t.Helper()
	dir := t.TempDir()
	s = open(t, dir, 10_000)
	add(t, s, claims(0, 300, now), now)
	must(t, s.Save(map[string]json.RawMessage{"a/小": []byte(`{"n":18446744073709551615}`), "b": []byte(`[]`), "c": nil}, 128))
	return s, filepath.Join(dir, FileName)
}

// Damage to a free page is harmless. Any other must be refused.
func TestADamagedStoreIsRefusedAndKept(t *testing.T) {
	s, path := filled(t)
	want := exported(t, s)
	must(t, s.Close())
	whole, err := os.ReadFile(path)
	must(t, err)
	rng, refused, page := rand.New(rand.NewPCG(1, 0)), 0, os.Getpagesize()
	for round := range 300 {
		bad := bytes.Clone(whole)
		switch at := page * (2 + rng.IntN(len(bad)/page/2-2)); round % 5 {
		case 0:
			bad = bad[:(round/5)*(at/60)]
		case 1:
			clear(bad[at : at+page])
		case 2:
			bad[at+rng.IntN(page)] ^= 1 << rng.IntN(8)
		case 3:
			bad[at+rng.IntN(64)] ^= 1 << rng.IntN(8) // where a page keeps its counts and offsets
		default:
			for i := range page {
				bad[at+i] = byte(rng.Uint32())
			}
		}
		must(t, os.WriteFile(path, bad, 0o600))
		s, err := Open(filepath.Dir(path), 10)
		if err == nil {
			if exported(t, s) != want {
				t.Fatalf("round %d: it opened with other contents", round)
			}
			must(t, s.Close())
			continue
		}
		refused++
		if after, _ := os.ReadFile(path); !bytes.Equal(after, bad) || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "left as it is") {
			t.Fatalf("round %d: %v", round, err)
		}
	}
	if refused < 100 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestANewerStoreIsRefused(t *testing.T) {
	s, path := filled(t)
	must(t, update(s.db, func(w *writer) { w.putNumber(formatKey, Format+1) }))
	must(t, s.Close())
	if _, err := Open(filepath.Dir(path), 10); !errors.Is(err, ErrNewer) {
		t.Errorf("error = %v", err)
	}
}

func TestImportTakesOnlyAWholeExport(t *testing.T) {
	s, path := filled(t)
	text := exported(t, s)
	load := func(dir, text string) error {
		return Import(dir, json.NewDecoder(strings.NewReader(text)), func() error { return nil })
	}
	dir := t.TempDir()
	lines := strings.SplitAfter(text, "\n")
	for bad, want := range map[string]string{
		text[:len(text)/2]:                     "cut short",
		strings.Join(lines[:len(lines)-2], ""): "cut short",
		strings.Join(lines[1:], ""):            "damaged at record 1",
		text + text:                            "more after its end",
		strings.Replace(text, `"startup_ms":200`, `"startup_ms":201`, 1): "checksum",
		strings.Replace(text, `"lane":5}`, `"lane":200}`, 1):             "damaged at record",
		strings.Replace(text, `"format":1`, `"format":2`, 1):             "newer feedfit",
	} {
		err := load(dir, bad)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("%v, want %s; left %v", err, want, left)
		}
	}
	if err := load(filepath.Dir(path), text); err == nil || !strings.Contains(err.Error(), "never overwritten") {
		t.Errorf("over a store: %v", err)
	}
	must(t, load(dir, strings.ReplaceAll(text, "\n", "\r\n")))
	copied := open(t, dir, 10_000)
	if exported(t, copied) != text || add(t, copied, claims(299, 2, now), now) != "[1 0]" {
		t.Error("the copy differs")
	}
}
