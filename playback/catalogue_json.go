package playback

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Version differs when the default treatment does, or any other. The order of the others does not matter.
func (c *Catalogue) Version() uint64 {
	version := xxhash.Sum64(binary.LittleEndian.AppendUint64(nil, c.Default().Version))
	for _, t := range c.Treatments {
		version += t.Version
	}
	return version
}

type storedTreatment struct {
	ID       string          `json:"id"`
	Settings json.RawMessage `json:"settings"`
}

// MarshalJSON lists the treatments, each with its id and settings.
func (c *Catalogue) MarshalJSON() ([]byte, error) {
	list := make([]storedTreatment, len(c.Treatments))
	for i, t := range c.Treatments {
		list[i] = storedTreatment{t.ID, t.Settings()}
	}
	return json.Marshal(list)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Catalogue) UnmarshalJSON(text []byte) error {
	var list []struct {
		ID       string
		Settings map[string]Param
	}
	if err := json.Unmarshal(text, &list); err != nil {
		return err
	}
	if len(list) == 0 {
		return errors.New("there are no treatments")
	}
	*c = Catalogue{byID: map[string]int{}, byVersion: map[uint64]int{}}
	for place, stored := range list {
		t := &Treatment{ID: stored.ID}
		for name, param := range stored.Settings {
			param.Name = name
			t.Params = append(t.Params, param)
		}
		if err := t.deriveFields(); err != nil {
			return fmt.Errorf("treatment %q: %w", t.ID, err)
		}
		c.Treatments, c.byID[strings.ToLower(t.ID)], c.byVersion[t.Version] = append(c.Treatments, t), place, place
	}
	return nil
}

// UnmarshalJSON reads the parameter's value.
func (p *Param) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &p.Choice)
	}
	return json.Unmarshal(text, &p.Number)
}

// Files are the treatments and the trial results that an operator gives. Their JSON is stored.
type Files struct {
	Catalogue *Catalogue `json:"treatments"`
	Trial     *Trial     `json:"trial,omitempty"` // nil if there is no trial file
}

// ParseFiles reads the JSON of Files.
func ParseFiles(text []byte) (files Files, err error) {
	if err := json.Unmarshal(text, &files); err != nil {
		return files, err
	}
	if files.Catalogue == nil || files.Trial != nil && !files.Trial.Fits(files.Catalogue) {
		return files, errors.New("the trial does not fit the treatments")
	}
	return files, nil
}

// Fits says whether each of the trial's cohorts has results, and all are of the catalogue's treatments.
func (t *Trial) Fits(c *Catalogue) bool {
	outside := func(r Result) bool { return r.Treatment < 0 || r.Treatment >= len(c.Treatments) }
	return !slices.ContainsFunc(t.Cohorts, func(row Row) bool {
		return len(row.Results) == 0 || slices.ContainsFunc(row.Results, outside)
	})
}
