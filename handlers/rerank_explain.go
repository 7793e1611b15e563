package handlers

import (
	"math"

	"feedfit/handlers/feed"
	"feedfit/rerank"
)

type explanation struct {
	Plan       worth             `json:"plan"`
	Top        worth             `json:"top"`
	LeftOut    []leftOut         `json:"left_out"`
	PendingMs  int64             `json:"pending_ms,omitempty"`
	Pins       []pinCost         `json:"pins,omitempty"`
	Renditions []renditionChoice `json:"renditions,omitempty"`
}

type worth struct {
	OnTime   float64 `json:"on_time_score"`
	Expected float64 `json:"expected_score"`
}

type leftOut struct {
	ID         value         `json:"id"`
	Index      int           `json:"index"`
	Reason     rerank.Reason `json:"reason"`
	TransmitMs int64         `json:"transmit_ms"`
	Group      value         `json:"group,omitempty"`
}

type pinCost struct {
	ID         value `json:"id"`
	Index      int   `json:"index"`
	Pin        int   `json:"pin"`
	TransmitMs int64 `json:"transmit_ms"`
}

type renditionChoice struct {
	ID         value     `json:"id"`
	Index      int       `json:"index"`
	Rendition  value     `json:"rendition"`
	PassedOver []leftOut `json:"passed_over"`
}

func explain(sent *rerankRequest, ids renditionIDs, result *feed.Answer, videos []video) *explanation {
	from := result.Explanation
	e := &explanation{Plan: worth(from.Plan), Top: worth(from.Top), PendingMs: int64(math.Round(result.PendingMs))}
	entry := func(id value, out rerank.LeftOut) leftOut {
		return leftOut{ID: id, Index: out.Index, Reason: out.Reason, TransmitMs: int64(math.Round(out.TransmitMs))}
	}
	for i, out := range from.LeftOut {
		if e.LeftOut = append(e.LeftOut, entry(sent.Candidates[out.Index].ID, out)); out.Reason == rerank.GroupFull {
			e.LeftOut[i].Group = *sent.Candidates[out.Index].Group
		}
	}
	for place, v := range videos {
		if !math.IsNaN(sent.Candidates[v.Index].Pin) {
			e.Pins = append(e.Pins, pinCost{v.ID, v.Index, place, v.TransmitMs})
		}
		if v.Rendition == nil {
			continue
		}
		choice := renditionChoice{ID: v.ID, Index: v.Index, Rendition: v.Rendition}
		for _, out := range from.PassedOver[place] {
			choice.PassedOver = append(choice.PassedOver, entry(ids[v.Index][out.Index], out))
		}
		e.Renditions = append(e.Renditions, choice)
	}
	return e
}
