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
	err := checkLengths(lengths.Candidates.longest, int(lengths.Downloads), int(lengths.Queued))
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
	longest int
	ladders fields // with the first that is too long
}

// UnmarshalJSON leaves faults for the real decoding to name.
func (c *candidateLengths) UnmarshalJSON(list []byte) error {
	const ladderCommas = 6 * rerank.MaxRenditions // A candidate with fewer is not worth opening.
	if list[0] != '[' {
		return nil
	}
	c.ladders.list, c.ladders.index = "candidates", 0
	for candidate := range value(list).elements() {
		if bytes.Count(candidate, []byte(",")) >= ladderCommas {
			c.checkLadder(candidate)
		}
		c.ladders.index++
	}
	c.longest = max(c.longest, c.ladders.index)
	return nil
}

func (c *candidateLengths) checkLadder(candidate value) {
	for name, member := range candidate.members() {
		if name == "renditions" {
			c.ladders.fits(name, member.entries(), rerank.MaxRenditions)
		}
	}
}

// longest is the length of a list, or of the longest if its key is repeated.
type longest int

// UnmarshalJSON leaves faults for the real decoding to name.
func (n *longest) UnmarshalJSON(list []byte) error {
	*n = max(*n, longest(value(list).entries()))
	return nil
}
