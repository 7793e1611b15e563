package handlers

import (
	"fmt"
	"strconv"
	"strings"

	"feedfit/handlers/problem"
	"feedfit/rerank"
)

// fields types a message's values and keeps the first fault, named by its
// field. After a fault its results are not to be used.
type fields struct {
	list  string // the list whose entry is being read, if there is one
	index int
	fault *problem.Details
}

func (f *fields) path(name string) string {
	if f.list == "" {
		return name
	}
	return fmt.Sprintf("%s[%d].%s", f.list, f.index, name)
}

func (f *fields) refuse(name, format string, args ...any) {
	if f.fault == nil {
		f.fault = problem.BadRequest("%s: %s", f.path(name), fmt.Sprintf(format, args...))
	}
}

func (f *fields) fail(name string, got value, want string) {
	if got.absent() {
		f.refuse(name, "is required, and must be %s", want)
	} else {
		f.refuse(name, "must be %s, not %s", want, problem.Excerpt(view(got)))
	}
}

func (f *fields) number(name string, v value) float64 {
	n, ok := v.number()
	if !ok {
		f.fail(name, v, "a number")
	}
	return n
}

func (f *fields) whole(name string, v value) int64 {
	n, ok := v.whole()
	if !ok {
		f.fail(name, v, "a whole number")
	}
	return n
}

// check takes NaN for absent.
func (f *fields) check(name string, n float64, r rerank.Range) float64 {
	if !r.Has(n) {
		f.refuse(name, "%s", r.Check(rerank.Field{}, n).Detail)
	}
	return n
}

// fits refuses a list that is longer than its limit.
func (f *fields) fits(name string, length, limit int) bool {
	long := rerank.CheckLength(rerank.Field{}, length, limit)
	if long != nil {
		f.refuse(name, "%s", long.Detail)
	}
	return long == nil
}

func (f *fields) in(name string, v value, r rerank.Range) float64 {
	n, ok := v.number()
	if !ok || !r.Has(n) {
		f.fail(name, v, r.String())
	}
	return n
}

// choose takes any letter case, and gives "" when absent.
func choose[Choice ~string](f *fields, name string, v value, choices []Choice) Choice {
	if v.absent() {
		return ""
	}
	sent, _ := v.text()
	for _, choice := range choices {
		if strings.EqualFold(sent, string(choice)) {
			return choice
		}
	}
	if view(v) != `""` {
		var quoted []string
		for _, choice := range choices {
			quoted = append(quoted, strconv.Quote(string(choice)))
		}
		last := len(quoted) - 1
		f.fail(name, v, strings.Join(quoted[:last], ", ")+" or "+quoted[last])
	}
	return ""
}

func (f *fields) numberIn(name string, v value, low, high float64) float64 {
	n, ok := v.number()
	if !ok || n < low || n > high {
		f.fail(name, v, numberRange(low, high))
	}
	return n
}

func (f *fields) wholeUpTo(name string, v value, high int64) int64 {
	n, ok := v.whole()
	if !ok || n < 0 || n > high {
		f.fail(name, v, wholeRange(0, high))
	}
	return n
}

func numberRange(low, high float64) string { return fmt.Sprintf("a number from %g to %g", low, high) }

func wholeRange(low, high int64) string {
	return fmt.Sprintf("a whole number from %d to %d", low, high)
}

// flag is false when absent.
func (f *fields) flag(name string, v value) bool {
	set, ok := v.flag()
	if !ok && !v.absent() {
		f.fail(name, v, "true or false")
	}
	return set
}

var nameLimit = "at most " + strconv.Itoa(maxNameBytes) + " bytes"

// name is "" when absent.
func (f *fields) name(name string, v value) string {
	text, ok := v.text()
	if !ok && !v.absent() || len(text) > maxNameBytes {
		f.fail(name, v, "a string of "+nameLimit)
	}
	return text
}

func isName(id string) bool { return id != "" && len(id) <= maxNameBytes }

func (f *fields) id(name string, v value) string {
	id, ok := v.id()
	if !ok || !isName(id) {
		f.fail(name, v, "an integer, or a string that is not empty, of "+nameLimit)
	}
	return id
}
