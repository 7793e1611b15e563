package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"feedfit/config"
	"feedfit/loadtest/chart"
	"feedfit/loadtest/replay"
	"feedfit/rerank"
)

var drawers = map[string]func(io.Writer, *replay.Report) error{".html": chart.WriteHTML, ".png": chart.WriteGainPNG}

func newReplay() *cobra.Command {
	var (
		units, videosDir, reportPath, downloadsPath, eventsPath string
		traces                                                  replay.TraceSource
		asJSON                                                  bool
		options                                                 = replay.DefaultOptions(rerank.Stream)
	)
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Compare feedfit with other ways of choosing lists, on bandwidth traces",
		Long: "Compare feedfit with other ways of choosing lists, on bandwidth traces,\n" +
			"through the code that serves requests.\n" +
			"Whatever is not given is generated. docs/benchmarks.md has the protocol, and docs/files.md the columns.",
		Example: "  feedfit replay\n  feedfit replay --traces data/traces --videos data/videos --report replay.html\n" +
			"  feedfit replay --player mp4 --patience 10s,0\n  feedfit replay --mode batch --deadline 5\n" +
			"  feedfit replay --traces mahimahi/traces --trace-format mahimahi\n" +
			"  feedfit replay --downloads player-log.csv\n  feedfit replay --events events.jsonl --patience 10s,0.1",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("downloads") {
				return scoreDownloads(cmd, downloadsPath, asJSON)
			}
			if cmd.Flags().Changed("events") {
				return replanEvents(cmd, eventsPath, options, asJSON)
			}
			if err := settleReplay(cmd.Flags(), &options); err != nil {
				return err
			}
			if err := settleTraces(cmd.Flags(), &traces, units); err != nil {
				return err
			}
			draw := drawers[strings.ToLower(filepath.Ext(reportPath))]
			if reportPath != "" && draw == nil {
				return fmt.Errorf("--report must end in .html or .png, not %q", reportPath)
			}
			data, err := replay.LoadFrom(traces, videosDir)
			if err != nil {
				return err
			}
			bar := newProgressBar(cmd.ErrOrStderr(), "replaying", len(data.Files)*options.Steps())
			report, err := replay.Run(cmd.Context(), data, options, func(steps int) { _ = bar.Add(steps) })
			if err != nil {
				return err
			}
			if err := printReport(cmd.OutOrStdout(), report, asJSON); err != nil || draw == nil {
				return err
			}
			var file bytes.Buffer
			if err := draw(&file, report); err != nil {
				return err
			}
			return os.WriteFile(reportPath, file.Bytes(), 0o666)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&traces.Path, "traces", "", "file of traces, or the `path` of a folder of them")
	flags.StringVar((*string)(&traces.Format), "trace-format", string(replay.CSV),
		"`format` of the traces: "+replay.FormatNames)
	flags.StringVar(&units, "trace-units", "s,mbps", "`units` of the columns format: "+replay.UnitNames)
	flags.StringVar(&videosDir, "videos", "", "`folder` with videos.csv and views.csv")
	flags.StringVar(&downloadsPath, "downloads", "",
		"score the forecast on this CSV `file` of a player's downloads, in place of a replay")
	flags.StringVar(&eventsPath, "events", "", "plan the requests of this event log `file` again, in place of a replay")
	flags.StringVar((*string)(&options.Mode), "mode", string(options.Mode),
		"stream or batch; batch is the default if one of its flags is given")
	flags.IntVar(&options.Count, "count", options.Count, "videos in a list")
	flags.IntVar(&options.Candidates, "candidates", options.Candidates, "videos on offer for each list")
	flags.Float64Var(&options.DeadlineS, "deadline", options.DeadlineS, "batch: `seconds` by which a plan is fetched")
	flags.StringVar(&options.Player, "player", options.Player, "stream: the `player`, one of "+replay.PlayerNames())
	flags.BoolVar(&options.Regions, "regions", false, "stream: make each trace file a region, taught by earlier viewers")
	flags.IntVar(&options.Sessions, "sessions", options.Sessions, "stream: sessions for each trace file")
	flags.Var((*patienceFlag)(&options.Patience), "patience", "stream: "+config.PatienceUsage)
	flags.Var((*patienceFlag)(&options.AssumedPatience), "assumed-patience",
		"stream: the service's --viewer-patience, to try a wrong one")
	flags.Lookup("assumed-patience").DefValue = "that of --patience"
	flags.IntVar(&options.Rounds, "rounds", options.Rounds, "batch: rounds for each trace file")
	flags.Uint64Var(&options.Seed, "seed", options.Seed, "seed of the random draws")
	flags.Float64Var(&options.GapSeconds, "gap", options.GapSeconds,
		"batch: `seconds` from the start of one round to the next")
	flags.Float64Var(&options.PreloadSeconds, "preload", 0,
		"batch: `seconds` of each clip that must arrive (default: all of it)")
	flags.Float64Var(&options.BandwidthError, "bandwidth-error", 0,
		"`share` by which every measurement is off, from -0.1 to 0.1")
	flags.BoolVar(&options.PerfectScores, "perfect-scores", false, "score each video by the play time that it really got")
	flags.Float64SliceVar(&options.Ladder, "ladder", nil,
		"give each video lighter renditions, at these `shares` of its bitrate, such as 0.5,0.25,\n"+
			"which a player with a ladder has by default")
	flags.Float64Var(&options.HalvingCost, "halving-cost", options.HalvingCost,
		"`share` of play time that each halving of the bitrate is assumed to lose")
	flags.StringVar(&reportPath, "report", "",
		"also write charts and tables to a .html `file`, or the gain chart to a .png")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// settleTraces reads the units, and refuses a flag that would be ignored.
