package playback

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func builtInCatalogue(t *testing.T) *Catalogue {
	t.Helper()
	c, err := LoadCatalogue("")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func ids(set Set) string {
	var ids []string
	for _, t := range set.Treatments {
		ids = append(ids, t.ID)
	}
	return string(set.Phase) + ": " + strings.Join(ids, " ")
}

func TestDeviceName(t *testing.T) {
	for name, want := range map[string]string{
		"Pixel 8": "pixel 8", " pixel  8 ": "pixel 8", "PIXEL 8": "pixel 8", "Pixel\u00a08\n": "pixel 8",
		"小米 14": "小米 14", "Moto G – 5": "moto g – 5", "Cafe\u0301": "café", "iPhone15,2": "iphone15,2",
		"K": "unknown", " k": "unknown", "": "unknown", "  ": "unknown", "K2": "k2",
	} {
		if got := DeviceName(name); got != want {
			t.Errorf("DeviceName(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestClusterOf(t *testing.T) {
	for link, want := range map[[2]float64]Cluster{
		{1499, 40}: Poor, {1500, 40}: Fair, {4999, 40}: Fair, {5000, 300}: Good, {19_999, 0}: Good, {20_000, 0}: Great,
		{20_000, 301}: Good, {1500, 301}: Poor, {10, 900}: Poor,
	} {
		if got := ClusterOf(link[0], link[1]); got != want {
			t.Errorf("ClusterOf(%v) = %v, want %v", link, got, want)
		}
	}
}

func TestBuiltInTreatmentsAreDistinctAndPlayable(t *testing.T) {
	seen := map[string]bool{}
	for _, treatment := range builtInCatalogue(t).Treatments {
		seen[fmt.Sprint(treatment.Params)] = true
		p := map[string]float64{"max_bitrate_kbps": math.Inf(1)}
		for _, param := range treatment.Params {
			p[param.Name] = param.Number
		}
		if len(p) != 6 || p["start_bitrate_kbps"] > p["max_bitrate_kbps"] || p["start_buffer_ms"] > p["forward_buffer_ms"] ||
			p["bandwidth_fraction"] > 1 || p["concurrency"] < 1 {
			t.Errorf("%s: %s", treatment.ID, treatment.JSON)
		}
	}
	if len(seen) != 30 {
		t.Errorf("%d distinct treatments, want 30", len(seen))
	}
}

func TestCatalogueTypesItsColumns(t *testing.T) {
	clean, err := LoadCatalogue(file(t, "treatment,rule,fraction,cap\na,bola,0.7,\nb,3,1,1500\n"))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{`"a":{"fraction":0.7,"rule":"bola"}`, `"b":{"cap":1500,"fraction":1,"rule":"3"}`} {
		if got := clean.Treatments[i].JSON; got != want {
			t.Errorf("parameters = %s, want %s", got, want)
		}
	}
	saved, err := LoadCatalogue(file(t, "\uFEFFOur treatments;;;\r\n\r\nCap;FRACTION;Treatment;Rule\r\n;0,7;a;bola\r\n;;;\r\n1.500;1,0;b;3\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(clean.Treatments, saved.Treatments); diff != "" {
		t.Error(diff)
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	check := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), "f.csv"+want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
	for text, want := range map[string]string{
		"treatment,x\n": ": has 0 treatments",
		"treatment,start_buffer_ms\na,250\nb,500 ms\n": `:3: start_buffer_ms: "500 ms" is not a number`,
		"treatment,concurrency\na,NaN\nb,2\n":          `:2: concurrency: "NaN" is not a number`,
		"treatment,x\n,1\n":                            ":2: treatment: needs an id",
		"treatment,x\na,1\nA,2\n":                      `:3: treatment: "A" is already on line 2`,
		"treatment,,x\na,5,1\n":                        `:2: column 2 holds "5", but has no name`,
	} {
		_, err := LoadCatalogue(file(t, text))
		check(err, want)
	}
	for rows, want := range map[string]string{
		"a,good,hd,t01,,\n":                        ": has no results",
		",good,hd,t01,90,\n":                       ":2: device: needs a name",
		"a,fast,hd,t01,90,\n":                      `:2: network_cluster: "fast" is not`,
		"a,good,4k,t01,90,\n":                      `:2: content: "4k" is not`,
		"a,good,hd,t99,90,\n":                      `:2: treatment: "t99" is not in the catalogue`,
		"a,good,hd,t01,high,\n":                    `:2: qoe: "high" is not a number`,
		"a,good,hd,t01,1e300,\n":                   `:2: qoe: "1e300" is outside`,
		"a,good,hd,t01,90,-3\n":                    `:2: plays: "-3" is not a whole number`,
		"a,good,hd,t01,90,\n A ,GOOD,HD,T01,91,\n": `:3: "a", good, hd already has a result for "t01" on line 2`,
	} {
		_, err := LoadTrial(file(t, "device,network_cluster,content,treatment,qoe,plays\n"+rows), builtInCatalogue(t))
		check(err, want)
	}
}

// trialOf gives each device its QoE under t01, t02 and so on.
func trialOf(rows ...[]float64) *Trial {
	var trial Trial
	for i, row := range rows {
		c := Row{Cohort: device(i)}
		for treatment, qoe := range row {
			if !math.IsNaN(qoe) {
				c.Results = append(c.Results, Result{Treatment: treatment, QoE: qoe})
			}
		}
		trial.Cohorts = append(trial.Cohorts, c)
	}
	return &trial
}

func device(i int) Cohort { return Cohort{string(rune('a' + i)), Good, HD} }

func TestSetsFollowAZEEM(t *testing.T) {
	none := math.NaN()
	policy := NewPolicy(builtInCatalogue(t), trialOf(
		// t01 to t03 have the best averages, and resemble each other.
		[]float64{90, 89, 88, 60, 61, 62, 63, 10},
		[]float64{90, 89, 88, 60, 61, 62, 63, 11},
		[]float64{70, 69, 68, 95, 50, 51, 52, 12},
		[]float64{70, 69, 68, 50, 90, 51, 52, 13},
		[]float64{50, 72, 71, 40, 41, 70, 53, 54},
		[]float64{none, none, none, none, none, none, none, 99},
	))
	for i, want := range map[int]string{
		9: "bootstrap: t02 t04 t05",
		0: "ready: t02 t01 t03 t07 t06",
		2: "ready: t04 t01 t02 t03 t07",
		5: "ready: t08 t02 t03 t01 t04",
	} {
		if got := ids(policy.Set(device(i))); got != want {
			t.Errorf("device %d has %s, want %s", i, got, want)
		}
	}
}

func TestEachBootstrapPickAddsTheMost(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		rows, treatments := make([][]float64, 1+rng.IntN(8)), 1+rng.IntN(9)
		for i := range rows {
			for range treatments {
				rows[i] = append(rows[i], float64(rng.IntN(100)-50))
			}
		}
		worth := func(set []int) (sum float64) {
			for _, row := range rows {
				best := math.Inf(-1)
				for _, treatment := range set {
					best = max(best, row[treatment])
				}
				sum += best
			}
			return sum
		}
		trial := trialOf(rows...)
		set := trial.bootstrap(trial.ranking(treatments))
		if len(slices.Compact(slices.Sorted(slices.Values(set)))) != min(bootstrapSize, treatments) {
			t.Fatalf("set %v of %d treatments", set, treatments)
		}
		for n := range set {
			for other := range treatments {
				if worth(append(set[:n:n], other)) > worth(set[:n+1]) {
					t.Fatalf("%d adds more than pick %d of %v, for %v", other, n, set, rows)
				}
			}
		}
	}
}

func TestAssignmentIsEvenAndSaltedByCohort(t *testing.T) {
	row := []float64{1, 2, 3, 4, 5, 6}
	policy := NewPolicy(builtInCatalogue(t), trialOf(row, row))
	const clients = 20_000
	shares, same := map[string]float64{}, 0.0
	for client := range uint64(clients) {
		got := policy.Assign(client, device(0))
		shares[got.ID] += 1.0 / clients
		if got == policy.Assign(client, device(1)) {
			same += 1.0 / clients
		}
	}
	shares["the same in two cohorts"] = same
	for id, share := range shares {
		if len(shares) != 6 || math.Abs(share-0.2) > 0.015 {
			t.Errorf("%s has share %v among %v", id, share, shares)
		}
	}
}

func TestWithNoTrialEveryoneGetsTheDefault(t *testing.T) {
	policy := NewPolicy(builtInCatalogue(t), nil)
	for client := range uint64(100) {
		if got := policy.Assign(client, device(int(client))); got.ID != "t01" {
			t.Fatalf("client %d gets %s", client, got.ID)
		}
	}
}

func TestLedgerCountsOnceWithinItsBounds(t *testing.T) {
	ledger, now := NewLedger(3, 2), time.Unix(1_800_000_000, 0)
	count := func(serial uint64, cohort int, want error) {
		t.Helper()
		if err := ledger.Count(Play{Serial: serial, Expires: now.Add(time.Hour), Cohort: device(cohort)}, now); !errors.Is(err, want) {
			t.Errorf("play %d: %v, want %v", serial, err, want)
		}
	}
	count(1, 0, nil)
	count(1, 0, ErrRepeat)
	count(2, 1, nil)
	count(3, 2, ErrFull) // a third cell
	count(4, 0, nil)
	count(5, 0, ErrFull) // a fourth mark
	now = now.Add(2 * time.Hour)
	count(5, 0, nil)
	if diff := cmp.Diff(map[Cell]int64{{Cohort: device(0)}: 3, {Cohort: device(1)}: 1}, ledger.Counts()); diff != "" {
		t.Error(diff)
	}
}
