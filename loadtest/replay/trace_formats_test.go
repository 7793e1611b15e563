package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func loadAs(t *testing.T, format TraceFormat, units, text string) (Trace, error) {
	t.Helper()
	source := TraceSource{Path: filepath.Join(folder(t, "f", text), "f"), Format: format}
	if units != "" {
		var err error
		source.Units, err = ParseUnits(units)
		if err != nil {
			return nil, err
		}
	}
	files, err := source.load()
	if err != nil {
		return nil, err
	}
	return files[0].Traces[0], nil
}

func TestEachFormatIsReadAsItsAuthorsMeanIt(t *testing.T) {
	check := func(format TraceFormat, units, text string, want ...step) {
		t.Helper()
		got, err := loadAs(t, format, units, text)
		diff := cmp.Diff(Trace(want), got, cmp.AllowUnexported(step{}), cmpopts.EquateApprox(1e-9, 0))
		if err != nil || diff != "" {
			t.Errorf("%q: %v %s", text, err, diff)
		}
	}
	check(Mahimahi, "", "1\n", step{1000, 12_000})
	check(Mahimahi, "", "2\r\n2\r\n4\r\n\r\n", step{1000, 9000})
	check(Mahimahi, "", "0\n100\n100\n101\n1001\n1050",
		step{100, 360}, step{200, 120}, step{1000, 0}, step{1050, 480})

	want := []step{{1500, 250}, {2500, 0}, {4000, 1125}}
	for _, text := range []string{
		"0.0\t9\n1.5\t0.25\n2.5\t0\n4.0\t1.125\n",
		"\uFEFF  10   9\r\n  11.5 0.25\r\n\r\n12.5 0\r\n14   1.125",
		"Bus ride\nTIME_S,MBPS\n0,9\n1.5,0.25\n# a tunnel\n2.5,0\n4,1.125\n",
		"0;9\n1,5;0,25\n2,5;0\n4;1,125\n;\n",
		"0,0 9,0\n1,5 0,25\n1,5 7\n2,5 0\n4 1,125\n",
		`"0","9"` + "\n" + `"1.5","0.25"` + "\n2.5, 0\n4, 1.125",
	} {
		check(Columns, "", text, want...)
	}
	for _, text := range []string{
		"mbps,time\n9,0\n0.25,1.5\n0,2.5\n1.125,4\n",
		"# Throughput (Mbit/s)  Time (s)\n9 0\n0.25 1.5\n0 2.5\n1.125 4\n",
		"Time in ms\tRate in kbps\n0\t9\n1500\t250\n2500\t0\n4000\t1125\n",
		",timestamp_ms,speed_kmh,DL_bitrate_kbps,UL_bitrate_kbps,cell\n0,0,5,9,1,a\n1,1500,5,250,1,a\n" +
			"2,2500,5,0,1,b\n3,4000,5,1125,1,b\n",
		"duration_ms;bandwidth_kbps;latency_ms\n1500;250;40\n1000;0;40\n1500;1125;40\n",
		"t_s,dur_s,mbps\n0,1.5,0.25\n1.5,1,0\n2.5,1.5,1.125\n",
		"s kB/s\n0 9\n1.5 31.25\n2.5 0\n4 140.625\n",
		"Bandwidth trace\n0 9\n1.5 0.25\n2.5 0\n4 1.125\n",
		"a b\n0 9\n1.5 0.25\n2.5 0\na b\n4 1.125\n",
	} {
		check(Columns, "", text, want...)
	}
	for _, text := range []string{
		"1.5,Mbits/sec\n0,bits/sec\n867,Kbits/sec\n", "1,5;Mbits/sec\r\n0;bits/sec\r\n867;Kbits/sec",
		"rate unit\n1.5 Mbits/sec\n0 bits/sec\n867 Kbits/sec\n",
	} {
		check(Columns, "", text, step{1000, 1500}, step{2000, 0}, step{3000, 867})
	}
	check(Columns, "", "0 1.125\n5 2.500\n", step{5000, 2500})
	check(Columns, "ms,kbps", "ms kbps\n0 9\n1500 250\n2500 0\n4000 1125\n", want...)
	check(Columns, "S, Bytes/s", "0 9\n1.5 31250\n2.5 0\n4 140625\n", want...)

	check(Sabre, "", `[{"duration_ms": 1500, "bandwidth_kbps": 250, "latency_ms": 100},
		{"bandwidth_kbps": 0, "duration_ms": 1e3}, {"duration_ms": 0, "bandwidth_kbps": 7},
		{"duration_ms": 1500.0, "bandwidth_kbps": 1125}]`, want...)
}

