package handlers

import (
	"errors"
	"net/http"
	"sync"

	"feedfit/handlers/admission"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
	"feedfit/rerank"
)

// rerankCall is all the memory that one call needs.
type rerankCall struct {
	buffers
	decoder    rerankDecoder
	candidates candidateReader
	request    feed.Request
	result     feed.Answer
	answer     rerankAnswer
}

var rerankCalls = sync.Pool{New: func() any { return new(rerankCall) }}

func (s server) rerank(w http.ResponseWriter, r *http.Request) error {
	call := rerankCalls.Get().(*rerankCall)
	err := call.serve(&s.Options, w, r)
	if call.worthPooling() { // This is not deferred, since its state is unknown after a panic.
		rerankCalls.Put(call)
	}
	return err
}

func (c *rerankCall) serve(o *Options, w http.ResponseWriter, r *http.Request) error {
	defer c.in.Release()
	sent, err := c.take(r, &o.Gate.PlanBodies)
	if err == nil {
		err = c.plan(o.Feed, sent)
	}
	if err != nil {
		return err
	}
	o.Feed.LogDecision(&c.result)
	o.Metrics.countPlan(&c.answer, &c.result)
	o.Metrics.countDownloads(len(sent.Downloads), c.result.Skips)
	return c.send(w, r, &c.answer)
}

// take fills in c.request.
func (c *rerankCall) take(r *http.Request, budget *admission.BodyBudget) (*rerankRequest, error) {
	body, err := c.in.Read(r, budget)
	if err != nil {
		return nil, err
	}
	sent, err := c.read(body)
	if err == nil {
		return sent, nil
	}
	if respelt := fromProtobuf(body); respelt != nil {
		return c.read(respelt)
	}
	return nil, err
}

func (c *rerankCall) read(body []byte) (*rerankRequest, error) {
	sent, err := c.decoder.decode(body)
	if err != nil {
		return nil, err
	}
	return sent, sent.read(&c.request, &c.candidates)
}

// plan fills in c.answer.
func (c *rerankCall) plan(service *feed.Service, sent *rerankRequest) error {
	if refusal, refused := errors.AsType[*rerank.FieldError](service.Rerank(&c.request, &c.result)); refused {
		return problem.BadRequest("%v: %s", sent.asSent(refusal.Field), refusal.Detail)
	}
	c.answer.fill(sent, &c.request, &c.result)
	return nil
}
