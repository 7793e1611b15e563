package handlers

import (
	"encoding/json"
	"net/http"
	"reflect"

	"feedfit/handlers/admission"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/problem"
	"feedfit/playback"
)

type forgetRequest struct {
	ClientID value `json:"client_id"`
}

type forgetAnswer struct {
	Pseudonym       string   `json:"pseudonym"`
	OtherPseudonyms []string `json:"other_pseudonyms"`
}

// Forget is the admin listener's route that erases one viewer. It reads an id as /rerank does, and never logs it.
func Forget(o Options, appendNotes func(...playback.Note) error) endpoint.Func {
	return func(w http.ResponseWriter, r *http.Request) error {
		body, err := admission.ReadSmall(r)
		if err != nil {
			return err
		}
		var sent forgetRequest
		if !decodeStrictly(body, &sent) {
			return diagnose(body, reflect.TypeFor[forgetRequest]())
		}
		var f fields
		id := f.id("client_id", sent.ClientID)
		if f.fault != nil {
			return f.fault
		}
		pseudonyms, err := o.Feed.Forget(id, appendNotes)
		if err != nil {
			return problem.RetryLater(http.StatusServiceUnavailable, "the erasure %v; send it again", err)
		}
		endpoint.Log(o.Log, w, r).Info("operator command", "command", "forget", "pseudonym", pseudonyms[0])
		text, err := json.Marshal(forgetAnswer{pseudonyms[0], pseudonyms[1:]})
		if err == nil {
			endpoint.SendJSON(w, append(text, '\n'))
		}
		return err
	}
}
