package playback

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"feedfit/playback/sheet"
)

// Treatment is one set of player settings. It never changes once read.
type Treatment struct {
	ID string
	// Params are sorted by name. A setting that is left to the player has no Param.
	Params []Param
	Bounds Bounds
	// JSON is the member "ID":{Params}, ready to go in an object.
	JSON string
	// Version differs when the id or any parameter does.
	Version uint64
}

// Settings gives the treatment's parameters as a JSON object.
func (t *Treatment) Settings() json.RawMessage {
	id, _ := json.Marshal(t.ID) // Marshalling a string cannot fail.
	return json.RawMessage(t.JSON[len(id)+len(":"):])
}

// Param is one player setting: a number, or else a choice.
type Param struct {
	Name   string
	Number float64
	Choice string // empty for a number
}

// Catalogue is the treatments on offer. The first is the default.
type Catalogue struct {
	Treatments []*Treatment
	byID       map[string]int // by id in lower case
	byVersion  map[uint64]int
}

// Default is the treatment of viewers about whom there is no evidence.
func (c *Catalogue) Default() *Treatment { return c.Treatments[0] }

// Find returns a treatment's place, whatever the case of id.
func (c *Catalogue) Find(id string) (int, bool) {
	i, ok := c.byID[strings.ToLower(id)]
	return i, ok
}

// FindVersion returns the place of the treatment that has this Version.
func (c *Catalogue) FindVersion(version uint64) (int, bool) {
	i, ok := c.byVersion[version]
	return i, ok
}

// IDs names the treatments at these places.
func (c *Catalogue) IDs(places []int) []string {
	ids := make([]string, len(places))
	for i, place := range places {
		ids[i] = c.Treatments[place].ID
	}
	return ids
}

const (
	treatmentColumn = "treatment"
	maxTreatments   = 10_000
)

//go:embed treatments.csv
var builtIn []byte

// LoadCatalogue reads a treatments file, or the built-in one if path is empty.
func LoadCatalogue(path string) (*Catalogue, error) {
	if path == "" {
		return ReadCatalogue("built-in treatments", bytes.NewReader(builtIn))
	}
	s, err := sheet.Open(path, treatmentColumn)
	if err != nil {
		return nil, err
	}
	return readCatalogue(s)
}

// ReadCatalogue reads the text of a treatments file. Errors call it name.
func ReadCatalogue(name string, r io.Reader) (*Catalogue, error) {
	s, err := sheet.Read(name, r, treatmentColumn)
	if err != nil {
		return nil, err
	}
	return readCatalogue(s)
}

func readCatalogue(s *sheet.Sheet) (*Catalogue, error) {
	if len(s.Rows) == 0 || len(s.Rows) > maxTreatments {
		return nil, fmt.Errorf("%s: has %d treatments below its header, and needs 1 to %d",
			s.Name, len(s.Rows), maxTreatments)
	}
	c := &Catalogue{byID: make(map[string]int, len(s.Rows)), byVersion: make(map[uint64]int, len(s.Rows))}
	idColumn := s.Column(treatmentColumn)
	for i, row := range s.Rows {
		id := row.Cells[idColumn]
		if id == "" || len(id) > MaxNameBytes {
			return nil, s.Errorf(row.Line, "treatment: needs an id of 1 to %d bytes", MaxNameBytes)
		}
		if sheet.IsSummary(id) {
			return nil, s.Errorf(row.Line, "treatment: %q looks like a sum of other rows; take it out, or rename it", id)
		}
		if first, taken := c.Find(id); taken {
			return nil, s.Errorf(row.Line, "treatment: %q is already on line %d", id, s.Rows[first].Line)
		}
		c.byID[strings.ToLower(id)] = i
		c.Treatments = append(c.Treatments, &Treatment{ID: id})
	}
	for column := range s.Columns {
		if column == idColumn {
			continue
		}
		if err := c.readParam(s, column); err != nil {
			return nil, err
		}
	}
	for place, t := range c.Treatments {
		if err := t.deriveFields(); err != nil {
			return nil, fmt.Errorf("%s: treatment %q: %w", s.Name, t.ID, err)
		}
		c.byVersion[t.Version] = place
	}
	return c, nil
}

// readParam adds one column to every treatment that fills it in.
func (c *Catalogue) readParam(s *sheet.Sheet, column int) error {
	numeric := !slices.ContainsFunc(s.Rows, func(row sheet.Row) bool {
		return row.Cells[column] != "" && !sheet.IsNumber(row.Cells[column])
	})
	for i, row := range s.Rows {
		param := Param{Name: s.Columns[column], Choice: row.Cells[column]}
		if param.Choice == "" {
			continue
		}
		if param.Name == "" {
			return s.Errorf(row.Line, "column %d holds %q, but has no name in the header", column+1, param.Choice)
		}
		if noteColumn.MatchString(param.Name) {
			return s.Errorf(row.Line, "%s: %.60q looks like a note, but every column is sent to players as a setting; "+
				"take the column out, or rename it", param.Name, param.Choice)
		}
		if numeric || isMistypedNumber(param) {
			number, err := s.Number(row, column)
			if err != nil {
				return err
			}
			param.Number, param.Choice = number, ""
		}
		c.Treatments[i].Params = append(c.Treatments[i].Params, param)
	}
	return nil
}

var (
	numericParams = []string{
		"start_bitrate_kbps", "max_bitrate_kbps", "start_buffer_ms", "forward_buffer_ms", "up_switch_buffer_ms",
		"bandwidth_fraction", "concurrency",
	}
	// noteColumn matches what people call a column that is meant for people, in a few languages.
	noteColumn = regexp.MustCompile(`(^|[_-])(remarks?|notes?|comments?|description|desc|memo|todo|owner|author|` +
		`rationale|bemerkung(en)?|kommentare?|remarques?|commentaires?|notas?|comentarios?|备注|備考)[_\d:.]*$`)
	word = regexp.MustCompile(`^\pL[\pL_-]*$`)
)

// isMistypedNumber finds a cell such as "500 ms" or "#REF!" under a parameter
// that players read as a number. It would turn its whole column into text.
func isMistypedNumber(p Param) bool {
	_, err := strconv.ParseFloat(p.Choice, 64) // NaN and Inf parse, so they do not count as choices.
	isChoice := err != nil && word.MatchString(p.Choice)
	return slices.Contains(numericParams, p.Name) && !sheet.IsNumber(p.Choice) && !isChoice
}

// deriveFields sets Bounds, JSON and Version, which do not depend on the order of columns.
func (t *Treatment) deriveFields() error {
	slices.SortFunc(t.Params, func(a, b Param) int { return strings.Compare(a.Name, b.Name) })
	object := make(map[string]Param, len(t.Params))
	for _, param := range t.Params {
		object[param.Name] = param
	}
	t.Bounds = t.findBounds()
	wrapped, err := json.Marshal(map[string]map[string]Param{t.ID: object})
	if err != nil {
		return err
	}
	t.JSON = string(wrapped[1 : len(wrapped)-1])
	t.Version = xxhash.Sum64String(t.JSON)
	return nil
}

// MarshalJSON gives the parameter's value.
func (p Param) MarshalJSON() ([]byte, error) {
	if p.Choice != "" {
		return json.Marshal(p.Choice)
	}
	return json.Marshal(p.Number)
}
