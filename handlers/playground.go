package handlers

import (
	"cmp"
	"net/http"

	"feedfit/handlers/endpoint"
	"feedfit/rerank"
)

type playgroundAnswer struct {
	rerankAnswer
	Timeline *timeline `json:"timeline,omitempty"`
}

// Playground is /rerank with nothing remembered, counted or logged. It is for the admin listener.
func Playground(o Options) endpoint.Func { return server{Options: o}.playground }

func (s server) playground(w http.ResponseWriter, r *http.Request) error {
	call := new(rerankCall)
	defer call.in.Release()
	sent, err := call.take(r, &s.Gate.PlanBodies)
	if err != nil {
		return err
	}
	if call.request.ClientID == "" { // With nobody's arm to follow, it shows the plan even in shadow mode.
		call.request.Strategy = cmp.Or(call.request.Strategy, rerank.DefaultStrategy)
	}
	if err := call.plan(s.Feed.Preview(), sent); err != nil {
		return err
	}
	answer := playgroundAnswer{rerankAnswer: call.answer}
	answer.DecisionID = "" // No log has it.
	if call.request.Mode == rerank.Stream {
		answer.Timeline = timelineOf(&call.request, &call.result)
	}
	return call.send(w, r, &answer)
}
