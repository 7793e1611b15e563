package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/valkey-io/valkey-go"

	"feedfit/config"
	"feedfit/handlers/ticket"
	"feedfit/loadtest/valkeytest"
	"feedfit/playback"
	"feedfit/playback/experiment"
	"feedfit/playback/live"
	"feedfit/playback/store"
	"feedfit/playback/tuning"
	"feedfit/rerank"
)

// Each folder of testdata is what one format's service left in a data folder when it was killed, with its
// export and its last answers. The folder valkey in it is the same for Valkey, whose keys are written as
// the commands that make them. Never write one again: add another.
func eachFixture(t *testing.T, test func(t *testing.T, fixture string)) {
	for format := 1; format <= store.Format; format++ {
		name := fmt.Sprint("format", format)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Join("testdata", name))
		})
	}
}

func TestEveryStoredFolderOpensWhole(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(t *testing.T, fixture string) {
		folder := config.Data{Dir: t.TempDir()}
		must(t, os.CopyFS(folder.Dir, os.DirFS(fixture)))
		checkFixture(t, fixture, moved(t, folder, config.Data{Dir: t.TempDir()}))
		checkFixture(t, fixture, folder)
		checkFixture(t, fixture, imported(t, fixture, config.Data{Dir: t.TempDir()}))
	})
}

func TestEveryStoredValkeyOpensWhole(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(t *testing.T, fixture string) {
		fixture = filepath.Join(fixture, "valkey")
		server := valkeytest.Start(t)
		loadKeys(t, server, fixture)
		before := server.Do("HGETALL", metaKey)
		checkFixture(t, fixture, moved(t, onValkey(server), config.Data{Dir: t.TempDir()}))
		equal(t, "the export changed something", server.Do("HGETALL", metaKey) != before, false)
		checkFixture(t, fixture, onValkey(server))
		equal(t, "keys of format 1 that are left", server.Do("EXISTS", "feedfit:{state}:plays", "feedfit:{state}:marks"), "0")
		checkFixture(t, fixture, imported(t, fixture, config.Data{Dir: t.TempDir()}))
	})
}

func TestEveryExportGoesThroughAClusterWhole(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(t *testing.T, fixture string) {
		cluster := imported(t, fixture, onValkey(valkeytest.StartCluster(t)))
		checkFixture(t, fixture, moved(t, cluster, config.Data{Dir: t.TempDir()}))
		checkFixture(t, fixture, cluster)
	})
}

func TestAnUpgradeOfValkeyThatWasCutShortIsFinished(t *testing.T) {
	t.Parallel()
	for format, step := range map[string]string{"format1": "upgrade", "format2": "split"} {
		fixture, server := filepath.Join("testdata", format, "valkey"), valkeytest.Start(t)
		loadKeys(t, server, fixture)
		checkFixture(t, fixture, onValkey(server))
		// This is how it stands if the replica dies just before its last step.
		server.Do("DEL", metaKey, "feedfit:{state}:documents", "feedfit:{state}:revisions")
		if step == "split" { // It copies no log.
			server.Do("FLUSHALL")
		}
		loadKeys(t, server, fixture)
		server.Do("HSET", metaKey, "format", fmt.Sprint(store.Format), "preparing", step)
		checkFixture(t, fixture, onValkey(server))
	}
}

// The export is of a service with both experiments running, a stop, and a learnt patience. Its log is empty.
func TestTheExperimentsOfFormat2CarryOver(t *testing.T) {
	t.Parallel()
	var want struct {
		Now    time.Time
		Status live.Status
	}
	text, err := os.ReadFile("testdata/format2/experiments/want.json")
	must(t, errors.Join(err, json.Unmarshal(text, &want)))
	text, err = os.ReadFile("testdata/format2/experiments/export.jsonl.gz")
	must(t, err)
	export, err := gzip.NewReader(bytes.NewReader(text))
	must(t, err)
	folder := config.Data{Dir: t.TempDir()}
	must(t, importInto(folder, export))
	kept, err := store.OpenFolder(folder.Dir, 1000)
	must(t, err)
	defer kept.Close()
	stored, err := kept.Setting(store.Files)
	must(t, err)
	files, err := playback.ParseFiles(stored.Body)
	must(t, err)
	settings := live.DefaultSettings()
	settings.Tuning.Holdout, settings.Rollout.Control = 0.3, playback.SplitOf(0.5)
	host, err := live.Start(live.Options{
		Settings: settings, Files: files, MaxPlays: 1000, Store: kept, Keys: new(ticket.Keeper),
		Log: slog.New(slog.DiscardHandler), Now: func() time.Time { return want.Now },
	})
	must(t, err)
	defer host.Close()
	got, err := host.Status(t.Context())
	must(t, err)
	figures := func(s live.Status) string {
		text := fmt.Sprintf("%.3f %v %v", *s.Gain, s.Stopped, s.Patience.GiveUps)
		for _, r := range []experiment.Ratios{s.Ranking.Ratios, s.Playback.Ratios} {
			text += fmt.Sprintf(" %d %d %.6f", r.Clients, r.ControlClients,
				[]float64{r.WatchTime.Ratio, r.Waiting.Ratio, r.Data.Ratio})
		}
		return text
	}
	equal(t, "figures", figures(got), figures(want.Status))
	if ms, was := got.Patience.Assumed.MeanMs, want.Status.Patience.Measured; ms < was.LowMs || ms > was.HighMs {
		t.Errorf("plans assume %+v, after %+v", got.Patience.Assumed, was)
	}
}

