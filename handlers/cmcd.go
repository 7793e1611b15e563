package handlers

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"feedfit/bandwidth"
	"feedfit/handlers/admission"
	"feedfit/handlers/cmcd"
	"feedfit/handlers/endpoint"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
)

// What became of a line, beside package bandwidth's reasons.
const (
	lineUsed     = "used"
	noThroughput = "no_throughput"
	noClient     = "no_client"
)

const maxLineBytes = 16 << 10

type cmcdAnswer struct {
	Lines   map[string]int `json:"lines"` // by outcome
	Skipped []skipped      `json:"skipped"`
}

// lineOutcome is the zero value for a blank line.
type lineOutcome struct{ reason, detail string }

// clientLines are the usable lines of one client.
type clientLines struct {
	client      bandwidth.ClientKey
	region      string // the last that a line named
	throughputs []bandwidth.Throughput
	places      []int // of the throughputs, in the body
}

// cmcdRoute serves both forms of /cmcd. A ticket in the query marks a player's own report.
func (s server) cmcdRoute() http.HandlerFunc {
	admitted := func(read cmcdReader) endpoint.Func {
		return s.Gate.AdmitReports(func(w http.ResponseWriter, r *http.Request) error { return s.serveCMCD(read, w, r) })
	}
	writer := newLogWriter(s.Feed)
	events := endpoint.FromAnyOrigin(s.Metrics.measure("cmcd", admitted(s.takeEvents)))
	log := s.Metrics.measure("cmcd_log", admission.RequireKey(s.Keys, "FEEDFIT_API_KEY", admitted(writer.takeLog)))
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		if r.Method == http.MethodGet || r.URL.Query().Has("ticket") {
			return events(w, r)
		}
		return log(w, r)
	})
}

// cmcdReader records a body's lines, and says what became of each.
type cmcdReader func(r *http.Request, body string) ([]lineOutcome, error)

var cmcdBuffers = sync.Pool{New: func() any { return new(buffers) }}

func (s server) serveCMCD(take cmcdReader, w http.ResponseWriter, r *http.Request) error {
	b := cmcdBuffers.Get().(*buffers)
	defer func() {
		if b.in.Release(); b.worthPooling() {
			cmcdBuffers.Put(b)
		}
	}()
	body, err := b.in.Read(r, &s.Gate.ReportBodies)
	if err != nil {
		return err
	}
	outcomes, err := take(r, view(body))
	if errors.Is(err, feed.ErrNotStored) {
		s.storeFaults.Do(func() { endpoint.Log(s.Log, w, r).Error("CMCD is being refused", "error", err) })
		return errNotStored
	} else if err != nil {
		return err
	}
	answer := cmcdAnswer{Lines: map[string]int{}, Skipped: []skipped{}}
	for i, o := range outcomes {
		if o.reason == "" {
			continue
		}
		answer.Lines[o.reason]++
		if o.reason != lineUsed && len(answer.Skipped) < maxNamed {
			entry := skip("lines", i, o.reason)
			if o.detail != "" {
				entry.Detail = entry.Field + strings.ToValidUTF8(o.detail, "\uFFFD")
			}
			answer.Skipped = append(answer.Skipped, entry)
		}
	}
	for reason, lines := range answer.Lines {
		s.Metrics.cmcdLines.WithLabelValues(reason).Add(float64(lines))
	}
	w.Header().Set("Cache-Control", "no-store")
	return b.send(w, r, &answer)
}

// takeEvents takes a player's event report. Shaka before 5.2 sends each event in the query of a GET.
func (s server) takeEvents(r *http.Request, body string) ([]lineOutcome, error) {
	query := r.URL.Query()
	t, err := s.Feed.OpenTicket(query.Get("ticket"))
	if errors.Is(err, feed.ErrNotStored) {
		return nil, err
	} else if err != nil {
		return nil, problem.New(http.StatusUnauthorized, "ticket: %v", err)
	}
	admission.Authenticated(r, admission.Ticket)
	now := s.Feed.Now()
	if err := s.Gate.BeginReport(t.Client, len(body), now); err != nil {
		return nil, err
	}
	defer s.Gate.EndReport()
	if r.Method == http.MethodGet {
		body = query.Get("CMCD")
	}

	var outcomes []lineOutcome
	lines, network := clientLines{client: t.Client}, bandwidth.ParseDownloadNetwork(query.Get("network"))
	for line := range strings.Lines(body) {
		place := len(outcomes)
		if place == maxNamed {
			break
		}
		outcomes = append(outcomes, readEvent(strings.TrimSpace(line), place, &lines))
	}
	placeEvents(lines.throughputs, t.Issued, now, network)
	return outcomes, lines.record(s.Feed, now, outcomes)
}

func readEvent(line string, place int, into *clientLines) lineOutcome {
	switch {
	case line == "":
		return lineOutcome{}
	case place >= maxEntries:
		return lineOutcome{reason: overLimit}
	case len(line) > maxLineBytes:
		return tooLongLine
	}
	t, err := cmcd.Parse(line)
	if err != nil {
		return outcomeOf(err, "")
	}
	return into.add(t, place)
}

var tooLongLine = lineOutcome{string(bandwidth.Invalid), ": is longer than 16 KiB"}

// outcomeOf words an error of package cmcd, which is about the named field of a line.
func outcomeOf(err error, field string) lineOutcome {
	if errors.Is(err, cmcd.ErrNoThroughput) {
		return lineOutcome{reason: noThroughput}
	}
	return lineOutcome{string(bandwidth.Invalid), field + ": " + err.Error()}
}

// placeEvents gives events their network, and their time by our clock. A report cannot be from before its
// ticket or after now, so if it says so, the player's clock is wrong, and the report is taken to be fresh.
func placeEvents(events []bandwidth.Throughput, issued, now time.Time, network bandwidth.Network) {
	var newestMs, behindMs int64
	for _, e := range events {
		newestMs = max(newestMs, e.PlayerMs)
	}
	if newestMs < issued.UnixMilli() || newestMs > now.UnixMilli() {
		behindMs = now.UnixMilli() - newestMs
	}
	for i := range events {
		e := &events[i]
		e.Network, e.Time = network, time.UnixMilli(e.PlayerMs+behindMs)
		if e.PlayerMs == 0 { // With no ts, the lines' order is all that is known.
			e.Time = now.Add(time.Duration(i+1-len(events)) * time.Millisecond)
		}
	}
}

func (c *clientLines) add(t bandwidth.Throughput, place int) lineOutcome {
	c.throughputs, c.places = append(c.throughputs, t), append(c.places, place)
	return lineOutcome{reason: lineUsed}
}

// record stores the lines, and corrects the outcomes of those that the history did not use.
func (c *clientLines) record(service *feed.Service, now time.Time, outcomes []lineOutcome) error {
	if len(c.places) == 0 {
		return nil
	}
	skips, err := service.RecordThroughputs(c.client, now, c.throughputs, c.region)
	for _, s := range skips {
		outcomes[c.places[s.Index]].reason = string(s.Reason)
	}
	return err
}