func settleTraces(flags *pflag.FlagSet, traces *replay.TraceSource, units string) (err error) {
	traces.Format = replay.TraceFormat(strings.ToLower(string(traces.Format)))
	switch {
	case flags.Changed("trace-format") && traces.Path == "":
		return errors.New("--trace-format needs --traces")
	case !flags.Changed("trace-units"):
		return nil
	case traces.Format != replay.Columns:
		return errors.New("--trace-units needs --trace-format columns")
	}
	traces.Units, err = replay.ParseUnits(units)
	if err != nil {
		return fmt.Errorf("--trace-units %w", err)
	}
	return nil
}

// modeFlags are the flags that only one mode reads.
var modeFlags = map[rerank.Mode][]string{
	rerank.Stream: {"player", "regions", "sessions", "patience", "assumed-patience"},
	rerank.Batch:  {"rounds", "gap", "preload", "deadline"},
}

// settleReplay fills in the defaults that depend on other flags, and checks the options.
func settleReplay(flags *pflag.FlagSet, o *replay.Options) error {
	if !flags.Changed("mode") && slices.ContainsFunc(modeFlags[rerank.Batch], flags.Changed) {
		o.Mode = rerank.Batch
	}
	if !flags.Changed("assumed-patience") {
		o.AssumedPatience = o.Patience
	}
	if !flags.Changed("gap") {
		o.GapSeconds = max(o.GapSeconds, o.DeadlineS)
	}
	if err := o.Check(); err != nil {
		return err
	}
	for mode, names := range modeFlags {
		if i := slices.IndexFunc(names, flags.Changed); i >= 0 && mode != o.Mode {
			return fmt.Errorf("--%s belongs to %s mode, and this replay is in %s mode", names[i], mode, o.Mode)
		}
	}
	return nil
}

// patienceFlag is a pflag.Value.
type patienceFlag rerank.Patience

func (p *patienceFlag) String() string { return config.FormatPatience(rerank.Patience(*p)) }

func (*patienceFlag) Type() string { return "mean,share" }

func (p *patienceFlag) Set(text string) error {
	parsed, err := config.ParsePatience(text)
	if err != nil {
		return fmt.Errorf("must be %w", err)
	}
	*p = patienceFlag(parsed)
	return nil
}
