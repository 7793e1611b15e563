package rerank

// Patience is how much viewers mind waiting. On each video they put up with GraceMs of
// it, and then with a further time that is exponential. After that they give up and swipe.
type Patience struct {
	MeanMs     float64 `json:"mean_ms"`     // of that further time
	LeaveShare float64 `json:"leave_share"` // of the times that they give up, those that end the session
}

// DefaultPatience is an assumption, since no curve for swipe feeds is published.
func DefaultPatience() Patience { return Patience{MeanMs: 4000, LeaveShare: 0.2} }

const (
	// GraceMs is the waiting on one video that every viewer puts up with.
	GraceMs = 500
	// OnTimeMs is the most waiting on one video that counts as none.
	OnTimeMs = 200
)

// laterVideos is how many more a viewer who stays is taken to watch after the list.
const laterVideos = 9.0

// staysAfter is the chance that a viewer does not tire after a video. It is an
// assumption: one in 40 leaves after the best videos, and three in 40 after the poorest.
func staysAfter(score, usualScore float64) float64 {
	poorness := usualScore / (usualScore + 2*score)
	return 1 - (1+2*poorness)/40
}
