package loadtest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"unsafe"

	"github.com/bytedance/sonic"
	"github.com/bytedance/sonic/encoder"
	"github.com/go-chi/chi/v5"

	"feedfit/rerank"
)

// request is the part of /rerank's body that the benchmark sends.
type request[Candidate any] struct {
	ClientID    string      `json:"client_id"`
	Device      string      `json:"device"`
	Network     string      `json:"network"`
	Count       int         `json:"count"`
	DeadlineMs  float64     `json:"deadline_ms,omitempty"`
	Strategy    string      `json:"strategy,omitempty"`
	MaxPerGroup int         `json:"max_per_group,omitempty"`
	Player      *player     `json:"player,omitempty"`
	Downloads   []download  `json:"downloads,omitempty"`
	Queued      []queued    `json:"queued,omitempty"`
	Candidates  []Candidate `json:"candidates"`
}

type player struct {
	SegmentMs float64 `json:"segment_ms"`
	Picks     string  `json:"picks"`
}

type download struct {
	Bytes      int64   `json:"bytes"`
	DurationMs float64 `json:"duration_ms"`
	TTFBMs     float64 `json:"ttfb_ms"`
}

type candidate struct {
	ID        string  `json:"id"`
	Score     float64 `json:"score"`
	SizeBytes int64   `json:"size_bytes,omitempty"`
}

// length is what stream mode adds to a candidate.
type length struct {
	DurationMs float64 `json:"duration_ms,omitempty"`
	WatchMs    float64 `json:"watch_ms,omitempty"`
}

type queued struct {
	length
	SizeBytes   int64 `json:"size_bytes"`
	CachedBytes int64 `json:"cached_bytes"`
}

// The other kinds of candidate are apart, so that the floor pays for their fields only where they are sent.

type streamCandidate struct {
	candidate
	length
}

type ruledCandidate struct {
	streamCandidate
	Renditions []rendition `json:"renditions"`
	Group      string      `json:"group"`
	Pin        int         `json:"pin,omitempty"`
}

type rendition struct {
	candidate
	Kbps float64 `json:"bitrate_kbps"`
}

type answer[Candidate any] struct {
	Videos []Candidate `json:"videos"`
}

func send(w http.ResponseWriter, body []byte, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body)
}

// Floor is the least that a re-ranker on chi and sonic must do: it decodes the
// request and encodes its first candidates, in pooled memory and with no copy.
func Floor() http.Handler { return floor(func(all []candidate) { clear(all) }) }

// StreamFloor is Floor for candidates with lengths.
func StreamFloor() http.Handler { return floor(func(all []streamCandidate) { clear(all) }) }

// RuledFloor is Floor for candidates with renditions, groups and pins.
func RuledFloor() http.Handler {
	return floor(func(all []ruledCandidate) {
		for i, c := range all {
			clear(c.Renditions)
			all[i] = ruledCandidate{Renditions: c.Renditions[:0]}
		}
	})
}

func floor[Candidate any](blank func([]Candidate)) http.Handler {
	type call struct {
		in     bytes.Buffer
		out    []byte
		req    request[Candidate]
		answer answer[Candidate]
	}
	calls := sync.Pool{New: func() any { return new(call) }}
	router := chi.NewRouter()
	router.Post("/rerank", func(w http.ResponseWriter, r *http.Request) {
		c := calls.Get().(*call)
		defer calls.Put(c)
		c.in.Reset()
		blank(c.req.Candidates)
		c.req, c.out = request[Candidate]{Queued: c.req.Queued[:0], Candidates: c.req.Candidates[:0]}, c.out[:0]
		_, err := c.in.ReadFrom(r.Body)
		if err == nil {
			err = sonic.UnmarshalString(unsafe.String(unsafe.SliceData(c.in.Bytes()), c.in.Len()), &c.req)
		}
		if err == nil {
			c.answer.Videos = c.req.Candidates[:min(c.req.Count, len(c.req.Candidates))]
			err = encoder.EncodeInto(&c.out, &c.answer, 0)
		}
		send(w, c.out, err)
	})
	return router
}

// Textbook is a re-ranker as first written: encoding/json, each client's last
// download for its bandwidth, and a Table with the count in it.
func Textbook() http.Handler {
	var (
		mu    sync.Mutex
		links = map[string]rerank.Link{}
		table Table
	)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req request[candidate]
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
			send(w, nil, err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for _, d := range req.Downloads {
			links[req.ClientID] = rerank.Link{Kbps: 8 * float64(d.Bytes) / (d.DurationMs - d.TTFBMs), RTTMs: d.TTFBMs}
		}
		var list answer[candidate]
		if link, measured := links[req.ClientID]; measured {
			task := rerank.Request{Count: req.Count, DeadlineMs: req.DeadlineMs, Link: link}
			for _, c := range req.Candidates {
				only := rerank.Rendition{Score: c.Score, Bytes: float64(c.SizeBytes)}
				task.Videos = append(task.Videos, rerank.Video{Renditions: []rerank.Rendition{only}})
			}
			for _, pick := range table.Solve(&task, true) {
				list.Videos = append(list.Videos, req.Candidates[pick])
			}
		}
		body, err := json.Marshal(list)
		send(w, body, err)
	})
}
