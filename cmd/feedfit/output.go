package main

import (
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// printable is a command's result. Its exported fields are its JSON.
type printable interface{ WriteText(io.Writer) error }

func printReport(w io.Writer, report printable, asJSON bool) error {
	if !asJSON {
		return report.WriteText(w)
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(report)
}

// newProgressBar draws only on a terminal.
func newProgressBar(w io.Writer, doing string, steps int) *progressbar.ProgressBar {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		w = io.Discard
	}
	return progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(doing),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}
