package replay

import (
	"math"

	"feedfit/rerank"
)

// Calibration compares the default strategy's predictions with what happened: over every
// video that it listed in batch mode, and every one that the viewer reached in stream mode.
type Calibration struct {
	// Error is the expected calibration error: the gap in each bin, weighted by its videos.
	Error float64 `json:"error"`
	Bins  []Bin   `json:"bins"`

	// Only stream mode has these.
	Wait      *Wait        `json:"wait,omitempty"`
	FirstList *Wait        `json:"first_list_wait,omitempty"`
	ByViewer  []ViewerWait `json:"wait_by_viewer,omitempty"`
}

// Wait is the mean of wait_ms, and of the waiting that followed.
type Wait struct {
	PredictedMs float64 `json:"predicted_ms"`
	SimulatedMs float64 `json:"simulated_ms"`
}

// ViewerWait is for the viewers who began their sessions as "recent", "returning" or "new".
type ViewerWait struct {
	Viewers    string `json:"viewers"`
	FirstList  *Wait  `json:"first_list"`
	LaterLists *Wait  `json:"later_lists"`
}

type waitSum struct{ videos, predictedMs, simulatedMs float64 }

func (w waitSum) plus(other waitSum) waitSum {
	return waitSum{w.videos + other.videos, w.predictedMs + other.predictedMs, w.simulatedMs + other.simulatedMs}
}

// mean is nil if there are no videos.
func (w waitSum) mean() *Wait {
	if w.videos == 0 {
		return nil
	}
	return &Wait{w.predictedMs / w.videos, w.simulatedMs / w.videos}
}

// Bin is the videos whose p_on_time fell in one tenth of its range.
type Bin struct {
	Videos    int     `json:"videos"`
	Predicted float64 `json:"predicted"`
	Arrived   float64 `json:"arrived"`
}

// predictions holds sums, where a Calibration holds means.
type predictions struct {
	bins         [10]Bin
	first, later [viewerKinds]waitSum // by list
}

func (p *predictions) addWait(kind viewerKind, firstList bool, predictedMs, simulatedMs float64) {
	sum := &p.later[kind]
	if firstList {
		sum = &p.first[kind]
	}
	*sum = sum.plus(waitSum{1, predictedMs, simulatedMs})
}

func (p *predictions) add(chance float64, arrived bool) {
	bin := &p.bins[min(int(chance*float64(len(p.bins))), len(p.bins)-1)]
	bin.Videos++
	bin.Predicted += chance
	if arrived {
		bin.Arrived++
	}
}

func calibrate(results []viewerResult, mode rerank.Mode) Calibration {
	var c Calibration
	var videos int
	for i := range len(predictions{}.bins) {
		var sum Bin
		for _, result := range results {
			bin := result.predictions.bins[i]
			sum = Bin{sum.Videos + bin.Videos, sum.Predicted + bin.Predicted, sum.Arrived + bin.Arrived}
		}
		if n := float64(sum.Videos); n > 0 {
			c.Bins = append(c.Bins, Bin{sum.Videos, sum.Predicted / n, sum.Arrived / n})
			c.Error += math.Abs(sum.Predicted - sum.Arrived)
			videos += sum.Videos
		}
	}
	c.Error /= float64(videos)
	if mode == rerank.Stream {
		c.compareWaits(results)
	}
	return c
}

func (c *Calibration) compareWaits(results []viewerResult) {
	var allFirst, allLater waitSum
	for kind, name := range viewerKindNames {
		var first, later waitSum
		for i := range results {
			first, later = first.plus(results[i].predictions.first[kind]), later.plus(results[i].predictions.later[kind])
		}
		c.ByViewer = append(c.ByViewer, ViewerWait{name, first.mean(), later.mean()})
		allFirst, allLater = allFirst.plus(first), allLater.plus(later)
	}
	c.Wait, c.FirstList = allFirst.plus(allLater).mean(), allFirst.mean()
}
