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
	hasTerms   bool  // some candidate has

	// An open-addressed set of places, plus one. Unlike a map, it is cleared
	// at the size of this request and not of the largest so far.
	table []uint16
}

func (d *distinct) collect(all []Candidate) {
	size := 8 << bits.Len(uint(len(all)))
	d.table = slices.Grow(d.table[:0], size)[:size]
	clear(d.table)
	// In locals, which the compiler keeps in registers.
	table, hasTerms, kept := d.table, false, 0
	candidates, places := slices.Grow(d.candidates[:0], len(all))[:len(all)], slices.Grow(d.places[:0], len(all))[:len(all)]
	d.repeats = d.repeats[:0]
	for place := range all {
		c := &all[place]
		at := int(maphash.String(idSeed, c.ID)) & (size - 1)
		for table[at] != 0 && all[table[at]-1].ID != c.ID {
			at = (at + 1) & (size - 1)
		}
		if table[at] != 0 {
			d.repeats = append(d.repeats, place)
			continue
		}
		table[at], hasTerms = uint16(place+1), hasTerms || c.Terms != nil
		candidates[kept], places[kept] = rerank.Candidate{Score: c.Score, Bytes: c.Bytes}, place
		kept++
	}
	d.candidates, d.places, d.hasTerms = candidates[:kept], places[:kept], hasTerms
}
