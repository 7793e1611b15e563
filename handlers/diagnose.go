package handlers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"feedfit/handlers/problem"
)

// diagnose says why sonic refused a body, which its own errors do without naming
// the field. It is slow, so it runs only on refusals, and never for /report.
func diagnose(body []byte, wire reflect.Type) *problem.Details {
	if fault := checkSyntax(body); fault != nil {
		return fault
	}
	return diagnoseAt("", body, wire)
}

// checkSyntax says where a body stops being JSON, or returns nil. It takes one pass.
func checkSyntax(body []byte) *problem.Details {
	if len(bytes.TrimSpace(body)) == 0 {
		return problem.BadRequest("body: is empty, and must be a JSON object")
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(ignored))); ok {
		line := 1 + bytes.Count(body[:max(0, bad.Offset-1)], []byte("\n"))
		return problem.BadRequest("body: not JSON: %v, at byte %d (line %d)", bad, bad.Offset, line)
	}
	return nil
}

// diagnoseAt is diagnose for valid JSON at a path of the body.
func diagnoseAt(path string, text []byte, wire reflect.Type) *problem.Details {
	w := shapeWalk{json.NewDecoder(bytes.NewReader(text))}
	w.UseNumber()
	if fault := w.check(wire, path); fault != nil {
		return fault
	}
	return problem.BadRequest("%s: nested too deeply, or has a number that is too large", cmp.Or(path, "body"))
}

// shapeWalk compares valid JSON, on which its decoder cannot fail, with a wire type.
type shapeWalk struct{ *json.Decoder }

// check reads one value, and returns its first fault or nil.
func (w shapeWalk) check(wire reflect.Type, path string) *problem.Details {
	isNumber := wire.Kind() == reflect.Float64
	if isNumber || wire == reflect.TypeFor[value]() || wire == reflect.TypeFor[*value]() {
		var v value
		_ = w.Decode(&v)
		if _, ok := v.number(); isNumber && !ok && !v.absent() {
			return problem.BadRequest("%s: must be a number, not %s", path, problem.Excerpt(view(v)))
		}
		return nil
	}
	if wire.Kind() == reflect.Pointer {
		wire = wire.Elem()
	}
	var fault *problem.Details
	token, _ := w.Token()
	switch {
	case token == nil:
		return nil
	case wire.Kind() == reflect.Struct && token == json.Delim('{'):
		fault = w.checkFields(wire, path)
	case wire.Kind() == reflect.Struct:
		return problem.BadRequest("%s: must be an object", cmp.Or(path, "body"))
	case token == json.Delim('['):
		for i := 0; fault == nil && w.More(); i++ {
			fault = w.check(wire.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		return problem.BadRequest("%s: must be a list", path)
	}
	_, _ = w.Token()
	return fault
}

func (w shapeWalk) checkFields(wire reflect.Type, path string) *problem.Details {
	var names []string
	for field := range wire.Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	for w.More() {
		token, _ := w.Token()
		name, _ := token.(string)
		fieldPath := problem.Excerpt(name)
		if path != "" {
			fieldPath = path + "." + fieldPath
		}
		i := slices.Index(names, name)
		if i < 0 {
			return problem.BadRequest("%s: unknown field; the fields are %s", fieldPath, strings.Join(names, ", "))
		}
		if fault := w.check(wire.Field(i).Type, fieldPath); fault != nil {
			return fault
		}
	}
	return nil
}
