package client

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

func (r *Request) count() int {
	const defaultCount = 6
	return max(0, cmp.Or(r.Count, defaultCount))
}

// ownList is nearly what the top strategy would give: the first videos around the pins and within the groups.
// It knows no rate or treatment, so it takes each first rendition within the viewer's cap. It ignores a pin that
// the service would refuse, and it ends the list where no video can keep the gap, without trying another order.
func ownList(req *Request) []Video {
	pinned, others := splitByPin(req)
	order := make([]int, min(req.count(), len(pinned)+len(others)))
	for {
		placePins(req, order, pinned)
		unfilled := fill(req, order, others)
		if unfilled == 0 {
			break
		}
		order = order[:len(order)-unfilled]
	}
	videos := make([]Video, len(order))
	for place, index := range order {
		videos[place] = videoOf(req, index)
	}
	return videos
}

// splitByPin gives one candidate for each id, preferring a pinned one. The pinned are in the order of their pins.
func splitByPin(req *Request) (pinned, others []int) {
	seen := make(map[string]bool, len(req.Candidates))
	pinOf := func(index int) int { return *req.Candidates[index].Pin }
	for i := range req.Candidates {
		c := &req.Candidates[i]
		if c.Pin == nil || *c.Pin < 0 || *c.Pin >= req.count() || seen[c.ID] {
			continue
		}
		at, taken := slices.BinarySearchFunc(pinned, *c.Pin, func(index, pin int) int { return pinOf(index) - pin })
		if !taken {
			pinned, seen[c.ID] = slices.Insert(pinned, at, i), true
		}
	}
	for i := range req.Candidates {
		if id := req.Candidates[i].ID; !seen[id] {
			others, seen[id] = append(others, i), true
		}
	}
	return pinned, others
}

const empty = -1

// placePins leaves only the pinned candidates in order. Those pinned past its end take the last places that are left.
func placePins(req *Request, order, pinned []int) {
	for place := range order {
		order[place] = empty
	}
	for len(pinned) > 0 && *req.Candidates[pinned[0]].Pin < len(order) {
		order[*req.Candidates[pinned[0]].Pin], pinned = pinned[0], pinned[1:]
	}
	for place := len(order) - 1; len(pinned) > 0; place-- {
		if order[place] == empty {
			order[place], pinned = pinned[len(pinned)-1], pinned[:len(pinned)-1]
		}
	}
}

// fill gives each empty place to the first candidate that the groups allow there, and counts those that stay empty.
func fill(req *Request, order, others []int) (unfilled int) {
	members, near, others := map[string]int{}, map[string]bool{}, slices.Clone(others)
	for _, index := range order {
		if index != empty {
			members[req.Candidates[index].Group]++
		}
	}
	allowed := func(index int) bool {
		group := req.Candidates[index].Group
		return group == "" || !near[group] && (req.MaxPerGroup <= 0 || members[group] < req.MaxPerGroup)
	}
	gap := min(max(0, req.MinGroupGap), len(order))
	for place := range order {
		if order[place] != empty {
			continue
		}
		clear(near)
		for _, q := range req.Queued[max(0, len(req.Queued)-max(0, req.MinGroupGap-place)):] {
			near[q.Group] = true
		}
		for _, index := range order[max(0, place-gap):min(place+gap+1, len(order))] {
			if index != empty {
				near[req.Candidates[index].Group] = true
			}
		}
		if i := slices.IndexFunc(others, allowed); i >= 0 {
			members[req.Candidates[others[i]].Group]++
			order[place] = others[i]
			if others = slices.Delete(others, i, i+1); strings.EqualFold(req.Keep, "order") {
				others = others[i:]
			}
		} else {
			unfilled++
		}
	}
	return unfilled
}

func videoOf(req *Request, index int) Video {
	const stockPreloadMs = 3000
	c := &req.Candidates[index]
	v, size := Video{ID: c.ID, Index: index}, c.SizeBytes
	if !strings.EqualFold(c.Kind, "video") {
		v.Kind = strings.ToLower(c.Kind)
	}
	if req.Player != nil { // The player's own settings are better than a rendition that is chosen blind.
		return v
	}
	if len(c.Renditions) > 0 {
		r := firstWithin(c.Renditions, cmp.Or(req.MaxKbps, math.Inf(1)))
		v.Rendition, size = r.ID, r.SizeBytes
	}
	if c.DurationMs > 0 && v.Kind == "" && !strings.EqualFold(req.Mode, "batch") {
		ms := min(stockPreloadMs, c.DurationMs)
		if req.MaxPreloadMs != nil {
			ms = max(0, min(ms, *req.MaxPreloadMs))
		}
		v.PreloadMs, v.PreloadBytes = int64(math.Round(ms)), int64(math.Round(float64(size)*ms/c.DurationMs))
	}
	return v
}

// firstWithin gives the lowest rendition if all are above the cap.
func firstWithin(renditions []Rendition, kbps float64) Rendition {
	if i := slices.IndexFunc(renditions, func(r Rendition) bool { return r.Kbps <= kbps }); i >= 0 {
		return renditions[i]
	}
	return slices.MinFunc(renditions, func(a, b Rendition) int { return cmp.Compare(a.Kbps, b.Kbps) })
}
