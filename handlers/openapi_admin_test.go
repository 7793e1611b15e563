package handlers

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"feedfit/playback/live"
	"feedfit/playback/tuning"
)

// adminDocument is as a generator gets it: from the admin listener, with the main document that it refers to.
type adminDocument struct {
	t        *testing.T
	compiler *jsonschema.Compiler
	Paths    map[string]map[string]json.RawMessage
}

func readAdminDocument(t *testing.T, s *site) *adminDocument {
	d := &adminDocument{t: t, compiler: jsonschema.NewCompiler()}
	for _, address := range []string{"/openapi.json", "/api/openapi.json"} {
		text := adminGet[json.RawMessage](t, s, address)
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
		d.Paths = nil
		if err != nil || d.compiler.AddResource("http://localhost"+address, parsed) != nil || json.Unmarshal(text, d) != nil {
			t.Fatalf("%s cannot be read", address)
		}
	}
	return d
}

// schema gives that of an operation's request or answer.
func (d *adminDocument) schema(method, address, part string) *jsonschema.Schema {
	address, _, _ = strings.Cut(address, "?")
	place := path.Join("/paths", strings.ReplaceAll(address, "/", "~1"), strings.ToLower(method), part, asJSON, "schema")
	schema, err := d.compiler.Compile("http://localhost/api/openapi.json#" + place)
	if err != nil {
		d.t.Fatal(err)
	}
	return schema
}

func validateText(schema *jsonschema.Schema, text string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// describedFields lists the paths of all the fields under a schema. An optional one ends in ?.
func describedFields(prefix string, schema *jsonschema.Schema) (paths []string) {
	if schema == nil {
		return nil
	}
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf, []*jsonschema.Schema{schema.Ref, schema.Items2020}) {
		paths = append(paths, describedFields(prefix, part)...)
	}
	for name, field := range schema.Properties {
		paths = append(paths, fieldPath(prefix+name, !slices.Contains(schema.Required, name)))
		paths = append(paths, describedFields(prefix+name+".", field)...)
	}
	return paths
}

// encodedFields lists the same of a Go type.
func encodedFields(prefix string, wire reflect.Type) (paths []string) {
	if wire.Kind() == reflect.Pointer || wire.Kind() == reflect.Slice {
		return encodedFields(prefix, wire.Elem())
	}
	if wire.Kind() != reflect.Struct {
		return nil
	}
	for field := range wire.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			paths = append(paths, encodedFields(prefix, field.Type)...)
		} else if field.IsExported() && name != "-" {
			paths = append(paths, fieldPath(prefix+name, options != ""))
			paths = append(paths, encodedFields(prefix+name+".", field.Type)...)
		}
	}
	return paths
}

func fieldPath(path string, optional bool) string {
	if optional {
		return path + "?"
	}
	return path
}

func TestTheAdminDocumentHasEveryFieldAndRoute(t *testing.T) {
	s := newSite(t, "")
	d := readAdminDocument(t, s)
	for operation, wire := range map[string]any{
		"GET /api/status": live.Status{}, "GET /api/cohorts": tuning.Page{}, "GET /api/cohort": tuning.CohortDetail{},
		"POST /api/playground": playgroundAnswer{},
	} {
		method, address, _ := strings.Cut(operation, " ")
		described := describedFields("", d.schema(method, address, "responses/200"))
		encoded := encodedFields("", reflect.TypeOf(wire))
		for _, field := range slices.Concat(described, encoded) {
			if slices.Contains(described, field) != slices.Contains(encoded, field) {
				t.Errorf("%s: only one of admin/openapi.json and %T has %s", operation, wire, field)
			}
		}
	}
	for address, operations := range d.Paths {
		for method := range operations {
			if w := call(s.admin, strings.ToUpper(method), address, ""); w.Code > http.StatusBadRequest {
				t.Errorf("%s %s: %d", method, address, w.Code)
			}
		}
	}
	for _, page := range []string{"api", "launching", "operations", "tuning"} {
		manual, err := os.ReadFile("../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		for _, address := range regexp.MustCompile(`/api/[a-z.-]*[a-z]`).FindAllString(string(manual), -1) {
			equal(t, address+" is in admin/openapi.json", d.Paths[address] != nil, true)
		}
	}
}

func TestAdminAnswersFitTheirDocument(t *testing.T) {
	s := newSite(t, "")
	d := readAdminDocument(t, s)
	check := func(method, address, body string) {
		t.Helper()
		w := call(s.admin, method, address, body)
		if err := validateText(d.schema(method, address, "responses/200"), w.Body.String()); err != nil {
			t.Errorf("%s: %d %v", address, w.Code, err)
		}
	}
	check(http.MethodGet, "/api/status", "")
	s.playOn(t, "Nokia")
	check(http.MethodPost, "/api/pin", `{"device":"nokia","treatment":"t32"}`)
	check(http.MethodPost, "/api/ban", `{"content":"sd","treatment":"t33"}`)
	for _, address := range []string{
		"/api/status", "/api/treatments", "/api/cohorts", "/api/cohorts?search=nothing",
		"/api/cohort?device=nokia&network_cluster=unknown&content=hd",
		"/api/cohort?device=pixel+8&network_cluster=poor&content=hd",
	} {
		check(http.MethodGet, address, "")
	}
	check(http.MethodPost, "/api/ban", `{"treatment":"t32"}`)
	check(http.MethodPost, "/api/playground", `{"candidates":[{"id":1,"score":1,"size_bytes":9000,"duration_ms":900}]}`)
	check(http.MethodPost, "/api/playground", `{"mode":"stream","candidates":[]}`)
}

func TestTheAdminDocumentAndTheServiceRefuseTheSameCommands(t *testing.T) {
	s, rng := newSite(t, ""), rand.New(rand.NewPCG(1, 0))
	d := readAdminDocument(t, s)
	good := object{"device": "pixel 8", "network_cluster": "poor", "content": "hd", "treatment": "t32", "exact": true}
	bad := []any{nil, 1, "", strings.Repeat("x", 257), []any{}}
	names, taken := slices.Sorted(maps.Keys(good)), 0
	for _, action := range []string{"pin", "unpin", "ban", "unban", "restart", "pause", "resume"} {
		for range 150 {
			command := object{}
			for range rng.IntN(8) {
				name := pick(rng, names)
				command[name] = good[name]
			}
			if rng.IntN(3) == 0 {
				command[pick(rng, append(names, "unknown"))] = pick(rng, bad)
			}
			body, _ := json.Marshal(command)
			w := call(s.admin, http.MethodPost, "/api/"+action, string(body))
			malformed := regexp.MustCompile(`must be|is not a field|is not one of`).MatchString(w.Body.String())
			// The service ignores a null in a field that the command does not take, and the document leaves that out.
			maps.DeleteFunc(command, func(_ string, value any) bool { return value == nil })
			body, _ = json.Marshal(command)
			err := validateText(d.schema(http.MethodPost, "/api/"+action, "requestBody"), string(body))
			if malformed != (err != nil) {
				t.Errorf("%s %.200s\nthe service: %d %.200s\nthe document: %.200v", action, body, w.Code, w.Body, err)
			}
			if w.Code == http.StatusOK {
				taken++
			}
		}
	}
	equal(t, fmt.Sprint(taken, " were taken, which is many"), taken > 100, true)
}
