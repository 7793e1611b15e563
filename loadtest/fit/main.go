// Command fit chooses the constants of bandwidth.Model on traces, and shows how
// they hold on a file that they were not fitted on.
//
//	go run ./loadtest/fit --traces DIR --videos DIR
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"feedfit/bandwidth"
	"feedfit/loadtest/replay"
)

func main() {
	traces := flag.String("traces", "", "`folder` of trace files (default: generated)")
	videos := flag.String("videos", "", "`folder` with videos.csv and views.csv (default: generated)")
	flag.Parse()
	if err := run(os.Stdout, *traces, *videos); err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
}

func run(w io.Writer, traces, videos string) error {
	data, err := replay.Load(traces, videos)
	if err != nil {
		return err
	}
	links := make([][]replay.Observation, len(data.Files))
	for i := range data.Files {
		links[i] = observe(data, &data.Files[i], 2000)
	}
	all, err := fit(links)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "fitted on all: %+.3v\n", all)
	for i, file := range data.Files {
		others, err := fit(slices.Delete(slices.Clone(links), i, i+1))
		if err != nil {
			return err
		}
		served := bandwidth.DefaultModel()
		fmt.Fprintf(w, "%s: loss %.4f left out, %.4f fitted on all, %.4f as served\n  %+.3v\n", file.Name, loss(&others, links[i]), loss(&all, links[i]), loss(&served, links[i]), others)
	}
	return nil
}
