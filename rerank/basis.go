package rerank

// basis keeps the highest-valued options that one list could hold together: so
// many in all, one of a video, and no more of a group than it has room for.
// Those limits nest, so swapping out the weakest rival of each newcomer is exact.
type basis struct {
	options []option
	room    []int
	limit   int
	entries []member // highest first; among equals the earlier one leads
}

type member struct {
	value                float64
	option, video, group int32
}

// reset takes each group's room, which it does not change.
func (b *basis) reset(options []option, room []int, limit int) {
	b.options, b.room, b.limit, b.entries = options, room, limit, b.entries[:0]
}

// admits is false for a value that add would not take, whatever its option.
func (b *basis) admits(value float64) bool {
	return len(b.entries) < b.limit || b.limit > 0 && value > b.entries[b.limit-1].value
}

// add says whether it took an option whose value admits has passed.
func (b *basis) add(value float64, o int32) bool {
	in := member{value, o, b.options[o].video, b.options[o].group}
	out, room := -1, b.room[in.group]
	if room == 0 {
		return false
	}
	for at := range b.entries {
		if b.entries[at].group != in.group {
			continue
		}
		if room--; room == 0 || b.entries[at].video == in.video {
			out = at
			break
		}
	}
	switch {
	case out >= 0 && value <= b.entries[out].value:
		return false
	case out < 0 && len(b.entries) < b.limit:
		b.entries = append(b.entries, member{})
		fallthrough
	case out < 0:
		out = len(b.entries) - 1
	}
	for ; out > 0 && b.entries[out-1].value < value; out-- {
		b.entries[out] = b.entries[out-1]
	}
	b.entries[out] = in
	return true
}

// keep appends the options that some best list of limit may need. It takes
// items that are quickest first, and slower than all that it has had before. One
// that the basis refuses can always give its place to an earlier one, at no loss.
func (b *basis) keep(kept, sorted []item) []item {
	for _, it := range sorted {
		if b.admits(it.score) && b.add(it.score, int32(it.index)) {
			kept = append(kept, it)
		}
	}
	return kept
}
