package rerank

import (
	"encoding/json"
	"fmt"
	"math"
)

// Field names a part of a request as the API does.
type Field struct {
	List      string // "candidates", "queued", or "" for the request's own fields
	Index     int    // in List
	Rendition int    // of that candidate, from 1, or 0 for its own fields
	Name      string
}

func (f Field) String() string {
	switch {
	case f.List == "":
		return f.Name
	case f.Rendition == 0:
		return fmt.Sprintf("%s[%d].%s", f.List, f.Index, f.Name)
	}
	return fmt.Sprintf("%s[%d].renditions[%d].%s", f.List, f.Index, f.Rendition-1, f.Name)
}

func candidateField(index int, name string) Field {
	return Field{List: "candidates", Index: index, Name: name}
}

func renditionField(index, rendition int, name string) Field {
	return Field{List: "candidates", Index: index, Rendition: rendition + 1, Name: name}
}

func queuedField(index int, name string) Field {
	return Field{List: "queued", Index: index, Name: name}
}

// FieldError is the reason that a request was refused.
type FieldError struct {
	Field  Field
	Detail string
}

func (e *FieldError) Error() string { return e.Field.String() + ": " + e.Detail }

func refuse(field Field, format string, args ...any) *FieldError {
	return &FieldError{field, fmt.Sprintf(format, args...)}
}

// Warning is a figure that cannot be true, and what the plan took in its place.
type Warning struct {
	Field  Field
	Detail string
}

// Range is the numbers that a field takes.
type Range struct {
	Low, High float64
	Whole     bool
}

// Has is false for NaN, which stands for a number that was not sent.
func (r Range) Has(n float64) bool {
	return n >= r.Low && n <= r.High && (!r.Whole || n == float64(int64(n)))
}

func (r Range) String() string {
	if r.Whole {
		return fmt.Sprintf("a whole number from %s to %s", spell(r.Low), spell(r.High))
	}
	return fmt.Sprintf("a number from %s to %s", spell(r.Low), spell(r.High))
}

// Check returns nil if the range has n.
func (r Range) Check(field Field, n float64) *FieldError {
	switch {
	case r.Has(n):
		return nil
	case math.IsNaN(n):
		return refuse(field, "is required, and must be %v", r)
	}
	return refuse(field, "must be %v, not %s", r, spell(n))
}

func spell(n float64) string {
	text, err := json.Marshal(n)
	if err != nil {
		return fmt.Sprint(n)
	}
	return string(text)
}
