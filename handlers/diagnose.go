package handlers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	bad, ok := errors.AsType[*jsonv2.SemanticError](checkShape(text, wire))
	if !ok {
		return problem.BadRequest("%s: nested too deeply, or has a number that is too large", cmp.Or(path, "body"))
	}
	for token := range bad.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path += "[" + problem.Excerpt(token) + "]"
		} else {
			path += "." + problem.Excerpt(token)
		}
	}
	path = cmp.Or(strings.TrimPrefix(path, "."), "body")
	switch kind := bad.GoType.Kind(); {
	case errors.Is(bad, jsonv2.ErrUnknownName):
		var names []string
		for field := range bad.GoType.Fields() {
			names = append(names, field.Tag.Get("json"))
		}
		return problem.BadRequest("%s: unknown field; the fields are %s", path, strings.Join(names, ", "))
	case kind == reflect.Struct:
		return problem.BadRequest("%s: must be an object", path)
	case kind == reflect.Slice:
		return problem.BadRequest("%s: must be a list", path)
	}
	sent, _ := jsontext.NewDecoder(bytes.NewReader(text[bad.ByteOffset:]), scanOptions...).ReadValue() // It is valid.
	return problem.BadRequest("%s: must be a number, not %s", path, problem.Excerpt(view(sent)))
}

// checkShape gives the first way in which text does not fit a wire type. It decodes the text, so its lists must
// already be known to be short.
func checkShape(text []byte, wire reflect.Type) error {
	strict := jsonv2.JoinOptions(append(slices.Clip(scanOptions), jsonv2.RejectUnknownMembers(true))...)
	return jsonv2.Unmarshal(text, reflect.New(wire).Interface(), strict)
}
