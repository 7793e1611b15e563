package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"

	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/internal/boltfile"
	"feedfit/playback/playlog"
)

var now = time.Unix(1_800_000_000, 0)

func TestMain(m *testing.M) {
	valkeytest.Overlap(8)
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func open(t *testing.T, dir string, maxPlays int) *Folder {
	t.Helper()
	s, err := OpenFolder(dir, maxPlays)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// onEveryStore gives the test a function that opens the store, or opens it again.
func onEveryStore(t *testing.T, test func(t *testing.T, start func(maxPlays int) Store)) {
	t.Run("folder", func(t *testing.T) {
		dir, last := t.TempDir(), (*Folder)(nil)
		test(t, func(maxPlays int) Store {
			if last != nil {
				must(t, last.Close())
			}
			last = open(t, dir, maxPlays)
			return last
		})
	})
	t.Run("valkey", func(t *testing.T) {
		server := valkeytest.StartDurable(t)
		test(t, func(maxPlays int) Store {
			server.Restart()
			return openValkey(t, server, maxPlays)
		})
	})
}

// claims makes claims with serials from first on, and a client for each serial. They expire an hour after at.
func claims(first, count int, at time.Time) (all []playback.Claim) {
	for serial := first; serial < first+count; serial++ {
		play := playback.Play{Client: playback.Client(rand.NewPCG(uint64(serial), 0).Uint64())}
		play.Device, play.StartupMs = "a<b>\u2028小", float64(serial)
		all = append(all, playback.Claim{Play: play, Serial: uint64(serial), Expires: at.Add(time.Hour)})
	}
	return all
}

// add makes one call for each run of claims in a partition.
func add(t *testing.T, s Store, claims []playback.Claim) string {
	t.Helper()
	var all []playback.Verdict
	for len(claims) > 0 {
		elsewhere := func(c playback.Claim) bool { return (c.Client^claims[0].Client)%playback.Partitions != 0 }
		end := slices.IndexFunc(claims, elsewhere)
		if _, isFolder := s.(*Folder); isFolder || end < 0 {
			end = len(claims)
		}
		verdicts, err := s.Log().Append(claims[:end])
		must(t, err)
		all, claims = append(all, verdicts...), claims[end:]
	}
	return fmt.Sprintf("%d", all)
}

func readAll(t *testing.T, s Store, cursor playback.Cursor) (plays []playback.Play, _ playback.Cursor) {
	t.Helper()
	for more := true; more; {
		entries, left, err := s.Log().Read(cursor)
		must(t, err)
		for _, entry := range entries {
			plays, cursor[entry.Partition] = append(plays, entry.Plays...), entry.Position
		}
		more = left
	}
	return plays, cursor
}

const keysLine = `{"feedfit_ticket_key":"keys"}` + "\n"

func exported(t *testing.T, s Store) string {
	t.Helper()
	var text strings.Builder
	must(t, s.Export(&text))
	return text.String()
}

func TestEveryFieldOfAPlayIsKept(t *testing.T) {
	t.Parallel()
	want := playback.Play{
		Served: playback.Served{
			Cohort:    playback.Cohort{Device: strings.Repeat("小", 85), Cluster: playback.Great, Content: playback.UHD},
			Treatment: 1<<64 - 1, Group: playback.Tuned, Stage: 65535, Slots: 240,
			Decision: 1<<63 + 1, Ranking: playback.RankingCaller, Disputed: true,
		},
		PlayMetrics: playback.PlayMetrics{StartupMs: 0.1, Stalls: 2, LargeSwitches: 3, DegradedShare: 1.0 / 3},
		Viewing: playback.Viewing{
			WatchMs: playback.Optional{Known: true}, Bytes: playback.Optional{Value: 5e9, Known: true},
			Outcome: playback.OutcomeError,
		},
		Client: 1<<32 - 1, AtMs: now.UnixMilli(),
	}
	onEveryStore(t, func(t *testing.T, start func(int) Store) {
		s, dir := start(10), t.TempDir()
		add(t, s, []playback.Claim{{Play: want, Expires: now}})
		must(t, ImportFolder(dir, ReadExport(strings.NewReader(keysLine+exported(t, s)))))
		for _, from := range []Store{start(10), open(t, dir, 10)} {
			if got, _ := readAll(t, from, playback.Cursor{}); !cmp.Equal(got, []playback.Play{want}) {
				t.Error(cmp.Diff(got, []playback.Play{want}))
			}
		}
	})
}

func TestConcurrentRetriesCountOnce(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, start func(int) Store) {
		s := start(100_000)
		var counted atomic.Int64
		var senders sync.WaitGroup
		// Each client has two senders. Many more at once would queue in a slow Valkey past a call's time limit.
		const pairs, clients = 10, 200
		for sender := range 2 * pairs {
			senders.Go(func() {
				for client := sender / 2; client < clients; client += pairs {
					own := claims(client*50, 50, now)
					for i := range own {
						own[i].Client = playback.Client(client)
					}
					counted.Add(int64(strings.Count(add(t, s, own), "0")))
				}
			})
		}
		senders.Wait()
		s = start(100_000)
		plays, _ := readAll(t, s, playback.Cursor{})
		seen := map[float64]bool{}
		for _, p := range plays {
			seen[p.StartupMs] = true
		}
		usage, err := s.Log().Count(playlog.Sample{}, now)
		must(t, err)
		equal(t, "counted, logged, distinct and keys", fmt.Sprint(counted.Load(), len(plays), len(seen), usage.Kept),
			"10000 10000 10000 10000")
	})
}

