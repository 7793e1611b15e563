package replay

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"feedfit/rerank"
)

// WriteText prints the report as tables.
func (r *Report) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, strings.Join(r.Conditions(), "\n"))
	writeGroup, steps := writeBatch, "rounds"
	if r.Options.Mode == rerank.Stream {
		writeGroup, steps = writeStream, "sessions"
	}
	for _, file := range r.Files {
		fmt.Fprintf(table, "\n== %s: %d traces, %d %s; intervals resample %s\n", file.Name, file.Traces, file.Steps(), steps,
			file.Resampled)
		writeGroup(table, file.Group)
		for _, result := range file.Results {
			if result.StreamFigures != nil && result.Setting != "" {
				fmt.Fprintf(table, "%s did best with %s\n", result.Name, result.Setting)
			}
		}
		fmt.Fprintf(table, "calibration error of p_on_time: %.3f\n", file.Calibration.Error)
		if c := &file.Calibration; c.Wait != nil {
			fmt.Fprintf(table, "wait_ms: %v; on first lists, %v\n", c.Wait, c.FirstList)
			for _, v := range c.ByViewer {
				fmt.Fprintf(table, "  %s viewers: on first lists, %v; later, %v\n", v.Viewers, v.FirstList, v.LaterLists)
			}
		}
		for _, band := range file.Bands {
			fmt.Fprintf(table, "\n-- %s, %s: %d %s\n", file.Name, band.Name, band.Steps(), steps)
			writeGroup(table, band)
		}
	}
	return table.Flush()
}

func (w *Wait) String() string {
	if w == nil {
		return "none"
	}
	return fmt.Sprintf("%.0f predicted and %.0f simulated", w.PredictedMs, w.SimulatedMs)
}

// Conditions says what was simulated, and how.
func (r *Report) Conditions() []string {
	o := r.Options
	lines := []string{
		fmt.Sprintf(
			"Simulated viewers: %d of %d videos by a %v s deadline, a round every %v s, seed %d. Brackets are 95%% intervals.",
			o.Count, o.Candidates, o.DeadlineS, o.GapSeconds, o.Seed),
	}
	if o.Mode == rerank.Stream {
		lines = []string{
			fmt.Sprintf(
				"Simulated viewers of a swipe feed: up to %d lists of %d from %d videos, seed %d. Brackets are 95%% intervals.",
				listsPerSession, o.Count, o.Candidates, o.Seed),
			fmt.Sprintf("The player is %s, with %v s segments. A third of the viewers were measured a minute ago, "+
				"a third 8 hours ago, and a third are new.", o.Player, o.player().segmentMs/1000),
			"It is assumed, not measured, that " + describePatience(o.Patience),
			"It is also assumed that one viewer in 40 tires after each video, or three if they would watch under 3 s of it.",
			"Watch time is for each session, waiting for each video, and data for each second watched.",
		}
		if o.AssumedPatience != o.Patience {
			lines = append(lines, "The service is wrongly told that "+describePatience(o.AssumedPatience))
		}
	}
	if o.Regions {
		lines = append(lines, fmt.Sprintf("Each file is a region, which %d earlier viewers have taught.", regionViewers))
	}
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
	if len(o.ladder()) > 0 {
		lines = append(
			lines,
			fmt.Sprintf(
				"Each video also comes at %v of its bitrate. "+
					"It is assumed, not measured, that each halving loses %.3g%% of its play time.",
				o.ladder(), 100*o.HalvingCost),
		)
	}
	if o.PerfectScores {
		lines = append(lines, "Scores are perfect: each is the play time that the video really got.")
	}
	return lines
}

func describePatience(p rerank.Patience) string {
	return fmt.Sprintf("viewers swipe after waiting %v s and a mean of %v s more, and that %.3g%% then leave.",
		graceMs/1000.0, p.MeanMs/1000, 100*p.LeaveShare)
}

func writeBatch(w io.Writer, g Group) {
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

func writeStream(w io.Writer, g Group) {
	fmt.Fprintln(w, "over the tuned app\twatch time\twaiting\tdata\ts watched\tms waited\tkB a second")
	for _, r := range g.Results {
		fmt.Fprintln(w, strings.Join([]string{
			r.Name, r.WatchTime.Format(1, 3), r.Waiting.Format(1, 2), r.Data.Format(1, 2),
			r.WatchS.withoutInterval().Format(1, 1), r.WaitMs.withoutInterval().Format(1, 0),
			r.BytesPerSecond.withoutInterval().Format(1e-3, 0),
		}, "\t"))
	}
}

// withoutInterval drops the interval.
func (e *Estimate) withoutInterval() *Estimate {
	if e == nil {
		return nil
	}
	return &Estimate{Value: e.Value}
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
