package handlers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"feedfit/handlers/problem"
)

type description struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Ref string `json:"$ref"`
		}
	}
	Components struct {
		Schemas map[string]struct{ Properties map[string]json.RawMessage }
	}
}

var document = sync.OnceValues(func() (description, *jsonschema.Compiler) {
	var d description
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(openAPI))
	compiler := jsonschema.NewCompiler()
	if err != nil || json.Unmarshal(openAPI, &d) != nil || compiler.AddResource("openapi.json", parsed) != nil {
		panic("openapi.json cannot be read")
	}
	return d, compiler
})

// compiling guards the compiler, which parallel tests share.
var compiling sync.Mutex

// validate checks a body against the schema at a place in the document.
func validate(place, body string) error {
	_, compiler := document()
	compiling.Lock()
	schema, err := compiler.Compile("openapi.json" + place + "/schema")
	compiling.Unlock()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.TrimPrefix(body, "\uFEFF")))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

const asJSON = "/content/application~1json"

// choice finds the words that the service takes in any case. The document lists one spelling, for generated types.
var choice = regexp.MustCompile(`"(mode|strategy|content|outcome)":\s*"\w+"`)

// checkContract holds every answer to the document, and every request that was taken whole.
func checkContract(t *testing.T, path, body string, w *httptest.ResponseRecorder) {
	t.Helper()
	d, _ := document()
	if d.Paths[path] == nil {
		return
	}
	operation, status := "#/paths/~1"+path[1:]+"/post", fmt.Sprint(w.Code)
	var err error
	switch response, listed := d.Paths[path]["post"].Responses[status]; {
	case !listed:
		err = fmt.Errorf("status %s is not listed", status)
	case w.Code != http.StatusOK:
		err = validate(response.Ref+"/content/application~1problem+json", w.Body.String())
	default:
		err = validate(operation+"/responses/200"+asJSON, w.Body.String())
		if err == nil && !strings.Contains(w.Body.String(), `"invalid"`) {
			err = validate(operation+"/requestBody"+asJSON, choice.ReplaceAllStringFunc(body, strings.ToLower))
		}
	}
	if err != nil {
		t.Errorf("%s %.200s: %v", path, body, err)
	}
}

func TestTheDocumentHasEveryFieldAndRoute(t *testing.T) {
	d, _ := document()
	for name, wire := range map[string]any{
		"RerankRequest": rerankRequest{}, "Rendition": rendition{}, "Queued": queued{}, "Download": download{},
		"CandidateBase CandidateWithSize": candidate{}, "CandidateBase CandidateWithRenditions": candidate{},
		"CandidateBase CandidateWithoutSize": candidate{}, "Player": player{}, "Costs": costs{}, "Rung": rung{},
		"Warning":      warning{},
		"RerankAnswer": rerankAnswer{}, "Video": video{}, "Bandwidth": link{}, "Cohort": cohort{},
		"Explanation": explanation{}, "Worth": worth{}, "LeftOut": leftOut{}, "PinCost": pinCost{},
		"RenditionChoice": renditionChoice{}, "Report": reportRequest{}, "Play": play{}, "Receipt": reportAnswer{},
		"Unmet": unmet{}, "Skipped": skipped{}, "Arm": arms{}, "Problem": problem.Details{},
	} {
		var fields, described []string
		for field := range reflect.TypeOf(wire).Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields = append(fields, name)
			}
		}
		for schema := range strings.FieldsSeq(name) {
			described = slices.AppendSeq(described, maps.Keys(d.Components.Schemas[schema].Properties))
		}
		slices.Sort(fields)
		slices.Sort(described)
		equal(t, name, fmt.Sprint(described), fmt.Sprint(fields))
	}
	s := newSite(t, "")
	var routes []string
	for _, route := range s.main.(chi.Routes).Routes() {
		routes = append(routes, route.Pattern)
	}
	slices.Sort(routes)
	equal(t, "paths", fmt.Sprint(slices.Sorted(maps.Keys(d.Paths))), fmt.Sprint(routes))
	equal(t, "what is served", call(s.main, http.MethodGet, "/openapi.json", "").Body.String(), string(openAPI))
}

// object is a JSON object that a test changes.
type object = map[string]any

