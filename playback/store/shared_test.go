package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
)

// either is what both stores do.
type either interface {
	Add([]playback.Claim, time.Time) ([]playback.Verdict, error)
	Plays(after uint64, most int, pace func()) ([]playback.Play, uint64, error)
	Sync(seize bool, apply func(playback.Changes) error) (bool, error)
	Save(map[string]json.RawMessage, uint64) error
	Export(io.Writer) error
}

func ignore(playback.Changes) error { return nil }

// onEveryStore gives the test a function that starts the leader, or restarts it.
func onEveryStore(t *testing.T, test func(t *testing.T, start func(maxMarks int) either)) {
	t.Run("bbolt", func(t *testing.T) {
		dir, last := t.TempDir(), (*Store)(nil)
		test(t, func(maxMarks int) either {
			if last != nil {
				must(t, last.Close())
			}
			last = open(t, dir, maxMarks)
			return last
		})
	})
	t.Run("valkey", func(t *testing.T) {
		server := valkeytest.Start(t, "--appendonly", "yes", "--appendfsync", "always")
		test(t, func(maxMarks int) either {
			server.Restart()
			s := NewShared(server.Connect(), maxMarks)
			valkeytest.Eventually(t, "it has loaded", func() bool {
				leads, _ := s.Sync(true, ignore)
				return leads
			})
			return s
		})
	})
}

// replica notes what Sync gives it.
type replica struct {
	*Shared
	t *testing.T
}

func (r replica) sync(seize bool) (outcome string) {
	r.t.Helper()
	leads, err := r.Sync(seize, func(c playback.Changes) error {
		outcome = fmt.Sprint(" ", map[bool]string{true: "all", false: "new"}[c.Whole], slices.Sorted(maps.Keys(c.Documents)), c.Names)
		return nil
	})
	must(r.t, err)
	return map[bool]string{true: "leads", false: "follows"}[leads] + outcome
}

func TestOnlyTheHolderOfTheLeaseCanSave(t *testing.T) {
	server := valkeytest.Start(t)
	a, b := replica{NewShared(server.Connect(), 10), t}, replica{NewShared(server.Connect(), 10), t}
	check := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
	save := func(r replica, name, body string) string {
		err := r.Save(map[string]json.RawMessage{name: []byte(body)}, 0)
		return fmt.Sprint(err == nil, errors.Is(err, ErrNotLeader))
	}
	const saved, fenced = "true false", "false true"
	check(a.sync(false)+save(a, "x", "1"), "leads all[] []"+saved)
	check(b.sync(false)+save(b, "z", "1"), "follows all[x] []"+fenced)
	check(save(a, "y", "1")+b.sync(false), saved+"follows new[y] []")
	check(save(a, "x", "")+b.sync(false), saved+"follows new[] [y]")
	check(a.sync(false)+b.sync(false), "leadsfollows")

	// The leader is paused past its lease, and wakes in the middle of a round.
	server.Do("HSET", metaKey, "until", "0")
	check(b.sync(false)+save(a, "late", "1"), "leads all[y] []"+fenced)
	must(t, a.Renew())
	check(a.sync(false)+a.sync(true)+save(b, "late", "1"), "follows all[y] []leads all[y] []"+fenced)

	// A failover loses the leader's last write.
	server.Do("HINCRBY", metaKey, "revision", "-1")
	check(a.sync(false), "leads all[y] []")
	must(t, a.Release())
	check(b.sync(false), "leads all[y] []")

	server.Do("HSET", metaKey, "format", "2")
	if _, err := a.Sync(true, ignore); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format: %v", err)
	}
}

func TestAnExportGoesThroughAClusterUnchanged(t *testing.T) {
	embedded, _ := filled(t)
	text, server := exported(t, embedded), valkeytest.StartCluster(t)
	s := NewShared(server.Connect(), 10_000)
	load := func(text string) error { return s.Import(json.NewDecoder(strings.NewReader(text)), "keys") }
	if err := load(text[:len(text)-9]); err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("half of one: %v", err)
	}
	must(t, load(text))
	if err := load(text); err == nil || !strings.Contains(err.Error(), "never overwritten") {
		t.Errorf("over one: %v", err)
	}
	dir := t.TempDir()
	must(t, Import(dir, json.NewDecoder(strings.NewReader(exported(t, s))), func() error { return nil }))
	keys, err := s.SwapKeys("", "others")
	if must(t, err); exported(t, open(t, dir, 10)) != text || keys != "keys" || add(t, s, claims(299, 2, now), now) != "[1 0]" {
		t.Error("the copy differs")
	}
}
