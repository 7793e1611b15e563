package rerank

import "slices"

// spacing keeps the videos of each group apart. It finds out how long a list can be, and puts videos
// in an order that keeps the gap. Pinned videos stay where they are, even if they are too close to each other.
//
// A pattern is a group for each place of a list, with 0 for a video that has none.
type spacing struct {
	*constraints
	pattern   []int32 // of the pinned videos, and of the free places that are filled so far
	longest   []int32 // a pattern that keeps every rule, at the list's length
	way       []int32 // one that also starts with the places that are filled so far
	stock     []int   // how many more videos of each group can be listed
	pinsBlock bool    // some pinned or queued video has a group
	work      int     // left of spacingBudget
	retries   int     // left of maxRetries

	barred, near groupSet
	taken        []bool
	order        []int32
	others       []item
	inOrder      []int32 // the videos of the free places, as skipThrough found them
}

// These bound the work, whatever the request. A list keeps the gap even if they run out.
const (
	spacingBudget = 500_000
	maxRetries    = 400
)

// shorten lowers the list's length to the greatest at which it finds a pattern.
func (s *spacing) shorten(c *constraints) {
	s.constraints, s.work = c, spacingBudget
	s.barred.resize(len(c.room))
	s.near.resize(len(c.room))
	s.stockAll()
	for s.notePins(); c.ordered && !s.skipThrough() || !c.ordered && !s.complete(0); s.notePins() {
		c.placePins(c.length - 1)
	}
	s.longest = append(s.longest[:0], s.pattern...)
}

func (s *spacing) notePins() {
	s.pattern = zeroed(s.pattern, s.length)
	s.pinsBlock = slices.ContainsFunc(s.queuedNear(0), func(group int32) bool { return group != 0 })
	for _, place := range s.pins {
		s.pattern[place] = s.groups[s.pinned[place]]
		s.pinsBlock = s.pinsBlock || s.pattern[place] != 0
	}
}

// stockAll makes every video that is not pinned available.
func (s *spacing) stockAll() {
	s.stock = sized(s.stock, len(s.room))
	s.stock[0] = len(s.videos) - len(s.pins)
	for group := 1; group < len(s.stock); group++ {
		s.stock[group] = min(s.sizes[group], s.room[group])
		s.stock[0] -= s.sizes[group]
	}
}

func (s *spacing) groupOf(o int32) int32 { return s.groups[s.options[o].video] }

// findNear sets groups to those that may not have a place, given the queue, the earlier places and the pins.
func (s *spacing) findNear(place int, groups *groupSet) {
	groups.clear()
	for _, group := range s.queuedNear(place) {
		if group != 0 {
			groups.add(group)
		}
	}
	for other := max(0, place-s.gap); other <= min(place+s.gap, s.length-1); other++ {
		if s.pattern[other] != 0 && (other < place || s.pinned[other] != empty) {
			groups.add(s.pattern[other])
		}
	}
}

// complete fills the pattern's free places from a slot on, and says whether it could.
//
// Each place goes to the group with the most videos in stock, which finds a pattern whenever there is one,
// unless a pinned video has a group. Only then does it go back and try other groups.
func (s *spacing) complete(slot int) bool {
	s.retries = 0
	if s.pinsBlock && s.work > 0 {
		s.retries = maxRetries
	}
	return s.completeFrom(slot)
}

func (s *spacing) completeFrom(slot int) bool {
	if slot == len(s.free) {
		return true
	}
	place := s.free[slot]
	for group := s.nextGroup(place, empty); group != empty; group = s.nextGroup(place, group) {
		s.pattern[place] = group
		s.stock[group]--
		completed := s.completeFrom(slot + 1)
		s.stock[group]++
		if completed || s.retries == 0 {
			return completed
		}
		s.retries--
	}
	return false
}

// nextGroup is the group to try at a place after the one last tried. Either is empty if there is none.
func (s *spacing) nextGroup(place int, tried int32) int32 {
	s.findNear(place, &s.near)
	s.work -= len(s.stock) + s.gap
	next := int32(empty)
	for group := range int32(len(s.stock)) {
		untried := tried == empty || s.goesBefore(tried, group)
		if untried && s.stock[group] > 0 && !s.near.has(group) && (next == empty || s.goesBefore(group, next)) {
			next = group
		}
	}
	return next
}

// goesBefore puts the group with the most in stock first, and videos with no group last, since they fit anywhere.
func (s *spacing) goesBefore(a, b int32) bool {
	if a == 0 || b == 0 {
		return a != 0
	}
	return s.stock[a] > s.stock[b] || s.stock[a] == s.stock[b] && a < b
}

// fill gives each free place in turn to the first option in s.order that keeps the gap, and says whether it could.
// If it looks ahead, it passes over an option that would leave a later place with none, and so it cannot fail.
func (s *spacing) fill(list []int32, lookAhead bool) bool {
	s.taken = zeroed(s.taken, len(s.order))
	filled, from := 0, 0
	for slot, place := range s.free {
		s.findNear(place, &s.barred)
		for s.taken[from] {
			from++
		}
		i := s.firstAllowed(slot, from, lookAhead)
		if i == len(s.order) {
			break
		}
		list[place], s.pattern[place], s.taken[i] = s.order[i], s.groupOf(s.order[i]), true
		s.stock[s.pattern[place]]--
		filled++
	}
	for _, place := range s.free[:filled] {
		s.stock[s.pattern[place]]++
	}
	return filled == len(s.free)
}

