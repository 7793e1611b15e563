// Package sheet reads CSV files as spreadsheets save them and people type them.
// What it cannot read for certain, it refuses with the file, line and cause.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// headerWithin is how many lines are searched for the header.
const headerWithin = 50

// Sheet is a table: a header, and rows with one cell for each of its columns.
type Sheet struct {
	Name    string
	Columns []string // in lower case, with _ for spaces; "" for one with no name
	Rows    []Row

	headerLine int
	delimiter  rune
	usualMark  marks   // the decimal mark that usually goes with the delimiter, if any does
	marks      []marks // the decimal marks that each column's cells prove
}

// Row is one record that is not blank. Its cells have no outer spaces.
type Row struct {
	Line  int
	Cells []string
}

// Open reads the file at path, which must have the required columns.
func Open(path string, required ...string) (*Sheet, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file, required...)
}

// Read reads a table whose header is the first line that has every required
// column. Errors call it name.
func Read(name string, r io.Reader, required ...string) (*Sheet, error) {
	text, err := readText(name, r)
	if err != nil {
		return nil, err
	}
	s := &Sheet{Name: name}
	body, err := s.findHeader(text, required)
	if err != nil {
		return nil, err
	}
	s.usualMark = map[rune]marks{',': point, ';': comma}[s.delimiter]
	if err := s.readRows(body); err != nil {
		return nil, err
	}
	s.noteDecimalMarks()
	return s, nil
}

// Column returns the place of a column, or -1.
func (s *Sheet) Column(name string) int {
	return slices.IndexFunc(s.Columns, func(c string) bool { return sameName(c, name) })
}

func sameName(column, name string) bool { return strings.ReplaceAll(column, "-", "_") == name }

// Errorf returns an error about a line.
func (s *Sheet) Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", s.Name, line, fmt.Sprintf(format, args...))
}

func (s *Sheet) reader(text string) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = s.delimiter, -1
	r.TrimLeadingSpace = s.delimiter != '\t' // Trimming would drop the tabs of empty cells.
	return r
}

// findHeader settles the header and the delimiter, and returns the text below.
func (s *Sheet) findHeader(text string, required []string) (string, error) {
	closestLine, closestMissing := 1, required
	for s.headerLine = 1; s.headerLine <= headerWithin && text != ""; s.headerLine++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		for _, s.delimiter = range ",;\t|" {
			cells, err := s.reader(line).Read()
			if err != nil {
				continue // A title may hold any text.
			}
			s.Columns = columnNames(cells)
			missing := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return s.Column(name) >= 0 })
			if len(missing) == 0 {
				return text, s.checkColumns()
			}
			if len(missing) < len(closestMissing) {
				closestLine, closestMissing = s.headerLine, missing
			}
		}
	}
	return "", s.Errorf(closestLine, "no column named %s; the header must have %s",
		strings.Join(closestMissing, " or "), strings.Join(required, ", "))
}

func columnNames(cells []string) []string {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = strings.Join(strings.Fields(strings.ToLower(cell)), "_")
	}
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return names
}

func (s *Sheet) checkColumns() error {
	const maxColumns = 1000
	if len(s.Columns) > maxColumns {
		return s.Errorf(s.headerLine, "%d columns, over the limit of %d", len(s.Columns), maxColumns)
	}
	for i, name := range s.Columns {
		if name != "" && slices.Contains(s.Columns[:i], name) {
			return s.Errorf(s.headerLine, "two columns are named %q", name)
		}
	}
	return nil
}

func (s *Sheet) readRows(body string) error {
	r := s.reader(body)
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return s.Errorf(s.headerLine+bad.StartLine, "%v", bad.Err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		line, _ := r.FieldPos(0)
		line += s.headerLine

		filled := 0
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
			if cells[i] != "" {
				filled = i + 1
			}
		}
		switch {
		case filled == 0 || s.repeatsHeader(cells):
		case filled > len(s.Columns):
			return s.Errorf(line, "%d cells, but the header has %d; quote any value that holds a %q", filled, len(s.Columns),
				s.delimiter)
		case len(cells) < len(s.Columns):
			return s.Errorf(line, "only %d of the header's %d cells", len(cells), len(s.Columns))
		default:
			s.Rows = append(s.Rows, Row{Line: line, Cells: cells[:len(s.Columns)]})
		}
	}
}

// repeatsHeader says whether a row is the header again, as in files that were joined end to end.
func (s *Sheet) repeatsHeader(cells []string) bool {
	first := strings.TrimPrefix(cells[0], "\uFEFF")
	return len(first) == len(s.Columns[0]) && slices.Equal(columnNames(append([]string{first}, cells[1:]...)), s.Columns)
}
