package handlers

import (
	"errors"
	"net/http"
	"sync"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

// rerankCall is all the memory that one call needs.
type rerankCall struct {
	buffers
	decoder rerankDecoder
	terms   termsReader
	request feed.Request
	result  feed.Answer
	answer  rerankAnswer
}

var rerankCalls = sync.Pool{New: func() any { return new(rerankCall) }}

func (s server) rerank(w http.ResponseWriter, r *http.Request) error {
	call := rerankCalls.Get().(*rerankCall)
	err := call.serve(&s.Options, w, r)
	if call.worthPooling() { // not deferred: after a panic its state is unknown
		rerankCalls.Put(call)
	}
	return err
}

func (c *rerankCall) serve(o *Options, w http.ResponseWriter, r *http.Request) error {
	defer c.release()
	body, err := c.read(r, &o.Gate.plans)
	if err != nil {
		return err
	}
	sent, err := c.decoder.decode(body)
	if err != nil {
		return err
	}
	if err := sent.read(&c.request, &c.terms); err != nil {
		return err
	}
	if pin, refused := errors.AsType[*rerank.PinError](o.Feed.Rerank(&c.request, &c.result)); refused {
		return refusePin(pin, &c.request)
	}
	c.answer.fill(sent, c.terms.ids, &c.request, &c.result)
	o.Metrics.countPlan(&c.answer, &c.result)
	return c.send(w, &c.answer)
}