const metaKey = "feedfit:{state}:meta"

func onValkey(server *valkeytest.Server) config.Data {
	return config.Data{Valkey: new(valkey.MustParseURL(server.URL()))}
}

func loadKeys(t *testing.T, server *valkeytest.Server, fixture string) {
	commands, err := os.ReadFile(filepath.Join(fixture, "keys.resp"))
	must(t, err)
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr())
	must(t, err)
	defer conn.Close()
	_, err = conn.Write(append(commands, "PING\r\n"...))
	must(t, err)
	for answers := bufio.NewScanner(conn); answers.Scan() && answers.Text() != "+PONG"; {
		if strings.HasPrefix(answers.Text(), "-") {
			t.Fatal(answers.Text())
		}
	}
}

func imported(t *testing.T, fixture string, to config.Data) config.Data {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(fixture, "export.jsonl"))
	must(t, err)
	must(t, importInto(to, bytes.NewReader(text)))
	return to
}

func moved(t *testing.T, from, to config.Data) config.Data {
	t.Helper()
	var text bytes.Buffer
	must(t, export(t.Context(), from, &text))
	must(t, importInto(to, &text))
	return to
}

// follower never leads, so that what is read is what was stored.
type follower struct{ store.Store }

func (f follower) Poll(p store.Presence) (store.Head, error) {
	head, err := f.Store.Poll(p)
	head.Leads = false
	return head, err
}

func checkFixture(t *testing.T, fixture string, data config.Data) {
	t.Helper()
	var want struct {
		Now     time.Time
		Ticket  string `json:"counted_ticket"`
		Status  json.RawMessage
		Cohorts []tuning.CohortStatus
	}
	text, err := os.ReadFile(filepath.Join(fixture, "want.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &want))
	files, err := loadFiles(config.Method{Treatments: filepath.Join("testdata", "format1", "treatments.csv")})
	must(t, err)

	var kept store.Store
	log := slog.New(slog.NewTextHandler(io.Discard, nil))
	if data.Valkey != nil {
		kept, err = store.OpenValkey(*data.Valkey, 1000, log)
	} else {
		kept, err = store.OpenFolder(data.Dir, 1000)
	}
	must(t, err)
	defer kept.Close()
	settings, keys := live.DefaultSettings(), new(ticket.Keeper)
	settings.Tuning.MinPlays, settings.Tuning.TrialShare = 8, 0.5
	settings.Patience.Assumed = playback.Patience(rerank.DefaultPatience())
	learner, err := live.Start(live.Options{
		Settings: settings, Files: files, MaxPlays: 1000, Store: follower{kept}, Keys: keys, Log: log,
		Now: func() time.Time { return want.Now },
	})
	must(t, err)
	defer learner.Close()

	page, err := learner.Cohorts(t.Context(), tuning.Query{Limit: 100})
	must(t, err)
	status, err := learner.Status(t.Context())
	must(t, err)
	var wantStatus live.Status // It has the present values of the fields that the fixture's release lacked.
	text, err = json.Marshal(status)
	must(t, errors.Join(err, json.Unmarshal(text, &wantStatus), json.Unmarshal(want.Status, &wantStatus)))
	wantStatus.Catalogue = status.Catalogue
	// Format 1's plays have no times, so a cohort that it had not yet saved begins when the log is replayed.
	// Partitions are replayed one after another, so the limit on a bucket falls a little differently.
	near := cmp.Options{cmpopts.EquateApprox(1e-3, 0), cmpopts.EquateApproxTime(5 * time.Second), cmpopts.EquateEmpty()}
	if diff := cmp.Diff(want.Cohorts, page.Cohorts, near) + cmp.Diff(wantStatus, status, near); diff != "" {
		t.Error(fixture, diff)
	}
	export, err := os.Open(filepath.Join(fixture, "export.jsonl"))
	must(t, err)
	defer export.Close()
	equal(t, "the ticket keys", keys.Keyring().Text(), store.ReadExport(export).Keys)

	verdicts, err := learner.Add([]playback.Claim{claimOf(t, want.Ticket, keys.Keyring(), want.Now)})
	if err != nil || verdicts[0] != playback.Repeated {
		t.Errorf("%s: a retry got %v, %v", fixture, verdicts, err)
	}
}

// claimOf also reads the tickets that were issued with format 1, which are in clear.
func claimOf(t *testing.T, text string, keys ticket.Keyring, now time.Time) playback.Claim {
	if opened, err := keys.Open(text, now); err == nil {
		client := playback.Client(binary.BigEndian.Uint32(opened.Client[12:]))
		return playback.Claim{Play: playback.Play{Client: client}, Serial: opened.Serial, Expires: opened.Expires()}
	}
	b, err := base64.RawURLEncoding.DecodeString(text)
	must(t, err)
	return playback.Claim{
		Play:   playback.Play{Client: playback.Client(binary.BigEndian.Uint32(b[13:]))},
		Serial: binary.LittleEndian.Uint64(b[17:]), Expires: time.Unix(int64(binary.LittleEndian.Uint32(b[33:])), 0),
	}
}