// firstAllowed searches s.order from an index on, and gives its length if no option may have the slot.
func (s *spacing) firstAllowed(slot, from int, lookAhead bool) int {
	for i := from; i < len(s.order); i++ {
		group := s.groupOf(s.order[i])
		if s.taken[i] || s.stock[group] == 0 || s.barred.has(group) {
			continue
		}
		if !lookAhead || s.findWay(slot, group) {
			return i
		}
		s.barred.add(group)
	}
	return len(s.order)
}

// findWay makes s.way a pattern with this group at a slot, and says whether it could.
func (s *spacing) findWay(slot int, group int32) bool {
	place := s.free[slot]
	if s.way[place] == group || s.work <= 0 {
		return s.way[place] == group
	}
	s.pattern[place] = group
	s.stock[group]--
	found := s.complete(slot + 1)
	s.stock[group]++
	if found {
		copy(s.way, s.pattern)
	}
	return found
}

// fillFromAll fills a list from s.order, which has one option of every video that is not pinned.
func (s *spacing) fillFromAll(list []int32) {
	if !s.fill(list, false) {
		s.way, s.work = append(s.way[:0], s.longest...), spacingBudget
		s.fill(list, true)
	}
}

// asSent fills a list's free places with the first videos that keep the rules, each in its first rendition.
func (s *spacing) asSent(list []int32) {
	if s.ordered {
		for slot, video := range s.inOrder {
			list[s.free[slot]] = first(s.constraints, video)
		}
		return
	}
	s.order = s.order[:0]
	for video := range s.videos {
		if !s.videos[video].Pinned {
			s.order = append(s.order, first(s.constraints, int32(video)))
		}
	}
	s.fillFromAll(list)
}

// skipThrough sets s.inOrder to the first videos that keep the rules with no change
// of order, leaving out each that comes too soon. It says whether they fill the list.
func (s *spacing) skipThrough() bool {
	defer s.stockAll()
	s.inOrder = s.inOrder[:0]
	video := 0
	for _, place := range s.free {
		s.findNear(place, &s.barred)
		for video < len(s.videos) &&
			(s.videos[video].Pinned || s.stock[s.groups[video]] == 0 || s.barred.has(s.groups[video])) {
			video++
		}
		if video == len(s.videos) {
			return false
		}
		s.inOrder, s.pattern[place] = append(s.inOrder, int32(video)), s.groups[video]
		s.stock[s.groups[video]]--
		video++
	}
	return true
}

// holds says whether a list keeps the gap as it is.
func (s *spacing) holds(list []int32) bool {
	for _, place := range s.free {
		s.findNear(place, &s.barred)
		if s.pattern[place] = s.groupOf(list[place]); s.barred.has(s.pattern[place]) {
			return false
		}
	}
	return true
}

// postpone moves each video that comes too soon to the next place where it keeps the gap.
// If some video has no such place it returns false, and the list is not to be used.
func (s *spacing) postpone(list []int32) bool {
	s.order = s.order[:0]
	for _, place := range s.free {
		s.order = append(s.order, list[place])
	}
	return s.fill(list, false)
}

// repair makes a list that keeps the other rules keep the gap too. It changes only the order if that
// is enough. Otherwise the best-scored other videos come in, in the renditions that choose picks.
func (s *spacing) repair(list []int32, judge, choose chooser) {
	s.tally(list)
	if s.postpone(list) || s.reorder(list) {
		return
	}
	s.findOthers(judge)
	sortByScore(s.others)
	s.fillWithOthers(list, choose)
}

// fillByDensity fills a list's free places, which are empty, by score over cost and in the lightest renditions.
func (s *spacing) fillByDensity(list []int32) {
	s.tally(list)
	s.findOthers(lightest)
	rankByDensity(s.others)
	sortByRank(s.others)
	s.order = s.order[:0]
	s.fillWithOthers(list, lightest)
}

// findOthers sets s.others to an option of each video that the tallied list does not have.
func (s *spacing) findOthers(choose chooser) {
	s.others = s.others[:0]
	for video := range int32(len(s.videos)) {
		if !s.listed[video] {
			s.others = append(s.others, s.item(choose(s.constraints, video)))
		}
	}
}

// fillWithOthers fills a list from s.order, and then from the videos of s.others.
func (s *spacing) fillWithOthers(list []int32, choose chooser) {
	for _, other := range s.others {
		s.order = append(s.order, choose(s.constraints, s.options[other.option].video))
	}
	s.fillFromAll(list)
}

// reorder fills a list from s.order, which has just enough options, and says whether it could.
func (s *spacing) reorder(list []int32) bool {
	defer s.stockAll()
	clear(s.stock)
	for _, o := range s.order {
		s.stock[s.groupOf(o)]++
	}
	s.work = spacingBudget
	if !s.complete(0) {
		return false
	}
	s.way = append(s.way[:0], s.pattern...)
	return s.fill(list, true)
}

// groupSet is a set of groups that is cleared in constant time.
type groupSet struct {
	addedIn []int // the round in which each group was last added
	round   int
}

func (g *groupSet) resize(groups int) { g.addedIn = sized(g.addedIn, groups) }

func (g *groupSet) clear() { g.round++ }

func (g *groupSet) add(group int32) { g.addedIn[group] = g.round }

func (g *groupSet) has(group int32) bool { return g.addedIn[group] == g.round }
