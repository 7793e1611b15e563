package rerank

import "math"

// topK keeps the highest-valued options that one list could hold together: so many in
// all, one of a video, and no more of a group than it has room for. Those limits nest,
// so it is exact to swap each newcomer for the weakest member that stands in its way.
type topK struct {
	members []member // highest first; among equals the earlier one leads
	limit   int
	options []option // nil if only the limit binds, and then ids need not be options
	room    []int
}

type member struct {
	value            float64
	id, video, group int32
}

// reset empties it, for values that only the limit binds.
func (t *topK) reset(limit int) { t.members, t.limit, t.options = t.members[:0], limit, nil }

// resetUnder empties it, for options under constraints. It does not change room.
func (t *topK) resetUnder(c *constraints, room []int, limit int) {
	t.reset(limit)
	if c.exclusive {
		t.options, t.room = c.options, room
	}
}

// threshold is the value that a newcomer must beat, whatever its option.
func (t *topK) threshold() float64 {
	switch {
	case len(t.members) < t.limit:
		return math.Inf(-1)
	case t.limit == 0:
		return math.Inf(1)
	}
	return t.members[t.limit-1].value
}

func (t *topK) admits(value float64) bool { return value > t.threshold() }

// add says whether it took a value that admits has passed.
func (t *topK) add(value float64, id int32) bool {
	in, out := member{value: value, id: id}, len(t.members)
	if t.options != nil {
		in.video, in.group = t.options[id].video, int32(t.options[id].group)
		out = t.conflict(in)
		if t.room[in.group] == 0 || out < len(t.members) && value <= t.members[out].value {
			return false
		}
	}
	if out == t.limit {
		out--
	} else if out == len(t.members) {
		t.members = append(t.members, in)
	}
	members := t.members
	for ; out > 0 && members[out-1].value < value; out-- {
		members[out] = members[out-1]
	}
	members[out] = in
	return true
}

// conflict finds the member of the same video, or the weakest of a full group. With neither, it gives the end.
func (t *topK) conflict(in member) int {
	room := t.room[in.group]
	for at := range t.members {
		if m := &t.members[at]; m.group == in.group {
			room--
			if room == 0 || m.video == in.video {
				return at
			}
		}
	}
	return len(t.members)
}

// keep appends the options that some best list may need. It takes items that are cheapest
// first, and dearer than all that it has had before. An item that is refused can always
// give its place in a list to an earlier one, at no loss.
func (t *topK) keep(kept, sorted []item) []item {
	for _, it := range sorted {
		if t.admits(it.score) && t.add(it.score, it.option) {
			kept = append(kept, it)
		}
	}
	return kept
}
