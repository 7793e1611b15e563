package handlers

import (
	"feedfit/handlers/feed"
	"feedfit/rerank"
)

type explanation struct {
	Plan       worth             `json:"plan"`
	Top        worth             `json:"top"`
	Costs      *prices           `json:"costs,omitempty"`
	LeftOut    []leftOut         `json:"left_out"`
	PendingMs  int64             `json:"pending_ms,omitempty"`
	Pins       []pinCost         `json:"pins,omitempty"`
	Renditions []renditionChoice `json:"renditions,omitempty"`
}

type prices struct {
	WaitSecond float64 `json:"wait_second"`
	Megabyte   float64 `json:"megabyte"`
}

type worth struct {
	OnTime       float64  `json:"on_time_score"`
	Expected     float64  `json:"expected_score"`
	WaitMs       *int64   `json:"wait_ms,omitempty"`
	PreloadBytes *int64   `json:"preload_bytes,omitempty"`
	FetchBytes   *int64   `json:"fetch_bytes,omitempty"`
	PStay        *float64 `json:"p_stay,omitempty"`
}

type leftOut struct {
	ID         value         `json:"id"`
	Index      int           `json:"index"`
	Reason     rerank.Reason `json:"reason"`
	TransmitMs *int64        `json:"transmit_ms,omitempty"`
	Kbps       *int64        `json:"bitrate_kbps,omitempty"`
	Group      value         `json:"group,omitempty"`
}

type pinCost struct {
	ID         value  `json:"id"`
	Index      int    `json:"index"`
	Pin        int    `json:"pin"`
	TransmitMs *int64 `json:"transmit_ms,omitempty"`
	WaitMs     *int64 `json:"wait_ms,omitempty"`
}

type renditionChoice struct {
	ID         value     `json:"id"`
	Index      int       `json:"index"`
	Rendition  value     `json:"rendition"`
	PassedOver []leftOut `json:"passed_over"`
}

func worthOf(from rerank.Worth, mode rerank.Mode) worth {
	w := worth{OnTime: from.OnTime, Expected: from.Expected}
	if mode == rerank.Stream {
		w.WaitMs, w.PreloadBytes = new(whole(from.WaitMs)), new(whole(from.PreloadBytes))
		w.FetchBytes, w.PStay = new(whole(from.FetchBytes)), new(thousandths(from.PStay))
	}
	return w
}

func explain(sent *rerankRequest, req *feed.Request, result *feed.Answer, videos []video) *explanation {
	from, link := result.Explanation, rerank.Link{Kbps: result.Forecast.Kbps, RTTMs: result.Forecast.RTTMs}
	e := &explanation{
		Plan: worthOf(result.Worth, req.Mode), Top: worthOf(result.TopWorth, req.Mode),
		LeftOut: []leftOut{}, PendingMs: pendingMs(req, result),
	}
	if c := result.Costs; c.WaitSecond.Set {
		e.Costs = &prices{c.WaitSecond.Value, c.Megabyte.Value}
	}
	entry := func(id value, out rerank.LeftOut) leftOut {
		if req.Mode == rerank.Stream {
			return leftOut{ID: id, Index: out.Index, Reason: out.Reason, Kbps: new(whole(out.Kbps))}
		}
		return leftOut{ID: id, Index: out.Index, Reason: out.Reason, TransmitMs: new(whole(link.TransmitMs(out.Bytes)))}
	}
	for i, out := range from.LeftOut {
		e.LeftOut = append(e.LeftOut, entry(sent.Candidates[out.Index].ID, out))
		group := sent.Candidates[out.Index].Group
		if group != nil && (out.Reason == rerank.GroupFull || out.Reason == rerank.GroupGap) {
			e.LeftOut[i].Group = *group
		}
	}
	for place, v := range videos {
		if req.Videos[v.Index].Pinned {
			e.Pins = append(e.Pins, pinCost{v.ID, v.Index, place, v.TransmitMs, v.WaitMs})
		}
		if v.Rendition == nil {
			continue
		}
		choice := renditionChoice{ID: v.ID, Index: v.Index, Rendition: v.Rendition, PassedOver: []leftOut{}}
		for _, out := range from.PassedOver[place] {
			choice.PassedOver = append(choice.PassedOver, entry(sent.Candidates[v.Index].Renditions[out.Index].ID, out))
		}
		e.Renditions = append(e.Renditions, choice)
	}
	return e
}
