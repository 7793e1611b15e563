package replay

import "math"

// Calibration compares p_on_time with what arrived, over every video that the
// default strategy listed.
type Calibration struct {
	// Error is the expected calibration error: the gap in each bin, weighted by its videos.
	Error float64 `json:"error"`
	Bins  []Bin   `json:"bins"`
}

// Bin is the videos whose p_on_time fell in one tenth of its range.
type Bin struct {
	Videos    int     `json:"videos"`
	Predicted float64 `json:"predicted"`
	Arrived   float64 `json:"arrived"`
}

// bins holds sums, where a Calibration holds means.
type bins [10]Bin

func (b *bins) add(chance float64, arrived bool) {
	bin := &b[min(int(chance*float64(len(b))), len(b)-1)]
	bin.Videos++
	bin.Predicted += chance
	if arrived {
		bin.Arrived++
	}
}

func calibrate(results []viewerResult) Calibration {
	var c Calibration
	var videos int
	for i := range len(bins{}) {
		var sum Bin
		for _, result := range results {
			bin := result.bins[i]
			sum = Bin{sum.Videos + bin.Videos, sum.Predicted + bin.Predicted, sum.Arrived + bin.Arrived}
		}
		if n := float64(sum.Videos); n > 0 {
			c.Bins = append(c.Bins, Bin{sum.Videos, sum.Predicted / n, sum.Arrived / n})
			c.Error += math.Abs(sum.Predicted - sum.Arrived)
			videos += sum.Videos
		}
	}
	c.Error /= float64(videos)
	return c
}
