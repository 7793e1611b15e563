package rerank

import "fmt"

// Rules are what a list must honour beside its count and deadline. They have a
// search of their own, so that a request with none pays nothing for them.
type Rules struct {
	Videos       []Video // one for each candidate, in place of its score and bytes
	MaxPerGroup  int     // 0 for no limit
	PendingBytes int64   // fetched before the list
}

// Video is a candidate under rules.
type Video struct {
	Renditions []Rendition // at least one, the caller's preferred first
	Group      int         // from 1 to the number of videos; 0 for none
	Pinned     bool
	Pin        int // its place in the list, from 0
}

// Rendition is one encoding of a video.
type Rendition struct {
	Candidate
	Kbps float64
}

// PinError is a pin that no list can honour.
type PinError struct {
	Index int // of its video
	// Either another video has its place, or the list is too short for it.
	Taken     bool
	TakenBy   int
	Length    int
	Shortened bool // the groups made it so
}

func (e *PinError) Error() string {
	if e.Taken {
		return fmt.Sprintf("video %d is pinned to the place of video %d", e.Index, e.TakenBy)
	}
	return fmt.Sprintf("video %d is pinned past the end of a list of %d", e.Index, e.Length)
}

// option is a rendition as the searches see it.
type option struct {
	load
	score float64
	ms    float64 // on the link that the strategy goes by
	video int32
	group int32 // 0 if no limit can bind it
}

// frame is a request's rules, worked out.
type frame struct {
	*Rules
	options []option // every video's renditions, in order
	starts  []int32  // where each video's options begin, and where the last one's end
	pending load

	length int
	short  bool
	pinned []int32 // the video at each place, or -1
	pins   []int   // the places that have one
	seats  []int   // the places that have none
	room   []int   // for each group, beside its pinned videos

	sizes  []int  // of each group, not counting its pinned videos
	listed []bool // by video
	left   []int  // of each group's room
}

func (f *frame) reset(rules *Rules, count int) error {
	f.Rules, f.pending = rules, load{bytes: float64(rules.PendingBytes)}
	f.measure(count)
	f.pinned, f.pins, f.seats = sized(f.pinned, f.length), f.pins[:0], f.seats[:0]
	for place := range f.pinned {
		f.pinned[place] = -1
	}
	f.options, f.starts = f.options[:0], append(f.starts[:0], 0)
	for i := range rules.Videos {
		v := &rules.Videos[i]
		group := int32(v.Group)
		switch {
		case v.Pinned && v.Pin >= f.length:
			return &PinError{Index: i, Length: f.length, Shortened: f.short && v.Pin < min(count, len(rules.Videos))}
		case v.Pinned && f.pinned[v.Pin] >= 0:
			return &PinError{Index: i, Taken: true, TakenBy: int(f.pinned[v.Pin])}
		case v.Pinned:
			f.pinned[v.Pin], group = int32(i), 0
		case f.room[group] >= min(f.sizes[group], f.length):
			group = 0
		}
		for _, r := range v.Renditions {
			f.options = append(f.options, option{load: loadOf(r.Bytes), score: r.Score, video: int32(i), group: group})
		}
		f.starts = append(f.starts, int32(len(f.options)))
	}
	for place, video := range f.pinned {
		if video < 0 {
			f.seats = append(f.seats, place)
		} else {
			f.pins = append(f.pins, place)
		}
	}
	return nil
}

// measure finds each group's room, and the longest list that keeps within it.
func (f *frame) measure(count int) {
	groups := 1
	for i := range f.Videos {
		groups = max(groups, f.Videos[i].Group+1)
	}
	f.room, f.sizes, f.length = sized(f.room, groups), zeroed(f.sizes, groups), 0
	for group := range f.room {
		if f.room[group] = f.MaxPerGroup; group == 0 || f.MaxPerGroup == 0 {
			f.room[group] = 2 * len(f.Videos)
		}
	}
	for i := range f.Videos {
		if v := &f.Videos[i]; v.Pinned {
			f.room[v.Group], f.length = max(0, f.room[v.Group]-1), f.length+1
		} else {
			f.sizes[v.Group]++
		}
	}
	for group, size := range f.sizes {
		f.length += min(size, f.room[group])
	}
	f.short = f.length < min(count, len(f.Videos))
	f.length = min(f.length, count)
}

func (f *frame) optionsOf(video int32) (from, to int32) { return f.starts[video], f.starts[video+1] }

// lightest is a video's option with the fewest bytes, and then the highest score.
func (f *frame) lightest(video int32) int32 {
	best, to := f.optionsOf(video)
	for o := best + 1; o < to; o++ {
		if a, b := &f.options[o], &f.options[best]; a.bytes < b.bytes || a.bytes == b.bytes && a.score > b.score {
			best = o
		}
	}
	return best
}

// topScored is a video's option with the highest score, and then the fewest bytes.
func (f *frame) topScored(video int32) int32 {
	best, to := f.optionsOf(video)
	for o := best + 1; o < to; o++ {
		if a, b := &f.options[o], &f.options[best]; a.score > b.score || a.score == b.score && a.bytes < b.bytes {
			best = o
		}
	}
	return best
}

func (f *frame) first(video int32) int32 { return f.starts[video] }

// tally notes which videos a list has, and what room it leaves. An entry of -1 is an empty place.
func (f *frame) tally(list []int32) {
	f.listed, f.left = zeroed(f.listed, len(f.Videos)), append(f.left[:0], f.room...)
	for _, o := range list {
		if o >= 0 {
			f.take(o)
		}
	}
}

func (f *frame) take(o int32) {
	f.listed[f.options[o].video] = true
	f.left[f.options[o].group]--
}

// open says whether the tallied list could take an option's video.
func (f *frame) open(o *option) bool { return !f.listed[o.video] && f.left[o.group] > 0 }

// blank overwrites list with one that has only the pinned videos.
func (f *frame) blank(list []int32, choose func(video int32) int32) []int32 {
	list = append(list[:0], f.pinned...)
	for _, place := range f.pins {
		list[place] = choose(list[place])
	}
	return list
}

// asSent overwrites list with the first videos that the rules allow, each in its first rendition.
func (f *frame) asSent(list []int32) []int32 {
	list = f.blank(list, f.first)
	f.tally(list)
	seats := f.seats
	for video := int32(0); len(seats) > 0; video++ {
		if o := f.first(video); f.open(&f.options[o]) {
			f.take(o)
			list[seats[0]], seats = o, seats[1:]
		}
	}
	return list
}

// appendSlots times a list of options, fetched one after another.
func (f *frame) appendSlots(slots []Slot, req *Request, odds odds, list []int32) []Slot {
	sofar := f.pending
	for _, o := range list {
		video := f.options[o].video
		sofar = sofar.plus(f.options[o].load)
		slot := slotOf(req, odds, int(video), sofar)
		slot.Rendition = int(o - f.first(video))
		slots = append(slots, slot)
	}
	return slots
}
