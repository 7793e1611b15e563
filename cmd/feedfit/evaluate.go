package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"feedfit/config"
	"feedfit/loadtest/evaluate"
	"feedfit/loadtest/fleet"
	"feedfit/playback"
)

func newEvaluate() *cobra.Command {
	var (
		options   evaluate.Options
		laterPath string
		fleets    int
		asJSON    bool
	)
	cmd := &cobra.Command{
		Use:   "evaluate",
		Short: "Compare ways of tuning a new device, on a trial or a simulated fleet",
		Long: "Leave devices out of a trial, tune them by eight methods, and print the regret of each.\n" +
			"Without --rct the trial is simulated. docs/benchmarks.md explains the figures.",
		Example: "  feedfit evaluate\n" +
			"  feedfit evaluate --treatments treatments.csv --rct may.csv --later june.csv --l 6,10 --k 5",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			method, err := config.LoadMethod(cmd.Flags())
			if err := errors.Join(err, options.Check()); err != nil {
				return err
			}
			options.Settings = method.Settings
			var data []*evaluate.Data
			switch {
			case method.RCT != "" && cmd.Flags().Changed("fleets"):
				err = errors.New("--fleets simulates trials, so it cannot go with --rct")
			case method.RCT != "":
				fleets = 0
				data, err = loadTrials(method, laterPath)
			case method.Treatments != "" || laterPath != "":
				err = errors.New("--treatments and --later need --rct")
			default:
				data, err = simulateTrials(fleets, method.Settings.Seed)
			}
			if err != nil {
				return err
			}
			bar := newProgressBar(cmd.ErrOrStderr(), "evaluating", options.Steps(data))
			report, err := evaluate.Run(cmd.Context(), data, options, func() { _ = bar.Add(1) })
			if err != nil {
				return err
			}
			report.Fleets, report.Drift = fleets, fleets > 0 || laterPath != ""
			return printReport(cmd.OutOrStdout(), report, asJSON)
		},
	}
	flags := cmd.Flags()
	config.AddMethodFlags(flags)
	_ = flags.MarkHidden("predictor") // The command compares both predictors.
	_ = flags.MarkHidden("set-size")  // The flag --k replaces it.
	flags.Lookup("budget").Usage = "the l that every method is tuned for"
	flags.StringVar(&laterPath, "later", "", "CSV `file` of a later trial, in which recommendations are judged")
	flags.IntVar(&fleets, "fleets", 1, "simulated fleets to pool")
	flags.IntSliceVar(&options.Budgets, "l", []int{4, 6, 10, 20}, "`numbers` of treatments measured")
	flags.IntSliceVar(&options.SetSizes, "k", []int{1, 3, 5}, "`numbers` of treatments recommended")
	flags.IntVar(&options.Folds, "folds", 5, "groups of devices, each left out in turn")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func loadTrials(method config.Method, laterPath string) ([]*evaluate.Data, error) {
	files, err := loadFiles(method)
	var later *playback.Trial
	if err == nil && laterPath != "" {
		later, err = playback.LoadTrial(laterPath, files.Catalogue)
	}
	if err != nil {
		return nil, err
	}
	return []*evaluate.Data{evaluate.FromTrials(files.Catalogue, files.Trial, later)}, nil
}

func simulateTrials(fleets int, seed uint64) (all []*evaluate.Data, err error) {
	const mostFleets = 100
	if fleets < 1 || fleets > mostFleets {
		return nil, fmt.Errorf("--fleets must be from 1 to %d", mostFleets)
	}
	all = make([]*evaluate.Data, fleets)
	for i := 0; i < fleets && err == nil; i++ {
		all[i], err = evaluate.Simulate(seed+uint64(i), fleet.Devices, fleet.Treatments)
	}
	return all, err
}
