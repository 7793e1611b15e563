package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/valkey-io/valkey-go"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
)

func openValkey(t *testing.T, server *valkeytest.Server, maxPlays int) *Valkey {
	t.Helper()
	v, err := OpenValkey(valkey.MustParseURL(server.URL()), maxPlays, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { v.Close() })
	valkeytest.Eventually(t, "it is up", v.Up)
	return v
}

func TestOnlyTheHolderOfTheLeaseCanSave(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	a, b := openValkey(t, server, 10), openValkey(t, server, 10)
	poll := func(v *Valkey) Head {
		head, err := v.Poll(Presence{CanLead: true, Settled: true})
		must(t, err)
		return head
	}
	save := func(v *Valkey, from int64, name, body string) error {
		return v.Save(Write{Documents: map[string][]byte{name: []byte(body)}, From: from, Revision: from + 1, Origin: 1})
	}
	changed := func(since int64) string {
		names, err := b.Changed(since)
		must(t, err)
		return fmt.Sprint(names)
	}
	equal(t, "who leads", fmt.Sprint(poll(a).Leads, poll(b).Leads, poll(b).Settled), "true false 2")
	equal(t, "the follower's save", save(b, 0, "z", "1"), ErrConflict)
	must(t, errors.Join(save(a, 0, "x", "1"), save(a, 1, "y", "1"), save(a, 2, "x", "")))
	equal(t, "a save from an old revision", save(a, 2, "z", "1"), ErrConflict)
	equal(t, "changes", fmt.Sprint(changed(0), changed(2), poll(b).Revision, poll(b).Deleted), "[y][]3 3")

	// The leader is paused past its lease, and wakes in the middle of a round.
	server.Do("HSET", metaKey, "until", "0")
	equal(t, "the follower leads", poll(b).Leads, true)
	equal(t, "the late save", save(a, 3, "late", "1"), ErrConflict)
	must(t, a.Swap(Commands, 0, Setting{Body: []byte("{}"), Version: 5}))
	equal(t, "a setting of an old version", b.Swap(Commands, 0, Setting{Body: []byte("[]"), Version: 6}), ErrConflict)
	equal(t, "who leads after a command", fmt.Sprint(poll(a).Leads, poll(b).Versions), "false [0 0 5 0]")
	must(t, b.Close())
	equal(t, "who leads after a shutdown", fmt.Sprint(poll(a).Leads, poll(a).Settled), "true 1")

	server.Do("HSET", metaKey, "format", strconv.Itoa(Format+1))
	if _, err := a.Poll(Presence{}); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format: %v", err)
	}
}

func TestNoPrimaryOfThreeTakesOver45PercentOfThePlays(t *testing.T) {
	t.Parallel()
	nodes := valkeytest.StartClusterNodes(t, 0)
	s := openValkey(t, nodes[0], 1_000_000)
	const plays = 3000
	for _, claim := range claims(0, plays, now) {
		add(t, s, []playback.Claim{claim})
	}
	for _, node := range nodes {
		_, stats, _ := strings.Cut(node.Do("INFO", "commandstats"), "cmdstat_xadd:calls=")
		calls, _, _ := strings.Cut(stats, ",")
		share := float64(number(calls)) / plays
		t.Logf("%.0f%%", 100*share)
		if share < 0.25 || share > 0.45 {
			t.Errorf("a primary took %v of the writes", share)
		}
	}
}

func TestAShardThatLosesItsLastPlaysDoesNotReuseTheirPositions(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s := openValkey(t, server, 1000)
	add(t, s, claims(0, 5, now))
	_, cursor := readAll(t, s, playback.Cursor{})
	server.Restart()
	valkeytest.Eventually(t, "it takes a play", func() bool {
		_, err := s.Log().Append(claims(0, 1, now))
		return err == nil
	})
	plays, _ := readAll(t, s, cursor)
	equal(t, "plays after the cursor", len(plays), 1)
}

func TestImportIntoValkeyIsAllOrNothing(t *testing.T) {
	t.Parallel()
	folder, _ := filled(t)
	text, server := keysLine+exported(t, folder), valkeytest.Start(t)
	options := valkey.MustParseURL(server.URL())
	load := func(text string) string {
		return fmt.Sprint(ImportValkey(options, ReadExport(strings.NewReader(text))))
	}
	equal(t, "half of one", load(text[:len(text)-9])+" "+server.Do("DBSIZE"), "the export is cut short 0")

	// An import that was killed keeps replicas out, and does not stand in the way of another.
	early := openValkey(t, server, 10_000)
	server.Do("HSET", metaKey, "format", strconv.Itoa(Format), "preparing", "import gone", "until", "0")
	valkeytest.Eventually(t, "it shows", func() bool { return !early.Up() })
	if _, err := early.Poll(Presence{CanLead: true}); !isServerError(err, preparingReply) {
		t.Errorf("a replica during an import: %v", err)
	}
	equal(t, "a whole one", load(text), "<nil>")
	equal(t, "over one", strings.Contains(load(text), "never overwritten"), true)

	var again bytes.Buffer
	must(t, ExportValkey(options, &again))
	dir := t.TempDir()
	must(t, ImportFolder(dir, ReadExport(&again)))
	for _, copied := range []Store{early, open(t, dir, 10_000)} {
		checkFilled(t, copied)
	}
}

// The message about damaged keys advises deleting their field, which leaves that of their version behind.
func TestASettingThatWasDeletedCanBeSetAgain(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s := openValkey(t, server, 10)
	must(t, s.Swap(Keys, 0, Setting{Body: []byte("damaged"), Version: 5}))
	server.Do("HDEL", metaKey, Keys.String())
	head, err := s.Poll(Presence{})
	must(t, err)
	stored, err := s.Setting(Keys)
	must(t, err)
	equal(t, "the version in the head", head.Versions[Keys], stored.Version)
	must(t, s.Swap(Keys, stored.Version, Setting{Body: []byte("new"), Version: 6}))
}

// Replicas put back their documents, whose cursors are past all that the log now has.
func TestAnExportOfAValkeyThatLostItsLogIsPastEveryCursor(t *testing.T) {
	t.Parallel()
	server := valkeytest.Start(t)
	s, claim := openValkey(t, server, 1000), claims(0, 1, now)
	claim[0].Client = 0 // A folder appends to this client's partition.
	add(t, s, claim)
	_, cursor := readAll(t, s, playback.Cursor{})
	server.Restart()

	dir, text := t.TempDir(), keysLine+exported(t, openValkey(t, server, 1000))
	must(t, ImportFolder(dir, ReadExport(strings.NewReader(text))))
	folder := open(t, dir, 1000)
	add(t, folder, claim)
	plays, _ := readAll(t, folder, cursor)
	equal(t, "plays after the cursor", len(plays), 1)
}
