package handlers

import (
	"bytes"
	"cmp"

	"feedfit/handlers/problem"
	"feedfit/rerank"
)

// refuseLongLists keeps a list that is far too long from being decoded. The real decoding names any other fault.
func refuseLongLists(body []byte) error {
	// No list is longer than the commas allow, and they cost next to nothing to count.
	const mostCommas = 12 * rerank.MaxCandidates
	if len(body) <= mostCommas || bytes.Count(body, []byte(",")) <= mostCommas {
		return nil
	}
	var lengths rerankLengths
	_ = lenientJSON.UnmarshalFromString(view(body), &lengths)
	err := checkLengths(int(lengths.Candidates.longest), int(lengths.Downloads), int(lengths.Queued))
	if fault := lengths.Candidates.ladders.fault; err == nil && fault != nil {
		return fault
	}
	return err
}

// checkLengths comes before the lists are read, since one that is too long has outgrown its blanks.
func checkLengths(candidates, downloads, queued int) error {
	if long := cmp.Or(
		rerank.CheckLength(rerank.Field{Name: "candidates"}, candidates, rerank.MaxCandidates),
		rerank.CheckLength(rerank.Field{Name: "downloads"}, downloads, maxEntries),
		rerank.CheckLength(rerank.Field{Name: "queued"}, queued, rerank.MaxQueued),
	); long != nil {
		return problem.BadRequest("%v", long)
	}
	return nil
}

// rerankLengths measures the lists in next to no memory.
type rerankLengths struct {
	Candidates candidateLengths `json:"candidates"`
	Downloads  longest          `json:"downloads"`
	Queued     longest          `json:"queued"`
}

type candidateLengths struct {
	longest longest
	ladders fields
}

type ladderLength struct {
	Renditions longest `json:"renditions"`
}

// UnmarshalJSON measures the ladders only if the candidates are few enough to decode.
func (c *candidateLengths) UnmarshalJSON(list []byte) error {
	var ladders []ladderLength
	if c.longest.add(list); c.longest <= rerank.MaxCandidates {
		_ = lenientJSON.UnmarshalFromString(view(list), &ladders)
	}
	for i, ladder := range ladders {
		c.ladders.list, c.ladders.index = "candidates", i
		c.ladders.fits("renditions", int(ladder.Renditions), rerank.MaxRenditions)
	}
	return nil
}

// longest is the length of a list, or of the longest if its key is repeated. A short list is not counted.
type longest int

// UnmarshalJSON cannot fail.
func (n *longest) UnmarshalJSON(list []byte) error {
	n.add(list)
	return nil
}

func (n *longest) add(list value) {
	const ladderCommas = 6 * rerank.MaxRenditions
	if bytes.Count(list, []byte(",")) >= ladderCommas {
		*n = max(*n, longest(list.entries()))
	}
}
