package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"feedfit/loadtest/chart"
	"feedfit/loadtest/replay"
)

var drawers = map[string]func(io.Writer, *replay.Report) error{".html": chart.WriteHTML, ".png": chart.WriteGainPNG}

func newReplay() *cobra.Command {
	var (
		tracesPath, videosDir, reportPath string
		asJSON                            bool
		options                           = replay.DefaultOptions()
	)
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Compare the strategies on bandwidth traces",
		Long: "Compare the strategies on bandwidth traces, through the code that serves requests.\n" +
			"Whatever is not given is generated. docs/replay.md has the protocol and the files' columns.",
		Example: "  feedfit replay\n  feedfit replay --traces data/traces --videos data/videos --report replay.html",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := options.Check(); err != nil {
				return err
			}
			draw := drawers[strings.ToLower(filepath.Ext(reportPath))]
			if reportPath != "" && draw == nil {
				return fmt.Errorf("--report must end in .html or .png, not %q", reportPath)
			}
			data, err := replay.Load(tracesPath, videosDir)
			if err != nil {
				return err
			}
			bar := newProgressBar(cmd.ErrOrStderr(), "replaying", len(data.Files)*options.Rounds)
			report, err := replay.Run(cmd.Context(), data, options, func(rounds int) { _ = bar.Add(rounds) })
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
	flags.StringVar(&tracesPath, "traces", "", "CSV file of traces, or the `path` of a folder of them")
	flags.StringVar(&videosDir, "videos", "", "`folder` with videos.csv and views.csv")
	flags.IntVar(&options.Rounds, "rounds", options.Rounds, "rounds for each trace file")
	flags.Uint64Var(&options.Seed, "seed", options.Seed, "seed of the random draws")
	flags.Float64Var(&options.GapSeconds, "gap", options.GapSeconds, "`seconds` from the start of one round to the next")
	flags.Float64Var(&options.PreloadSeconds, "preload", 0, "`seconds` of each clip that must arrive (default: all of it)")
	flags.Float64Var(&options.BandwidthError, "bandwidth-error", 0, "`share` by which every measurement is off, from -0.1 to 0.1")
	flags.BoolVar(&options.PerfectScores, "perfect-scores", false, "score each video by the play time that it really got")
	flags.Float64SliceVar(&options.Ladder, "ladder", nil, "give each video lighter renditions, at these `shares` of its bitrate, such as 0.5,0.25")
	flags.Float64Var(&options.HalvingCost, "halving-cost", options.HalvingCost, "`share` of play time that each halving of the bitrate is assumed to lose")
	flags.StringVar(&reportPath, "report", "", "also write charts and tables to a .html `file`, or the gain chart to a .png")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
