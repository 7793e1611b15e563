package handlers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"net/http"
	"slices"
	"strings"

	"feedfit/bandwidth"
	"feedfit/handlers/feed"
	"feedfit/handlers/problem"
	"feedfit/handlers/ticket"
	"feedfit/playback"
)

const (
	// maxNamed is how many entries of a list are looked at, and so bounds the
	// answer. Those past maxEntries are only named as over the limit.
	maxNamed = 1024
	// maxFields is how many fields a report, or one of its entries, may have. Unknown and repeated ones count.
	maxFields = 128
)

// reportRequest leaves its lists undecoded. They are read an entry at a time,
// so that a bad entry costs only itself, and a huge list is never stored.
//
// A report comes from anyone, so it is split by scan.go, which takes one pass over a body
// of any shape. The tags of its types are checked against the OpenAPI document.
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
	WatchMs       value `json:"watch_ms"`
	StallMs       value `json:"stall_ms"`
	Bytes         value `json:"bytes"`
	Outcome       value `json:"outcome"`
	BitrateKbps   value `json:"bitrate_kbps"`
	Part          value `json:"part"`
}

// field gives where a member goes, or nil if it is unknown. An entry's may have the camel-case name that protobuf's
// JSON gives it, since ignoring those would make a bad play a perfect one.
func (r *reportRequest) field(name string) *value {
	switch name {
	case "ticket":
		return &r.Ticket
	case "network":
		return &r.Network
	case "downloads":
		return &r.Downloads
	case "plays":
		return &r.Plays
	}
	return nil
}

func (d *download) field(name string) *value {
	switch name {
	case "bytes":
		return &d.Bytes
	case "duration_ms", "durationMs":
		return &d.DurationMs
	case "ttfb_ms", "ttfbMs":
		return &d.TTFBMs
	case "age_ms", "ageMs":
		return &d.AgeMs
	case "cached":
		return &d.Cached
	case "network":
		return &d.Network
	}
	return nil
}

func (p *play) field(name string) *value {
	switch name {
	case "ticket":
		return &p.Ticket
	case "startup_ms", "startupMs":
		return &p.StartupMs
	case "stalls":
		return &p.Stalls
	case "large_switches", "largeSwitches":
		return &p.LargeSwitches
	case "degraded_share", "degradedShare":
		return &p.DegradedShare
	case "watch_ms", "watchMs":
		return &p.WatchMs
	case "stall_ms", "stallMs":
		return &p.StallMs
	case "bytes":
		return &p.Bytes
	case "outcome":
		return &p.Outcome
	case "bitrate_kbps", "bitrateKbps":
		return &p.BitrateKbps
	case "part":
		return &p.Part
	}
	return nil
}

// splitObject calls keep with each of an object's members. It returns what the object should have been, or "".
func splitObject(object value, keep func(name string, member value)) (want string) {
	if len(object) == 0 || object[0] != '{' {
		return "an object"
	}
	count := 0
	for name, member := range object.members() {
		count++
		if count > maxFields {
			return fmt.Sprintf("an object of at most %d fields", maxFields)
		}
		keep(name, member)
	}
	return ""
}

var errNoTicket = problem.New(http.StatusUnauthorized,
	"ticket: is required, and must be a string from an answer of /rerank")

// split overwrites r with a body that is not yet known to be JSON, and gives the text of its ticket.
func (r *reportRequest) split(body []byte) (string, *problem.Details) {
	*r = reportRequest{}
	want := splitObject(bytes.TrimLeft(body, " \t\r\n"), func(name string, member value) {
		if into := r.field(name); into != nil {
			*into = member
		}
	})
	switch {
	case want != "":
		return "", problem.BadRequest("body: must be %s", want)
	case !r.Downloads.absent() && r.Downloads[0] != '[':
		return "", problem.BadRequest("downloads: must be a list")
	case !r.Plays.absent() && r.Plays[0] != '[':
		return "", problem.BadRequest("plays: must be a list")
	case len(r.Ticket) > ticket.MaxText:
		return "", errNoTicket
	}
	text, isText := r.Ticket.text()
	if !isText {
		return "", errNoTicket
	}
	return text, nil
}

// network is unknown if it is of any type but a string.
func (r *reportRequest) network() bandwidth.Network {
	name, _ := r.Network.text()
	return bandwidth.ParseDownloadNetwork(name)
}

// appendDownloads appends an entry for each download within the limit. One
// that is malformed keeps its place as a zero value, which feed skips as invalid.
func (r *reportRequest) appendDownloads(out []bandwidth.Download, reader *entryReader) []bandwidth.Download {
	network := r.network()
	sent := &reader.download
	for entry := range reader.entries("downloads", r.Downloads) {
		*sent = download{}
		reader.split(entry, sent.field)
		out = append(out, unlessFaulty(reader, sent.read(&reader.fields, network)))
	}
	return out
}

// appendPlays is appendDownloads for plays.
func (r *reportRequest) appendPlays(out []feed.Play, reader *entryReader) []feed.Play {
	sent := &reader.play
	for entry := range reader.entries("plays", r.Plays) {
		*sent = play{}
		reader.split(entry, sent.field)
		out = append(out, unlessFaulty(reader, sent.read(&reader.fields)))
	}
	return out
}

