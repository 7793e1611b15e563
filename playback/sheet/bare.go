package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// OpenBare reads a table of numbers that needs no header, and whose cells may also be separated by spaces. It passes
// over comments that start with #, and over the text above the numbers, which it returns. Header has the words of that
// text's last line, as they are written, if there is one for each column. The columns are left for the caller to name.
func OpenBare(path string) (s *Sheet, heading string, header []string, err error) {
	text, err := OpenText(path)
	if err != nil {
		return nil, "", nil, err
	}
	s = &Sheet{Name: path, usualMark: point}
	var above []string
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch {
		case strings.Trim(line, bareDelimiters+`"`) == "":
			continue
		case s.delimiter == 0 && !looksLikeData(line):
			above = append(above, line)
			continue
		case s.delimiter == 0:
			s.chooseBareDelimiter(line)
			s.Columns = make([]string, len(splitBare(line, s.delimiter)))
		case isComment(line), len(above) > 0 && strings.TrimPrefix(line, "\uFEFF") == above[len(above)-1]:
			continue
		}
		cells := splitBare(line, s.delimiter)
		if len(cells) != len(s.Columns) {
			return nil, "", nil, s.Errorf(i+1, "must have %d cells, as line %d has, but has %.60q",
				len(s.Columns), s.Rows[0].Line, line)
		}
		s.Rows = append(s.Rows, Row{Line: i + 1, Cells: cells})
	}
	if len(s.Rows) == 0 {
		return nil, "", nil, fmt.Errorf("%s: has no line of numbers", path)
	}
	s.noteDecimalMarks()
	if len(above) > 0 {
		header = splitHeader(above[len(above)-1], len(s.Columns))
	}
	return s, strings.Join(above, "\n"), header, nil
}

// spacedUnit is the space in a name such as "time (s)".
var spacedUnit = regexp.MustCompile(` +([(\[])`)

// splitHeader gives a line's names, by whichever delimiter gives so many, or nil.
func splitHeader(line string, columns int) []string {
	line = spacedUnit.ReplaceAllString(strings.TrimLeft(line, "# "), "$1")
	for _, delimiter := range ";|\t," {
		if names := strings.Split(strings.TrimRight(line, string(delimiter)), string(delimiter)); len(names) == columns {
			return names
		}
	}
	if names := strings.Fields(line); len(names) == columns {
		return names
	}
	return nil
}

// spreadsheetError is a cell such as #DIV/0! or #N/A.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)

func isComment(line string) bool {
	return strings.HasPrefix(line, "#") && !spreadsheetError.MatchString(line)
}

// looksLikeData tells a line of numbers, even one with a bad cell, from a title or a header.
func looksLikeData(line string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(bareDelimiters+`"`, r) })
	numbers := countNumbers(words)
	return numbers > 0 && !isComment(line) && (IsNumber(words[0]) || 2*numbers >= len(words))
}

func countNumbers(cells []string) int {
	return len(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return !IsNumber(cell) }))
}

// bareDelimiters ends with the comma, since that may be a decimal mark if any other fits.
const bareDelimiters = ";|\t ,"

// chooseBareDelimiter takes the first one that splits a line into the most numbers, or else the space.
func (s *Sheet) chooseBareDelimiter(line string) {
	s.delimiter = ' '
	most := 0
	for _, delimiter := range bareDelimiters {
		cells := splitBare(line, delimiter)
		if numbers := countNumbers(cells); len(cells) > 1 && numbers > most {
			s.delimiter, most = delimiter, numbers
		}
	}
	if s.delimiter == ';' {
		s.usualMark = comma
	}
}

// splitBare takes any run of spaces and tabs for one of either. It drops quotes, and empty cells at the end.
func splitBare(line string, delimiter rune) []string {
	cells := strings.Fields(line)
	if delimiter != ' ' && delimiter != '\t' {
		cells = strings.Split(strings.TrimRight(line, string(delimiter)), string(delimiter))
	}
	for i := range cells {
		cells[i] = strings.Trim(cells[i], "\" \t")
	}
	return cells
}
