package handlers

import (
	"net/http"
	"sync"

	"feedfit/handlers/feed"
)

// rerankCall is all the memory that one call needs.
type rerankCall struct {
	buffers
	decoder rerankDecoder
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
	body, err := c.read(w, r)
	if err != nil {
		return err
	}
	sent, err := c.decoder.decode(body)
	if err != nil {
		return err
	}
	if err := sent.read(&c.request); err != nil {
		return err
	}
	o.Feed.Rerank(&c.request, &c.result)
	c.answer.fill(sent.Candidates, &c.request, &c.result)
	o.Metrics.countPlan(&c.answer)
	return c.send(w, &c.answer)
}
