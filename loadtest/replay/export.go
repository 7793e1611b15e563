package replay

import "feedfit/playback/session"

// From is the link that starts at a share, from 0 to 1, of the way through the trace.
func (t Trace) From(share float64) session.Link { return link{t, share * t.lengthMs()} }

// Viewer is the draws of one stream session, for a real player to act out.
type Viewer struct {
	Link    session.Link
	Kind    string             // "recent", "returning" or "new"
	History []session.Download // before the session, at times below 0
	Offers  [][]View           // the candidates for each list, the best first

	// These are by place in the session, whichever video is there.
	PatienceMs          []float64
	Leaves              []bool // running out of patience there ends the session
	Tires, TiresIfBrief []bool // the session ends after it; the second is for a view that would last under 3 s
}

// View is a video on offer, and how long the viewer would watch it.
type View struct {
	ID     string
	PlayMs float64
}

// Viewer gives the viewer that Run plays as a file's session of this number.
func (d *Data) Viewer(file *TraceFile, number int, o *Options) Viewer {
	_, drawn := d.drawViewer(file, number, o)
	v := Viewer{
		Link: drawn.link, Kind: viewerKindNames[drawn.kind], History: drawn.history,
		PatienceMs: drawn.patienceMs, Leaves: drawn.leaves,
	}
	for _, fatigue := range drawn.fatigue {
		v.Tires, v.TiresIfBrief = append(v.Tires, tires(fatigue, briefViewMs)), append(v.TiresIfBrief, tires(fatigue, 0))
	}
	for _, offer := range drawn.offers {
		views := make([]View, len(offer))
		for i, video := range offer {
			views[i] = View{video.id, video.playMs}
		}
		v.Offers = append(v.Offers, views)
	}
	return v
}