func TestAMahimahiTraceDeliversEachPacketOnTime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 50 {
		var text strings.Builder
		times := []int{rng.IntN(300)}
		for times[len(times)-1] < 5000 {
			times = append(times, times[len(times)-1]+int(math.Pow(rng.Float64(), 20)*900))
		}
		for _, ms := range times {
			fmt.Fprintln(&text, ms)
		}
		trace, err := loadAs(t, Mahimahi, "", text.String())
		if err != nil || trace.lengthMs() != float64(times[len(times)-1]) {
			t.Fatalf("%v, and a length of %v", err, trace.lengthMs())
		}
		for i, ms := range times {
			_, early := link{trace: trace}.Transfer(0, float64(ms-101), math.Inf(1))
			_, late := link{trace: trace}.Transfer(0, min(float64(ms+100), trace.lengthMs()), math.Inf(1))
			if bytes := 1500 * float64(i+1); early >= bytes || late < bytes-1e-3 {
				t.Fatalf("packet %d, at %d ms, is not between %v and %v bytes", i, ms, early, late)
			}
		}
	}
}

func TestABadTraceIsRefusedWithItsCause(t *testing.T) {
	check := func(format TraceFormat, units, text, want string) {
		t.Helper()
		if _, err := loadAs(t, format, units, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
	const sabre = `[{"duration_ms": 1500, "bandwidth_kbps": 250}]`
	for _, text := range []string{"1\n2\n", "0 1.5\n1 2.5\n", sabre} {
		check(CSV, "", text, "--trace-format takes csv, mahimahi, columns or sabre")
	}
	check("pensieve", "", "", "--trace-format must be csv,")

	check(Mahimahi, "", "0 1.5\n", "f:1: must be one whole number")
	check(Mahimahi, "", "5\n\n4\n", "f:3: 4 is before")
	check(Mahimahi, "", "0\n0\n", "has no time above 0")
	check(Mahimahi, "", "1700000000000\n", "f:1:")
	check(Mahimahi, "", "170000000\n", "f:1: times must count from")

	check(Columns, "", "1\n2\n", "f:1: must have a time and a rate")
	check(Columns, "", "0 1 7\n1 2 7\n", "f:1: must have a time and a rate")
	check(Columns, "", "0 1\n1 2 7\n", "f:2: must have 2 cells")
	check(Columns, "", "time,a_mbps,b_mbps\n0,1,1\n1,2,2\n", `"a_mbps" and "b_mbps" could each be the rate`)
	check(Columns, "", "mbps,rssi\n1,1\n2,2\n", "no column of its header is a time")
	check(Columns, "", "time,bytes\n0,100\n1,200\n", "--trace-units")
	check(Columns, "", "n/a,Mbits/sec\n2,Mbits/sec\n", "f:1: must start with a rate")
	check(Columns, "", "1,Mbits/sec\n2,MBytes\n", `f:2: "MBytes" is not a unit of rate`)
	check(Columns, "s,mbps", "time,kbps\n0,1\n1,2\n", `"kbps" is not in the unit of --trace-units`)
	check(Columns, "", sabre, "has no line of numbers")
	check(Columns, "", "0 1\n2 1\nTotal 2\n", `f:3: time: "Total" is not a number`)
	for _, cell := range []string{"NaN", "#DIV/0!", "０"} {
		check(Columns, "", "time rate\n"+cell+" 1\n1 1\n3 1\n", "f:2: time:")
	}
	check(Columns, "", "0 1\n2 NaN\n", `f:2: rate: "NaN" is not a number`)
	check(Columns, "", "0 1\n2 -1\n", "f:2: rate: must be from 0")
	check(Columns, "", "0 1\n2 1\n1 1\n", "f:3: time: 1 does not follow")
	check(Columns, "", "0 1\n", "lasts less than a second")
	for _, text := range []string{"0 1\n1000 2\n", "0 1500\n1 2500\n", "Rates are in kbps\n0,3\n1,4", "s MBps\n0 1\n1 1"} {
		check(Columns, "", text, "--trace-units")
	}
	check(Columns, "kbps", "", "must be s or ms")
	check(Columns, "s,MBps", "", "must be s or ms")

	check(Sabre, "", "[\n{},\n{]", "f:3: not JSON")
	check(Sabre, "", `{"segment_duration_ms": 3000}`, "f:1: must be a list of periods")
	check(Sabre, "", "[\n"+`{"duration_ms": "5"}]`, "f:2: must be a list of periods")
	check(Sabre, "", `[{"duration_ms": 1500, "bandwidth": 250}]`, "period 1: must have")
	check(Sabre, "", `[]`, "lasts less than a second")
}

func TestAFolderIsOneGroupOfItsDownlinks(t *testing.T) {
	dir := folder(t, "a.down", "1", "a.up", "4", "b-up.pps", "4", "startup", "2", "README", "text", ".DS_Store", "\x00")
	files, err := TraceSource{Path: dir, Format: Mahimahi}.load()
	want := []TraceFile{{filepath.Base(dir), []Trace{{{1000, 12_000}}, {{1000, 6000}}}}}
	if diff := cmp.Diff(want, files, cmp.AllowUnexported(step{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAFolderWithNoTraceIsReadByItsSubfolders(t *testing.T) {
	dir := folder(t, "map.jpg", "\xff")
	for _, name := range []string{"Bus", "Ferry", ".git"} {
		if err := os.Rename(folder(t, "trip.csv", "2,Mbits/sec\n"), filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	if files, err := (TraceSource{Path: dir, Format: Columns}).load(); err != nil || len(files[0].Traces) != 2 {
		t.Error(files, err)
	}
}
