package handlers

import (
	"cmp"
	"errors"
	"net/http"
	"sync"

	"github.com/bytedance/sonic"

	"feedfit/bandwidth"
	"feedfit/handlers/admission"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
)

const overLimit = "over_limit"

type reportAnswer struct {
	Skipped []skipped `json:"skipped"`
}

// reportCall is all the memory that one call needs.
type reportCall struct {
	buffers
	sent             reportRequest
	downloads, plays entryReader
	report           feed.Report
	answer           reportAnswer
}

var reportCalls = sync.Pool{New: func() any { return new(reportCall) }}

func (s server) report(w http.ResponseWriter, r *http.Request) error {
	call := reportCalls.Get().(*reportCall)
	err := call.serve(&s, w, r)
	if call.worthPooling() { // This is not deferred, since after a panic the call's state is unknown.
		reportCalls.Put(call)
	}
	if errors.Is(err, feed.ErrNotStored) {
		s.storeFaults.Do(func() { endpoint.Log(s.Log, w, r).Error("reports are being refused", "error", err) })
		return errNotStored
	}
	return err
}

// errNotStored leaves out the cause, which is not for the public.
var errNotStored = problem.New(http.StatusServiceUnavailable,
	"the report could not be stored; send it again later").RetryAfter(5)

func (c *reportCall) serve(s *server, w http.ResponseWriter, r *http.Request) error {
	defer c.in.Release()
	body, err := c.in.Read(r, &s.Gate.ReportBodies)
	if err != nil {
		return err
	}
	client, err := c.authenticate(s.Feed, body)
	if err != nil {
		return err
	}
	admission.Authenticated(r, admission.Ticket)
	receipt, err := c.submit(s, client, body)
	if err != nil {
		return err
	}
	c.fillAnswer(&receipt)
	s.Metrics.countHindsight(receipt.Hindsight)
	s.Metrics.countDownloads(len(c.report.Downloads), receipt.Downloads)
	s.Metrics.countSkips(c.answer.Skipped)
	return c.send(w, r, &c.answer)
}

// authenticate finds the report's client. Anyone may call, so it takes only one pass over the body, to find the ticket.
func (c *reportCall) authenticate(service *feed.Service, body []byte) (bandwidth.ClientKey, error) {
	text, refusal := c.sent.split(body)
	if refusal == nil {
		client, err := service.Authenticate(&c.report, text)
		if err == nil || errors.Is(err, feed.ErrNotStored) {
			return client, err
		}
		refusal = problem.New(http.StatusUnauthorized, "ticket: %v", err)
	}
	// Broken JSON may be why the ticket was not found. Checking this much costs about as much as the refusal itself.
	const explainedBytes = 2 << 10
	if len(body) <= explainedBytes {
		refusal = cmp.Or(checkSyntax(body), refusal)
	}
	return bandwidth.ClientKey{}, refusal
}

// submit does the rest of the work, all of which counts against the client's limit.
func (c *reportCall) submit(s *server, client bandwidth.ClientKey, body []byte) (feed.Receipt, error) {
	if err := s.Gate.BeginReport(client, len(body), s.Feed.Now()); err != nil {
		return feed.Receipt{}, err
	}
	defer s.Gate.EndReport()
	if !sonic.Valid(body) {
		return feed.Receipt{}, cmp.Or(checkSyntax(body), problem.BadRequest("body: nested too deeply"))
	}
	c.report.Network = c.sent.network()
	c.report.Downloads = c.sent.appendDownloads(c.report.Downloads[:0], &c.downloads)
	c.report.Plays = c.sent.appendPlays(c.report.Plays[:0], &c.plays)
	return s.Feed.Report(&c.report)
}

func (c *reportCall) fillAnswer(receipt *feed.Receipt) {
	list := appendDownloadSkips(emptied(c.answer.Skipped), receipt.Downloads, c.report.Downloads)
	for i, s := range receipt.Downloads {
		list[i].Detail = cmp.Or(c.downloads.details[s.Index], list[i].Detail)
	}
	list = appendOverLimit(list, "downloads", c.downloads.count)
	for _, s := range receipt.Plays {
		list = append(list, skip("plays", s.Index, s.Reason))
		list[len(list)-1].Detail = c.plays.details[s.Index]
	}
	c.answer.Skipped = appendOverLimit(list, "plays", c.plays.count)
}

func appendOverLimit(list []skipped, name string, entries int) []skipped {
	for i := maxEntries; i < entries; i++ {
		list = append(list, skip(name, i, overLimit))
	}
	return list
}
