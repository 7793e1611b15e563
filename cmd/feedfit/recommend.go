package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"feedfit/config"
	"feedfit/playback"
	"feedfit/playback/azeem"
)

func newRecommend() *cobra.Command {
	var (
		observedPath string
		asJSON       bool
	)
	cmd := &cobra.Command{
		Use:   "recommend",
		Short: "Say which treatments to try next, and which to serve, from files of results",
		Long: "Say which treatments each cohort in --observed should try next, and which it should serve.\n" +
			"For teams that run their own experiments. docs/files.md has the files' columns.",
		Example: "  feedfit recommend --treatments treatments.csv --rct trial.csv --observed new-phones.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			method, err := config.LoadMethod(cmd.Flags())
			if err != nil {
				return err
			}
			if method.RCT == "" {
				return errors.New("--rct is required: a CSV file of trial results")
			}
			files, err := loadFiles(method)
			var observed []playback.Row
			if err == nil && observedPath != "" {
				observed, err = playback.LoadResults(observedPath, files.Catalogue)
			}
			if err != nil {
				return err
			}
			return printReport(cmd.OutOrStdout(), recommend(files, observed, method.Settings), asJSON)
		},
	}
	config.AddMethodFlags(cmd.Flags())
	cmd.Flags().StringVar(&observedPath, "observed", "", "CSV `file` of what new cohorts have measured so far")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// loadFiles gives no trial if none is named.
func loadFiles(method config.Method) (files playback.Files, err error) {
	files.Catalogue, err = playback.LoadCatalogue(method.Treatments)
	if err == nil && method.RCT != "" {
		files.Trial, err = playback.LoadTrial(method.RCT, files.Catalogue)
	}
	return files, err
}

type recommendation struct {
	Bootstrap []string       `json:"bootstrap"`
	Cohorts   []cohortAdvice `json:"cohorts"`
}

type cohortAdvice struct {
	playback.Cohort
	Phase     playback.Phase `json:"phase"`
	Explore   []string       `json:"explore"`
	Recommend []string       `json:"recommend"`
}

func recommend(files playback.Files, observed []playback.Row, settings azeem.Settings) *recommendation {
	catalogue := files.Catalogue
	matrix := azeem.NewMatrix(files.Trial.Cohorts, azeem.NewFeatures(catalogue), azeem.Unpaced)
	r := &recommendation{Bootstrap: catalogue.IDs(matrix.Bootstrap(settings.Bootstrap)), Cohorts: []cohortAdvice{}}
	if len(observed) == 0 {
		return r
	}
	model, steps := azeem.Train(matrix, settings, azeem.Unpaced), map[playback.Cohort]azeem.Step{}
	for _, device := range playback.ByDevice(observed) {
		for i, step := range model.Next(device) {
			steps[device[i].Cohort] = step
		}
	}
	for _, row := range observed {
		step := steps[row.Cohort]
		r.Cohorts = append(r.Cohorts,
			cohortAdvice{row.Cohort, step.Phase, catalogue.IDs(step.Explore), catalogue.IDs(step.Recommend)})
	}
	return r
}

func (r *recommendation) WriteText(w io.Writer) error {
	list := func(ids []string) string {
		quoted := fmt.Sprintf("%q", strings.Join(ids, ", ")) // An id may hold a tab or an escape.
		return cmp.Or(quoted[1:len(quoted)-1], "nothing")
	}
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(out, "A new cohort first measures %s.\n", list(r.Bootstrap))
	if len(r.Cohorts) > 0 {
		fmt.Fprintln(out, "\ndevice\tcluster\tcontent\tphase\texplore next\trecommend")
	}
	for _, c := range r.Cohorts {
		fmt.Fprintf(out, "%s\t%v\t%v\t%s\t%s\t%s\n", c.Device, c.Cluster, c.Content, c.Phase, list(c.Explore),
			list(c.Recommend))
	}
	return out.Flush()
}
