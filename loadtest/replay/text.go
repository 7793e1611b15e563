package replay

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteText prints the report as tables.
func (r *Report) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, strings.Join(r.Conditions(), "\n"))
	for _, file := range r.Files {
		fmt.Fprintf(table, "\n== %s: %d traces, %d rounds; intervals resample %s\n", file.Name, file.Traces, file.Rounds, file.Resampled)
		writeGroup(table, file.Group)
		fmt.Fprintf(table, "calibration error of p_on_time: %.3f\n", file.Calibration.Error)
		for _, band := range file.Bands {
			fmt.Fprintf(table, "\n-- %s, %s: %d rounds\n", file.Name, band.Name, band.Rounds)
			writeGroup(table, band)
		}
	}
	return table.Flush()
}

// Conditions says what was simulated, and how.
func (r *Report) Conditions() []string {
	o := r.Options
	lines := []string{fmt.Sprintf("Simulated viewers: %d of %d videos by a %d s deadline, a round every %v s, seed %d. Brackets are 95%% intervals.",
		listLength, candidatesPerRound, deadlineMs/1000, o.GapSeconds, o.Seed)}
	if r.GeneratedTraces {
		lines = append(lines, "The traces are generated, not measured. Give real ones with --traces.")
	}
	if r.GeneratedVideos {
		lines = append(lines, "The videos are generated, not logged. Give real ones with --videos.")
	}
	if o.PreloadSeconds > 0 {
		lines = append(lines, fmt.Sprintf("Only the first %v s of each clip must arrive.", o.PreloadSeconds))
	}
	if o.BandwidthError != 0 {
		lines = append(lines, fmt.Sprintf("Every bandwidth measurement is off by %+.3g%%.", 100*o.BandwidthError))
	}
	if len(o.Ladder) > 0 {
		lines = append(lines, fmt.Sprintf("Each video also comes at %v of its bitrate. It is assumed, not measured, that each halving loses %.3g%% of its play time.",
			o.rungs()[1:], 100*o.HalvingCost))
	}
	if o.PerfectScores {
		lines = append(lines, "Scores are perfect: each is the play time that the video really got.")
	}
	return lines
}

func writeGroup(w io.Writer, g Group) {
	hasLadder := slices.ContainsFunc(g.Results, func(r Result) bool { return r.Name == noLadder })
	line := func(cells ...string) {
		if !hasLadder {
			cells = cells[:len(cells)-1]
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	line("strategy", "revenue, s a round", "over netrec", "on time, %", "over no ladder")
	for _, r := range g.Results {
		line(r.Name, r.Revenue.Format(1, 2), r.OverNetRec.Format(1, 3), r.OnTime.Format(100, 1), r.OverNoLadder.Format(1, 3))
	}
}

// Format prints the estimate times scale, and "-" for nil.
func (e *Estimate) Format(scale float64, decimals int) string {
	if e == nil {
		return "-"
	}
	text := fmt.Sprintf("%.*f", decimals, scale*e.Value)
	if e.Interval != nil {
		text += fmt.Sprintf(" [%.*f, %.*f]", decimals, scale*e.Interval[0], decimals, scale*e.Interval[1])
	}
	return text
}
