package handlers

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// value is one JSON value as it was sent, pointing into the body. Fields are
// decoded as values and typed afterwards, for three reasons: absent differs
// from zero at no allocation, a wrong type can be named by its field, and one
// bad entry does not stop the decoder.
type value []byte

// UnmarshalJSON keeps raw, as sonic.NoCopyRawMessage does.
func (v *value) UnmarshalJSON(raw []byte) error {
	*v = raw
	return nil
}

// MarshalJSON gives the value back untouched.
func (v value) MarshalJSON() ([]byte, error) { return v, nil }

// absent is true of null too.
func (v value) absent() bool { return len(v) == 0 || v[0] == 'n' }

// number is false for any other type, and beyond the range of a float64.
func (v value) number() (float64, bool) {
	n, err := strconv.ParseFloat(view(v), 64)
	return n, err == nil
}

// whole takes 1.9e6 and 1900000.0 as well as 1900000.
func (v value) whole() (int64, bool) {
	n, ok := v.number()
	return int64(n), ok && n == math.Trunc(n) && math.Abs(n) < 1<<53
}

func (v value) flag() (set, ok bool) {
	return view(v) == "true", view(v) == "true" || view(v) == "false"
}

// text points into the body unless the string has an escape, which spares a decoder for each id.
func (v value) text() (string, bool) {
	if len(v) < 2 || v[0] != '"' {
		return "", false
	}
	content := v[1 : len(v)-1]
	for _, c := range content {
		if c == '\\' || c < ' ' {
			return v.unescaped()
		}
	}
	return view(content), true
}

func (v value) unescaped() (string, bool) {
	var text string
	err := json.Unmarshal(v, &text)
	return text, err == nil
}

// id gives a string or an integer as text, so that 7, 7.0 and "7" are one id.
func (v value) id() (string, bool) {
	if text, ok := v.text(); ok || len(v) == 0 {
		return text, ok
	}
	if strings.Trim(view(v), "-0123456789") == "" {
		return view(v), true
	}
	n, ok := v.whole()
	return strconv.FormatInt(n, 10), ok
}

// entries is the length of a list, or 0 for another type. Decoding
// it to find out would take memory for each entry, under the decoder that sonic uses on arm64.
func (v value) entries() int {
	if len(v) == 0 || v[0] != '[' {
		return 0
	}
	count := 0
	for range v.elements() {
		count++
	}
	return count
}

// ignored is any JSON value, dropped.
type ignored struct{}

// UnmarshalJSON does nothing.
func (*ignored) UnmarshalJSON([]byte) error { return nil }
