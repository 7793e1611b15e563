package rerank

import (
	"hash/maphash"
	"math/bits"
)

var idSeed = maphash.MakeSeed()

// intake is a request's videos as they are planned: one for each id, with figures that can be true.
type intake struct {
	sent     []Video
	indexes  []int32 // each planned video's index in sent
	repeats  []int32 // the indexes of the others
	lostPins []Unmet // repeats that are pinned to another place than the video that counts
	warnings []Warning

	// Most requests need no change, and so no copy.
	videos     []Video
	renditions []Rendition
	queued     []Queued

	// table is an open-addressed set of indexes of indexes, plus one. Unlike a map, it is cleared
	// at the size of this request and not of the largest so far.
	table []uint16
}

// collect points the request at the videos and the queue to plan. It leaves the caller's as they are.
func (in *intake) collect(req *Request) {
	in.sent, in.warnings, in.videos, in.renditions = req.Videos, in.warnings[:0], in.videos[:0], in.renditions[:0]
	in.findRepeats()
	if len(in.repeats) > 0 {
		req.Videos = in.copyVideos()
	}
	in.correctVideos(req)
	if req.Mode == Stream {
		in.correctQueue(req)
	}
}

func (in *intake) indexAsSent(video int) int { return int(in.indexes[video]) }

// copyVideos gives the planned videos in its own memory.
func (in *intake) copyVideos() []Video {
	if len(in.videos) == 0 {
		for _, index := range in.indexes {
			in.videos = append(in.videos, in.sent[index])
		}
	}
	return in.videos
}

func (in *intake) findRepeats() {
	all := in.sent
	size := 8 << bits.Len(uint(len(all)))
	in.table, in.repeats, in.lostPins = zeroed(in.table, size), in.repeats[:0], in.lostPins[:0]
	// The loop works in locals, which the compiler keeps in registers.
	table, indexes, kept := in.table, sized(in.indexes, len(all)), 0
	// Hashing every id first lets the processor overlap them. Each hash is read before its entry is reused.
	for i := range all {
		indexes[i] = int32(int(maphash.String(idSeed, all[i].ID)) & (size - 1))
	}
	for i := range all {
		v, at := &all[i], int(indexes[i])
		for table[at] != 0 && all[indexes[table[at]-1]].ID != v.ID {
			at = (at + 1) & (size - 1)
		}
		if table[at] == 0 || v.ID == "" {
			indexes[kept], table[at] = int32(i), uint16(kept+1)
			kept++
			continue
		}
		counts, repeat := &indexes[table[at]-1], int32(i)
		if first := &all[*counts]; v.Pinned && !first.Pinned {
			*counts, repeat = repeat, *counts
		} else if v.Pinned && v.Pin != first.Pin {
			in.lostPins = append(in.lostPins, Unmet{i, RulePin})
		}
		in.repeats = append(in.repeats, repeat)
	}
	in.indexes = indexes[:kept]
}
