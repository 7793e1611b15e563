package eventlog

import (
	"encoding/json"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"feedfit/rerank"
)

// This fails when the planner gains an input that the log lacks.
func TestEveryInputOfThePlannerIsLogged(t *testing.T) {
	rng := rand.New(rand.NewSource(1))
	var logged Request
	for range 50 {
		value, _ := quick.Value(reflect.TypeFor[rerank.Request](), rng)
		req := value.Interface().(rerank.Request)
		// Groups are logged as numbers, in the order in which they come.
		for i := range req.Videos {
			v := &req.Videos[i]
			v.Kind, v.Group = v.Kind%4, groupOf(int32(i%3))
			if !v.Pinned {
				v.Pin = 0
			}
		}
		for i := range req.Queued {
			req.Queued[i].Kind, req.Queued[i].Group = req.Queued[i].Kind%4, groupOf(int32(i%2))
		}
		for _, o := range []*rerank.Optional{&req.MaxPreloadMs, &req.Costs.WaitSecond, &req.Costs.Megabyte} {
			if !o.Set {
				o.Value = 0
			}
		}
		logged.Set(&req)
		text, err := json.Marshal(&logged)
		must(t, err)
		var read Request
		must(t, json.Unmarshal(text, &read))
		got, err := read.ForPlanner()
		must(t, err)
		if diff := cmp.Diff(req, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	}
}
