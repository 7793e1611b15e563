package handlers

import (
	"errors"
	"net/http"
	"reflect"
	"sync"

	"github.com/bytedance/sonic/ast"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/playback"
)

// maxNamed is how many entries of a list are looked at, and so bounds the
// answer. Those past maxEntries are only named as over the limit.
const maxNamed = 1024

const overLimit = "over_limit"

// reportRequest leaves its lists undecoded. They are read an entry at a time,
// so that a bad entry costs only itself, and a huge list is never stored.
type reportRequest struct {
	Ticket    value `json:"ticket"`
	Network   value `json:"network"`
	Downloads value `json:"downloads"`
	Plays     value `json:"plays"`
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
	err := call.serve(&s, w, r)
	if call.worthPooling() {
		reportCalls.Put(call)
	}
	return err
}

func (c *reportCall) serve(o *server, w http.ResponseWriter, r *http.Request) error {
	body, err := c.read(w, r)
	if err != nil {
		return err
	}
	c.sent = reportRequest{}
	if err := lenientJSON.UnmarshalFromString(view(body), &c.sent); err != nil {
		return diagnose(body, reflect.TypeFor[reportRequest](), false)
	}
	downloads, plays, err := c.sent.read(&c.report)
	if err != nil {
		return err
	}
	receipt, err := o.Feed.Report(&c.report)
	if errors.Is(err, feed.ErrNotStored) {
		// Anyone may call, so the cause is for the log alone.
		o.storeFaults.Do(func() { o.Log.Error("reports are being refused", "error", err) })
		w.Header().Set("Retry-After", "30")
		return refuse(http.StatusServiceUnavailable, "plays: could not be stored, and none was counted; send the report again later")
	}
	if err != nil {
		return refuse(http.StatusUnauthorized, "ticket: %v", err)
	}

	list := appendOverLimit(appendDownloadSkips(nil, receipt.Downloads), "downloads", downloads)
	for _, s := range receipt.Plays {
		list = append(list, skip("plays", s.Index, s.Reason))
	}
	list = appendOverLimit(list, "plays", plays)
	o.Metrics.countSkips(list)
	return c.send(w, &reportAnswer{list})
}

func appendOverLimit(list []skipped, name string, entries int) []skipped {
	for i := maxEntries; i < entries; i++ {
		list = append(list, skip(name, i, overLimit))
	}
	return list
}

// read types the report, into out's memory, and says how many entries it saw.
func (r *reportRequest) read(out *feed.Report) (downloads, plays int, err error) {
	var ok bool
	name, _ := r.Network.text() // anything else is unknown
	network := bandwidth.ParseNetwork(name)
	readDownload := func(d *download, f *fields) bandwidth.Download { return d.read(f, network) }
	if downloads, ok = readEntries(&out.Downloads, r.Downloads, readDownload); !ok {
		return 0, 0, badRequest("downloads: must be a list")
	}
	if plays, ok = readEntries(&out.Plays, r.Plays, (*play).read); !ok {
		return 0, 0, badRequest("plays: must be a list")
	}
	if out.Ticket, ok = r.Ticket.text(); !ok {
		return 0, 0, refuse(http.StatusUnauthorized, "ticket: is required, and must be a string from an answer of /rerank")
	}
	return downloads, plays, nil
}

// readEntries overwrites out with the entries that are within the limit. One
// that is malformed keeps its place as a zero value, which feed skips as invalid.
func readEntries[Wire, Entry any](out *[]Entry, list value, read func(*Wire, *fields) Entry) (seen int, isList bool) {
	*out = (*out)[:0]
	if list.absent() {
		return 0, true
	}
	node := ast.NewRaw(view(list))
	entries, err := node.Values()
	if err != nil {
		return 0, false
	}
	for entry := (ast.Node{}); seen < maxNamed && entries.Next(&entry); seen++ {
		if seen >= maxEntries {
			continue
		}
		var wire Wire
		var typed Entry
		if raw, err := entry.Raw(); err == nil && lenientJSON.UnmarshalFromString(raw, &wire) == nil {
			var f fields
			if got := read(&wire, &f); f.fault == nil {
				typed = got
			}
		}
		*out = append(*out, typed)
	}
	return seen, true
}

func (p *play) read(f *fields) feed.Play {
	ticket, _ := p.Ticket.text()
	return feed.Play{Ticket: ticket, Figures: playback.Figures{
		StartupMs:     f.number("startup_ms", p.StartupMs),
		Stalls:        f.whole("stalls", p.Stalls),
		LargeSwitches: f.whole("large_switches", p.LargeSwitches),
		DegradedShare: f.number("degraded_share", p.DegradedShare),
	}}
}