// entryReader reads one of a report's lists, and remembers what was wrong with its entries.
type entryReader struct {
	fields
	count   int      // the list's length, up to maxNamed
	details []string // the fault of each entry within the limit, or ""

	// The entry that is being read is one of these.
	download download
	play     play
}

// entries yields those within the limit, and notes the fault that reading each one leaves.
func (r *entryReader) entries(name string, list value) iter.Seq[value] {
	return func(yield func(value) bool) {
		r.count, r.details = 0, r.details[:0]
		if list.absent() {
			return
		}
		for entry := range list.elements() {
			if r.count < maxEntries {
				r.fields = fields{list: name, index: r.count}
				if !yield(entry) {
					return
				}
				r.details = append(r.details, r.detail())
			}
			r.count++
			if r.count == maxNamed {
				return
			}
		}
	}
}

func (r *entryReader) detail() string {
	if r.fault == nil {
		return ""
	}
	return strings.ToValidUTF8(r.fault.Detail, "\uFFFD") // It quotes the caller's text.
}

// split puts an entry's members where field says.
func (r *entryReader) split(entry value, field func(name string) *value) {
	want := splitObject(entry, func(name string, member value) {
		into := field(name)
		if into == nil || member.absent() {
			return
		}
		if name != "ticket" && name != "network" {
			member = unquotedNumber(member)
		}
		if isExtremeNumber(member) {
			r.fail(name, member, "written in at most 100 characters, with an exponent from -99 to 99")
		} else {
			*into = member
		}
	})
	if want != "" {
		r.fault = problem.BadRequest("%s[%d]: must be %s", r.list, r.index, want)
	}
}

// unquotedNumber reads a number in a string, which is how protobuf's JSON writes a 64-bit one.
func unquotedNumber(v value) value {
	if len(v) > 2 && v[0] == '"' && isNumber(v[1:]) && json.Valid(v[1:len(v)-1]) {
		return v[1 : len(v)-1]
	}
	return v
}

func isNumber(v value) bool { return len(v) > 0 && (v[0] == '-' || '0' <= v[0] && v[0] <= '9') }

// isExtremeNumber is true of numbers that no player measures, and that can take strconv a thousand times as long.
func isExtremeNumber(v value) bool {
	const mostBytes, mostExponentDigits = 100, 2
	if !isNumber(v) {
		return false
	}
	e := slices.IndexFunc(v, func(c byte) bool { return c == 'e' || c == 'E' })
	return len(v) > mostBytes || e >= 0 && len(bytes.TrimLeft(v[e+1:], "+-0")) > mostExponentDigits
}

func unlessFaulty[Entry any](r *entryReader, entry Entry) (kept Entry) {
	if r.fault == nil {
		return entry
	}
	return kept
}

func (p *play) read(f *fields) feed.Play {
	text, _ := p.Ticket.text()
	if text == "" {
		f.fail("ticket", p.Ticket, "a string from an answer of /rerank")
	}
	part := uint16(f.wholeUpTo("part", orZero(p.Part), math.MaxUint16))
	return feed.Play{Ticket: text, Part: part, PlayMetrics: playback.PlayMetrics{
		StartupMs:     f.numberIn("startup_ms", orZero(p.StartupMs), 0, maxFigure),
		Stalls:        f.wholeUpTo("stalls", orZero(p.Stalls), maxFigure),
		LargeSwitches: f.wholeUpTo("large_switches", orZero(p.LargeSwitches), maxFigure),
		DegradedShare: f.numberIn("degraded_share", orZero(p.DegradedShare), 0, 1),
	}, Viewing: playback.Viewing{
		WatchMs:     optional(p.WatchMs, f.numberIn("watch_ms", orZero(p.WatchMs), 0, maxFigure)),
		StallMs:     optional(p.StallMs, f.numberIn("stall_ms", orZero(p.StallMs), 0, maxFigure)),
		Bytes:       optional(p.Bytes, float64(f.wholeUpTo("bytes", orZero(p.Bytes), maxFigure))),
		BitrateKbps: float32(f.numberIn("bitrate_kbps", orZero(p.BitrateKbps), 0, maxFigure)),
		Outcome:     readOutcome(f, p.Outcome),
	}}
}

// readOutcome also takes the names that protobuf's style guide gives an enum's values, such as OUTCOME_PLAYED.
func readOutcome(f *fields, sent value) playback.Outcome {
	name, isText := sent.text()
	name = strings.TrimPrefix(name, "OUTCOME_")
	outcome, known := playback.ParseOutcome(name)
	if !sent.absent() && (!isText || !known && name != "" && name != "UNSPECIFIED") {
		f.fail("outcome", sent, `"played", "left_waiting" or "error"`)
	}
	return outcome
}

func optional(sent value, figure float64) playback.Optional {
	return playback.Optional{Value: figure, Known: !sent.absent()}
}

// maxFigure is beyond any real play's figures, and within what a float64 counts exactly.
const maxFigure = 1e15

var zero = value("0")

// orZero allows for protobuf's JSON, which leaves zeros out.
func orZero(v value) value {
	if v.absent() {
		return zero
	}
	return v
}