func TestDedupKeysOutliveTrimmingAndARestartAndExpire(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, start func(int) Store) {
		s := start(100)
		equal(t, "verdicts", add(t, s, append(claims(0, 2, now), claims(1, 2, now)...)), "[0 0 1 0]")
		_, cursor := readAll(t, s, playback.Cursor{})
		must(t, s.Log().Trim(cursor))
		s = start(100)
		must(t, s.Log().Prune(playlog.Sample{}, now.Add(time.Hour)))
		equal(t, "verdicts as the tickets expire", add(t, s, claims(2, 2, now)), "[1 0]")
		must(t, s.Log().Prune(playlog.Sample{}, now.Add(3*time.Hour)))
		equal(t, "verdicts long after", add(t, s, claims(2, 2, now)), "[0 0]")
		plays, _ := readAll(t, s, playback.Cursor{})
		equal(t, "plays in the log", len(plays), 3)
	})
}

// A folder moves keys from its journal to its index, some with each commit.
func TestEveryKeyIsKnownOnceWhereverAFolderIsReopened(t *testing.T) {
	t.Parallel()
	const step, last = 5000, 70_000
	dir := t.TempDir()
	s := open(t, dir, 10_000_000)
	for sent := step; sent <= last; sent += step {
		add(t, s, claims(sent-step, step, now))
		if sent == 40_000 || sent == last { // A run is under way, and then over.
			equal(t, "new plays among retries", strings.Count(add(t, s, claims(0, sent, now)), "0"), 0)
			must(t, s.Close())
			s = open(t, dir, 10_000_000)
			equal(t, "new plays after a restart", strings.Count(add(t, s, claims(0, sent, now)), "0"), 0)
			usage, err := s.Log().Count(playlog.Sample{}, now)
			must(t, err)
			equal(t, "keys", usage.Kept, sent)
		}
	}
	must(t, s.db.View(func(tx *bolt.Tx) error {
		equal(t, "the journal has been cut", tx.Bucket([]byte("journal")).Stats().KeyN < last/step/2, true)
		return nil
	}))
}

func TestPruningDropsExactlyTheKeysOutsideTheSample(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, start func(int) Store) {
		s, all := start(100_000), slices.Concat(claims(0, 300, now), claims(300, 300, now.Add(9*time.Hour)))
		add(t, s, all)
		sample := playlog.Sample{Steps: []playlog.Step{{Level: 16}, {From: now.Add(5 * time.Hour).Unix(), Level: 8}}}
		usage, err := s.Log().Count(sample, now)
		must(t, errors.Join(err, s.Log().Prune(sample, now)))
		var want []playback.Verdict
		for i := range all {
			want = append(want, map[bool]playback.Verdict{true: playback.Repeated}[sample.Keeps(&all[i])])
		}
		got := add(t, s, all)
		equal(t, "verdicts", got, fmt.Sprintf("%d", want))
		equal(t, "keys kept", usage.Kept, strings.Count(got, "1"))
		if usage.Offered < 480 || usage.Offered > 720 {
			t.Errorf("%v plays are estimated, of 600", usage.Offered)
		}
	})
}

