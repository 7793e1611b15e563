package handlers

import (
	"bytes"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// scanner splits JSON into values that point into it, in one pass and without decoding them.
type scanner struct {
	jsontext.Decoder
	text bytes.Buffer // which the decoder reads in place
}

var (
	scanners    = sync.Pool{New: func() any { return new(scanner) }}
	scanOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// scan yields each element of a list, or each member of an object, as far as the text is valid.
func (v value) scan(yield func(name string, child value) bool) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.text = *bytes.NewBuffer(v)
	s.Reset(&s.text, scanOptions...)
	opening, err := s.ReadToken()
	next := func() (child value) { // What the decoder gives is good only until its next read.
		if err == nil {
			var raw jsontext.Value
			raw, err = s.ReadValue()
			child = v[int(s.InputOffset())-len(raw) : s.InputOffset()]
		}
		return child
	}
	for isObject := opening.Kind() == '{'; err == nil && s.PeekKind() != ']' && s.PeekKind() != '}'; {
		const longestName = 128 // A longer key names no field, even with every letter escaped.
		var name string
		if isObject {
			if key := next(); len(key) <= longestName {
				name, _ = key.text()
			}
		}
		if child := next(); err == nil && !yield(name, child) {
			return
		}
	}
}

func (v value) members() iter.Seq2[string, value] { return v.scan }

func (v value) elements() iter.Seq[value] {
	return func(yield func(value) bool) { v.scan(func(_ string, element value) bool { return yield(element) }) }
}