// validRequest draws one, and gives each of its objects by the name of its schema.
func validRequest(rng *rand.Rand) map[string]object {
	low := object{"id": "low", "size_bytes": 100, "bitrate_kbps": 300, "score": 1}
	sized := object{"id": "sized", "score": 2, "size_bytes": 100}
	ladder := object{"id": "ladder", "score": 2, "renditions": []object{low}}
	waiting, download := object{"duration_ms": 900, "size_bytes": 100}, object{"bytes": 100, "duration_ms": 50}
	request := object{"downloads": []object{download}}
	unsized, player, costs := object{"id": "ad", "score": 1, "kind": "external"}, object{}, object{}
	if rng.IntN(2) == 0 {
		sized["duration_ms"], ladder["duration_ms"], request["queued"] = 900, 900, []object{waiting}
		request["player"], request["costs"] = player, costs
		if rng.IntN(2) == 0 {
			unsized["kind"], unsized["bitrate_kbps"] = "live", 900
		}
	}
	request["candidates"] = []object{sized, ladder, unsized}
	return map[string]object{
		"RerankRequest": request, "CandidateBase": pick(rng, []object{sized, ladder, unsized}), "CandidateWithSize": sized,
		"CandidateWithRenditions": ladder, "CandidateWithoutSize": unsized, "Player": player, "Costs": costs,
		"Rendition": low, "Queued": waiting, "Download": download,
	}
}

// beyondASchema finds the refusals that the document can only describe.
var beyondASchema = regexp.MustCompile(`\]\.pin: [^m]|256 bytes, not (1e\+10|\\"é)`)

func TestTheDocumentAndTheServiceRefuseTheSameRequests(t *testing.T) {
	t.Parallel()
	values := []any{
		nil, true, -1, 0, 0.0005, 0.5, 1, 8, 99, 100, 101, 2000, 2001, 60_000, 60_001, 1e7, 1e7 + 1, 864e5, 864e5 + 1, 1e12,
		1e12 + 1, 1e17, 1e100, 1e101, "1x", "stream", "batch", "top", "netrec", "uhd",
		"order", "at_start", "image", "live", "external", []any{1, 0.5}, []any{1, 2},
		strings.Repeat("x", 256),
		strings.Repeat("x", 257), []any{}, []any{nil}, []any{1}, []any{object{}}, object{},
	}
	d, _ := document()
	s, rng, taken := newSite(t, ""), rand.New(rand.NewPCG(1, 0)), 0
	check := func(body string) {
		w := call(s.main, http.MethodPost, "/rerank", body)
		err := validate("#/paths/~1rerank/post/requestBody"+asJSON, body)
		if w.Code == http.StatusOK {
			taken++
		}
		if (w.Code == http.StatusOK) != (err == nil) && !beyondASchema.MatchString(w.Body.String()) {
			t.Errorf("%.600s\nthe service: %d %.200s\nthe document: %.300v", body, w.Code, w.Body, err)
		}
	}
	const trials = 12_000
	for range trials {
		objects := validRequest(rng)
		for range 1 + rng.IntN(2) {
			schema := pick(rng, slices.Sorted(maps.Keys(objects)))
			field := pick(rng, append(slices.Sorted(maps.Keys(d.Components.Schemas[schema].Properties)), "unknown"))
			objects[schema][field] = pick(rng, values)
			if rng.IntN(6) == 0 {
				delete(objects[schema], field)
			}
		}
		body, _ := json.Marshal(objects["RerankRequest"])
		check(string(body))
	}
	equal(t, "many were taken, and many refused", taken > trials/5 && taken < trials*4/5, true)

	for body, detail := range badRequests {
		if json.Valid([]byte(body)) && !strings.HasPrefix(detail, "body: ") {
			check(body)
		}
	}
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func TestTrailingSpaceChangesNothing(t *testing.T) {
	s := newSite(t, "")
	for _, body := range []string{`{"count":1,"candidates":` + three + `}`, `{"candidates":[]}`, `{"candidates":null}`} {
		want := s.post("/rerank", body).Body.String()
		equal(t, body, s.post("/rerank", body+strings.Repeat(" \r\n", 20)).Body.String(), want)
	}
}