func TestAFloodFillsOnlyItsOwnPartition(t *testing.T) {
	t.Parallel()
	onEveryStore(t, func(t *testing.T, start func(int) Store) {
		s, flood := start(2000), claims(0, 3000, now)
		for i := range flood {
			flood[i].Client = 0
		}
		equal(t, "plays counted", strings.Count(add(t, s, flood), "0"), 1024)
		equal(t, "a retry, and another client", add(t, s, append(flood[:1], claims(5001, 1, now)...)), "[1 0]")
	})
}

func TestOnAFullDiskNoPlayCountsAndACommandIsStoredLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, command := open(t, dir, 500_000), Setting{Body: bytes.Repeat([]byte("1"), 100_000), Version: 2}
	s.db.MaxSize = 1 // A write that must grow the file now fails, as on a full disk.
	_, err := s.Log().Append(claims(0, 4000, now))
	equal(t, "it fails, and shows it", fmt.Sprint(err != nil, s.Up()), "true false")
	equal(t, "the command is unsaved", errors.Is(s.Swap(Commands, 0, command), ErrUnsaved), true)
	s.db.MaxSize = 0
	equal(t, "plays that the retry counts", strings.Count(add(t, s, claims(0, 4000, now)), "0"), 4000)
	_, err = s.Poll(Presence{})
	must(t, errors.Join(err, s.Close()))
	_, err = s.Log().Append(claims(0, 1, now))
	equal(t, "the error after Close", fmt.Sprint(err), "database not open")
	stored, err := open(t, dir, 10).Setting(Commands)
	must(t, err)
	equal(t, "the command's length", len(stored.Body), len(command.Body))
}

var filledDocuments = map[string][]byte{"a/小": []byte(`{"n":18446744073709551615,"s":"<"}`), "b": []byte(`[]`)}

func filled(t *testing.T) (s *Folder, path string) {
	t.Helper()
	dir := t.TempDir()
	s = open(t, dir, 10_000)
	add(t, s, claims(0, 128, now))
	_, cursor := readAll(t, s, playback.Cursor{})
	add(t, s, claims(128, 172, now))
	must(t, s.Save(Write{Documents: filledDocuments}))
	must(t, s.Swap(Commands, 0, Setting{Body: []byte(`{"paused":true}`), Version: 2}))
	must(t, s.Log().Trim(cursor))
	return s, filepath.Join(dir, FileName)
}

// checkFilled checks a copy of what filled made.
func checkFilled(t *testing.T, s Store) {
	t.Helper()
	names, err := s.Changed(0)
	must(t, err)
	documents, err := s.Documents(names)
	must(t, err)
	commands, err := s.Setting(Commands)
	must(t, err)
	keys, err := s.Setting(Keys)
	must(t, err)
	equal(t, "documents", cmp.Diff(filledDocuments, documents), "")
	equal(t, "settings", string(commands.Body)+strings.TrimSpace(string(keys.Body)), `{"paused":true}keys`)
	plays, cursor := readAll(t, s, playback.Cursor{})
	equal(t, "plays and verdicts", fmt.Sprint(len(plays), " ", add(t, s, claims(299, 2, now))), "172 [1 0]")
	plays, _ = readAll(t, s, cursor)
	equal(t, "plays since", len(plays), 1)
}

// checkDamage says whether a file was refused. Damage to a free page is harmless, and any other must be refused.
func checkDamage(t *testing.T, path string, bad []byte, want string) (refused bool) {
	t.Helper()
	must(t, os.WriteFile(path, bad, 0o600))
	s, err := OpenFolder(filepath.Dir(path), 10)
	if err == nil {
		defer s.Close()
		if exported(t, s) != want {
			t.Fatal("it opened with other contents")
		}
		return false
	}
	after, _ := os.ReadFile(path)
	if !bytes.Equal(after, bad) || !strings.Contains(err.Error(), path) ||
		!strings.Contains(err.Error(), "left as it is") {
		t.Fatal(err)
	}
	return true
}

func closedAndRead(t *testing.T) (path string, whole []byte, export string) {
	s, path := filled(t)
	export = exported(t, s)
	must(t, s.Close())
	whole, err := os.ReadFile(path)
	must(t, err)
	return path, whole, export
}

func TestADamagedStoreIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	path, whole, want := closedAndRead(t)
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
			bad[at+rng.IntN(64)] ^= 1 << rng.IntN(8) // A page keeps its counts and offsets in these bytes.
		default:
			for i := range page {
				bad[at+i] = byte(rng.Uint32())
			}
		}
		if checkDamage(t, path, bad, want) {
			refused++
		}
	}
	if refused < 100 {
		t.Errorf("only %d were refused", refused)
	}
}

