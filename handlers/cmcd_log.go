package handlers

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"feedfit/bandwidth"
	"feedfit/handlers/cmcd"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
)

const maxLogLines = 20_000

// logLine is one request in a CDN's log. Other fields are ignored.
type logLine struct {
	ClientID value `json:"client_id"`
	CMCD     value `json:"cmcd"`
	Time     value `json:"time"`
	AgeMs    value `json:"age_ms"`
	Network  value `json:"network"`
	Region   value `json:"region"`
}

// logWriter records CDNs' logs.
type logWriter struct {
	service *feed.Service
	slots   chan struct{} // one for each client being written, so that logs leave most of Valkey's calls to plans
}

func newLogWriter(service *feed.Service) *logWriter {
	return &logWriter{service, make(chan struct{}, 64)}
}

func (w *logWriter) takeLog(_ *http.Request, body string) ([]lineOutcome, error) {
	count := strings.Count(strings.TrimSpace(body), "\n") + 1
	if count > maxLogLines {
		return nil, problem.New(http.StatusRequestEntityTooLarge,
			"body: %d lines are more than the limit of %d", count, maxLogLines)
	}
	log := logReader{now: w.service.Now(), clients: map[bandwidth.ClientKey]*clientLines{}}
	outcomes := make([]lineOutcome, 0, count)
	for line := range strings.Lines(body) {
		if len(outcomes) < maxLogLines || strings.TrimSpace(line) != "" {
			outcomes = append(outcomes, log.read(strings.TrimSpace(line), len(outcomes)))
		}
	}
	var writes errgroup.Group
	for _, lines := range log.clients {
		w.slots <- struct{}{}
		writes.Go(func() error {
			defer func() { <-w.slots }()
			return lines.record(w.service, log.now, outcomes)
		})
	}
	return outcomes, writes.Wait()
}

// logReader sorts one body's lines by client.
type logReader struct {
	now     time.Time
	clients map[bandwidth.ClientKey]*clientLines
}

func (r *logReader) read(text string, place int) lineOutcome {
	var line logLine
	switch {
	case text == "":
		return lineOutcome{}
	case len(text) > maxLineBytes:
		return tooLongLine
	case text[0] != '{' || lenientJSON.UnmarshalFromString(text, &line) != nil:
		return lineOutcome{string(bandwidth.Invalid), ": must be one JSON object; a player's own report needs ?ticket="}
	}
	var f fields
	id, at, record := readClientID(&f, line.ClientID), line.readTime(&f, r.now), line.readRecord(&f)
	network := bandwidth.ParseDownloadNetwork(unlessDash(f.name("network", line.Network)))
	region := unlessDash(readRegion(&f, line.Region))
	if f.fault != nil {
		return lineOutcome{string(bandwidth.Invalid), "." + f.fault.Detail}
	}
	if unlessDash(id) == "" {
		return lineOutcome{reason: noClient}
	}
	t, err := cmcd.ParseLogged(record)
	if err != nil {
		return outcomeOf(err, ".cmcd")
	}
	t.Time, t.Network, t.PlayerMs = at, network, 0
	client := feed.KeyOf(id)
	if r.clients[client] == nil {
		r.clients[client] = &clientLines{client: client}
	}
	r.clients[client].region = cmp.Or(region, r.clients[client].region)
	return r.clients[client].add(t, place)
}

// unlessDash undoes a log's mark for a missing value.
func unlessDash(text string) string {
	if text == "-" {
		return ""
	}
	return text
}

// readRecord joins a list of header values.
func (l *logLine) readRecord(f *fields) string {
	if text, ok := l.CMCD.text(); ok {
		return text
	}
	var headers []string
	if l.CMCD.absent() || lenientJSON.Unmarshal(l.CMCD, &headers) != nil {
		f.fail("cmcd", l.CMCD, "a string, or a list of header values")
	}
	return strings.Join(headers, ",")
}

// readTime allows for a CDN's clock that is a little ahead of ours.
func (l *logLine) readTime(f *fields, now time.Time) time.Time {
	const mostAhead, longestAgeMs = 5 * time.Minute, 1e12
	if l.Time.absent() && !l.AgeMs.absent() {
		return now.Add(-time.Duration(f.numberIn("age_ms", l.AgeMs, 0, longestAgeMs) * float64(time.Millisecond)))
	}
	text, isText := l.Time.text()
	if !isText {
		text = view(l.Time)
	}
	at, ok := parseLogTime(text)
	if !ok {
		f.fail("time", l.Time, "in RFC 3339 or Unix time, unless there is an age_ms")
	} else if at.Sub(now) > mostAhead {
		f.refuse("time", "is %v in the future; check its time zone", at.Sub(now).Round(time.Second))
	}
	return at
}

// parseLogTime tells seconds, milliseconds, microseconds and nanoseconds apart by their size.
func parseLogTime(text string) (time.Time, bool) {
	const earliestSeconds, latestSeconds = 1e9, 1e10
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		at, err := time.Parse(time.RFC3339, text)
		return at, err == nil
	}
	for range 3 {
		if seconds >= latestSeconds {
			seconds /= 1000
		}
	}
	return time.UnixMilli(int64(1000*seconds + 0.5)), seconds >= earliestSeconds && seconds < latestSeconds
}
