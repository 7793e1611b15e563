package feed

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"feedfit/rerank"
)

var idSeed = maphash.MakeSeed()

// distinct is a request's candidates with each id once, the first.
type distinct struct {
	candidates []rerank.Candidate
	places     []int // of each candidate, in the request
	repeats    []int // places of the others

	// An open-addressed set of places, plus one. Unlike a map, it is cleared
	// at the size of this request and not of the largest so far.
	table []int32
}

func (d *distinct) collect(all []Candidate) {
	d.candidates, d.places, d.repeats = d.candidates[:0], d.places[:0], d.repeats[:0]
	size := 4 << bits.Len(uint(len(all)))
	d.table = slices.Grow(d.table[:0], size)[:size]
	clear(d.table)
	for place := range all {
		c := &all[place]
		at := int(maphash.String(idSeed, c.ID)) & (size - 1)
		for d.table[at] != 0 && all[d.table[at]-1].ID != c.ID {
			at = (at + 1) & (size - 1)
		}
		if d.table[at] != 0 {
			d.repeats = append(d.repeats, place)
			continue
		}
		d.table[at] = int32(place + 1)
		d.candidates = append(d.candidates, rerank.Candidate{Score: c.Score, Bytes: c.Bytes})
		d.places = append(d.places, place)
	}
}