// bbolt would walk, or allocate, as many pages as such a header says.
func TestNoFlippedBitInAPagesHeaderHangsTheStart(t *testing.T) {
	t.Parallel()
	path, whole, want := closedAndRead(t)
	refused := map[uint16]int{} // The keys are page flags.
	for id, size := 2, os.Getpagesize(); id < len(whole)/size; id++ {
		if binary.NativeEndian.Uint64(whole[id*size:]) != uint64(id) {
			continue
		}
		for bit := 8 * 8; bit < 8*16; bit++ {
			bad := bytes.Clone(whole)
			bad[id*size+bit/8] ^= 1 << (bit % 8)
			if checkDamage(t, path, bad, want) {
				refused[binary.NativeEndian.Uint16(whole[id*size+8:])]++
			}
		}
	}
	if branch, leaf, freelist := refused[0x01], refused[0x02], refused[0x10]; min(branch, leaf, freelist) < 60 {
		t.Errorf("refused, by kind of page: %v", refused)
	}
}

// bbolt would read past the end of such a bucket, and might by chance find the right bytes there at first.
func TestABucketThatIsShorterThanItsEntriesIsRefused(t *testing.T) {
	t.Parallel()
	path, whole, want := closedAndRead(t)
	s := open(t, filepath.Dir(path), 10)
	var root int
	must(t, s.db.View(func(tx *bolt.Tx) error {
		root = int(tx.Cursor().Bucket().Root()) * os.Getpagesize()
		return nil
	}))
	must(t, s.Close())
	const countAt, firstValueLengthAt, elementBytes = 10, 28, 16
	buckets := int(binary.NativeEndian.Uint16(whole[root+countAt:]))
	equal(t, "whether the root has buckets", buckets > 3, true)
	for i := range buckets {
		bad := bytes.Clone(whole)
		length := bad[root+firstValueLengthAt+i*elementBytes:]
		binary.NativeEndian.PutUint32(length, binary.NativeEndian.Uint32(length)-1)
		equal(t, fmt.Sprint("whether bucket ", i, " is refused"), checkDamage(t, path, bad, want), true)
	}
}

func TestANewerStoreIsRefused(t *testing.T) {
	t.Parallel()
	s, path := filled(t)
	must(t, boltfile.Update(s.db, func(w *boltfile.Writer) error {
		w.PutNumber(formatKey, Format+1)
		return nil
	}))
	must(t, s.Close())
	if _, err := OpenFolder(filepath.Dir(path), 10); !errors.Is(err, ErrNewer) {
		t.Errorf("error = %v", err)
	}
}

func TestImportTakesOnlyAWholeExport(t *testing.T) {
	t.Parallel()
	s, path := filled(t)
	text, dir := exported(t, s), t.TempDir()
	load := func(dir, text string) error { return ImportFolder(dir, ReadExport(strings.NewReader(keysLine+text))) }
	lines := strings.SplitAfter(text, "\n")
	for bad, want := range map[string]string{
		text[:len(text)/2]:                     "cut short",
		strings.Join(lines[:len(lines)-2], ""): "cut short",
		strings.Join(lines[1:], ""):            "damaged at record 1",
		text + text:                            "more after its end",
		strings.Replace(text, `"startup_ms":200`, `"startup_ms":201`, 1): "checksum",
		strings.Replace(text, `"partition":0`, `"partition":64`, 1):      "damaged at record",
		strings.Replace(text, `"format":3`, `"format":4`, 1):             "newer feedfit",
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
	checkFilled(t, open(t, dir, 10_000))
}

func TestWhatAKilledImportLeftIsRemoved(t *testing.T) {
	t.Parallel()
	s, _ := filled(t)
	dir := t.TempDir()
	for _, finish := range []func(){
		func() { must(t, ImportFolder(dir, ReadExport(strings.NewReader(keysLine+exported(t, s))))) },
		func() { open(t, dir, 10_000) },
	} {
		for _, name := range []string{FileName + ".draft123", KeyFileName + ".draft45", FileName + ".backup"} {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte("part"), 0o600))
		}
		finish()
		left, err := os.ReadDir(dir)
		must(t, err)
		equal(t, "files", fmt.Sprint(left), "[- feedfit.db - feedfit.db.backup - ticket.key]")
	}
}
