package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// TraceFormat says how trace files are written. docs/files.md describes each.
type TraceFormat string

// These are the formats.
const (
	CSV      TraceFormat = "csv"
	Mahimahi TraceFormat = "mahimahi"
	Columns  TraceFormat = "columns"
	Sabre    TraceFormat = "sabre"
)

// FormatNames lists the formats for a message.
const FormatNames = "csv, mahimahi, columns or sabre"

// TraceSource says where traces are, and how to read them.
type TraceSource struct {
	Path   string // Path names a file or a folder, and is empty for generated traces.
	Format TraceFormat
	Units  Units // Only the Columns format has Units.
}

// load reports each CSV file apart, since it has many traces. In another format, a folder's files go together.
func (s TraceSource) load() ([]TraceFile, error) {
	if !slices.Contains([]TraceFormat{CSV, Mahimahi, Columns, Sabre}, s.Format) {
		return nil, fmt.Errorf("--trace-format must be %s, not %q", FormatNames, s.Format)
	}
	paths, err := s.paths()
	if err != nil {
		return nil, err
	}
	files, err := s.readAll(paths)
	if err != nil {
		return nil, fmt.Errorf("%w (read as %s; --trace-format takes %s)", err, s.Format, FormatNames)
	}
	return files, nil
}

// paths lists the files to read.
func (s TraceSource) paths() ([]string, error) {
	info, err := os.Stat(s.Path)
	if err != nil || !info.IsDir() {
		return []string{s.Path}, err
	}
	return s.Format.filesIn(s.Path)
}

// filesIn lists a folder's trace files or, if it has none, those of its subfolders.
func (f TraceFormat) filesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths, subfolders []string
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir() && f.takes(entry.Name()):
			paths = append(paths, path)
		case entry.IsDir() && f != CSV && !notATrace.MatchString(entry.Name()):
			subfolders = append(subfolders, path)
		}
	}
	if err != nil || len(paths) > 0 {
		return paths, err
	}
	for _, subfolder := range subfolders {
		more, err := f.filesIn(subfolder)
		if err != nil {
			return nil, err
		}
		paths = append(paths, more...)
	}
	return paths, nil
}

var (
	notATrace = regexp.MustCompile(`(?i)^(\.|readme|licen[cs]e|copying|makefile|thumbs\.db|desktop\.ini|__macosx)|` +
		`\.(md|py|sh|jpe?g|png|pdf)$`)
	uplink = regexp.MustCompile(`(?i)[._-]up(link)?(\.\w+)?$`)
)

// takes says whether a file in a folder of traces is one of them.
func (f TraceFormat) takes(name string) bool {
	switch extension := strings.ToLower(filepath.Ext(name)); f {
	case CSV:
		return extension == ".csv" && !strings.HasPrefix(name, ".")
	case Sabre:
		return extension == ".json" && !strings.HasPrefix(name, ".")
	}
	return !notATrace.MatchString(name) && (f != Mahimahi || !uplink.MatchString(name))
}

func (s TraceSource) readAll(paths []string) (files []TraceFile, err error) {
	switch {
	case len(paths) == 0 && s.Format == CSV:
		return nil, fmt.Errorf("%s: holds no .csv file", s.Path)
	case len(paths) == 0:
		return nil, fmt.Errorf("%s: holds no trace file", s.Path)
	case s.Format == CSV:
		for _, path := range paths {
			traces, err := readTraces(path)
			if err != nil {
				return nil, err
			}
			files = append(files, TraceFile{strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), traces})
		}
		return files, nil
	}
	absolute, err := filepath.Abs(s.Path)
	file := TraceFile{Name: filepath.Base(absolute), Traces: make([]Trace, len(paths))}
	for i := 0; i < len(paths) && err == nil; i++ {
		file.Traces[i], err = s.readOne(paths[i])
	}
	return []TraceFile{file}, err
}

func (s TraceSource) readOne(path string) (trace Trace, err error) {
	switch s.Format {
	case Mahimahi:
		trace, err = readMahimahi(path)
	case Columns:
		trace, err = readColumns(path, s.Units)
	default:
		trace, err = readSabre(path)
	}
	if err == nil && trace.lengthMs() < shortestTraceMs {
		err = fmt.Errorf("%s: lasts less than a second", path)
	}
	return trace, err
}
