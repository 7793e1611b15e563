package handlers

import (
	"net/http"
	"reflect"
	"slices"
	"sync"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
)

// maxNamed is how many entries of a list are looked at, and so bounds the
// answer. Those past maxEntries are only named as over the limit.
const maxNamed = 1024

const overLimit = "over_limit"

// reportRequest holds each entry undecoded, so that a bad one costs only itself.
type reportRequest struct {
	Ticket    value           `json:"ticket"`
	Network   value           `json:"network"`
	Downloads [maxNamed]value `json:"downloads"`
	Plays     [maxNamed]value `json:"plays"`
}

type play struct {
	Ticket        value `json:"ticket"`
	StartupMs     value `json:"startup_ms"`
	Stalls        value `json:"stalls"`
	LargeSwitches value `json:"large_switches"`
	DegradedShare value `json:"degraded_share"`
}

type reportAnswer struct {
	Skipped []skipped `json:"skipped"`
}

// reportCall is all the memory that one call needs.
type reportCall struct {
	buffers
	sent   reportRequest
	report feed.Report
}

var reportCalls = sync.Pool{New: func() any { return new(reportCall) }}

func (s server) report(w http.ResponseWriter, r *http.Request) error {
	call := reportCalls.Get().(*reportCall)
	err := call.serve(&s.Options, w, r)
	if call.worthPooling() {
		reportCalls.Put(call)
	}
	return err
}

func (c *reportCall) serve(o *Options, w http.ResponseWriter, r *http.Request) error {
	body, err := c.read(w, r)
	if err != nil {
		return err
	}
	c.sent = reportRequest{}
	if err := lenientJSON.UnmarshalFromString(view(body), &c.sent); err != nil {
		return diagnose(body, reflect.TypeFor[reportRequest](), false)
	}
	if err := c.sent.read(&c.report); err != nil {
		return err
	}
	receipt, err := o.Feed.Report(&c.report)
	if err != nil {
		return refuse(http.StatusUnauthorized, "ticket: %v", err)
	}

	list := appendDownloadSkips(nil, receipt.Downloads)
	list = appendOverLimit(list, "downloads", &c.sent.Downloads)
	for _, s := range receipt.Plays {
		list = append(list, skip("plays", s.Index, s.Reason))
	}
	list = appendOverLimit(list, "plays", &c.sent.Plays)
	o.Metrics.countSkips(list)
	return c.send(w, &reportAnswer{list})
}

func length(entries *[maxNamed]value) int {
	if n := slices.IndexFunc(entries[:], func(v value) bool { return len(v) == 0 }); n >= 0 {
		return n
	}
	return maxNamed
}

func appendOverLimit(list []skipped, name string, entries *[maxNamed]value) []skipped {
	for i, n := maxEntries, length(entries); i < n; i++ {
		list = append(list, skip(name, i, overLimit))
	}
	return list
}

// read types the report, into out's memory.
func (r *reportRequest) read(out *feed.Report) error {
	ticket, ok := r.Ticket.text()
	if !ok {
		return refuse(http.StatusUnauthorized, "ticket: is required, and must be a string from an answer of /rerank")
	}
	name, _ := r.Network.text() // anything else is unknown
	network := bandwidth.ParseNetwork(name)
	*out = feed.Report{
		Ticket: ticket,
		Downloads: readEntries(out.Downloads[:0], &r.Downloads, func(d *download, f *fields) bandwidth.Download {
			return d.read(f, network)
		}),
		Plays: readEntries(out.Plays[:0], &r.Plays, (*play).read),
	}
	return nil
}

// readEntries appends each entry within the limit. One that is malformed keeps
// its place as a zero value, which package feed skips as invalid.
func readEntries[Wire, Entry any](out []Entry, entries *[maxNamed]value, read func(*Wire, *fields) Entry) []Entry {
	for _, raw := range entries[:min(length(entries), maxEntries)] {
		var wire Wire
		var entry Entry
		if lenientJSON.UnmarshalFromString(view(raw), &wire) == nil {
			var f fields
			if typed := read(&wire, &f); f.fault == nil {
				entry = typed
			}
		}
		out = append(out, entry)
	}
	return out
}

func (p *play) read(f *fields) feed.Play {
	ticket, _ := p.Ticket.text()
	return feed.Play{
		Ticket:        ticket,
		StartupMs:     f.number("startup_ms", p.StartupMs),
		Stalls:        f.whole("stalls", p.Stalls),
		LargeSwitches: f.whole("large_switches", p.LargeSwitches),
		DegradedShare: f.number("degraded_share", p.DegradedShare),
	}
}
