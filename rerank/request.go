package rerank

// Mode says how the app fetches a list.
type Mode string

// These are the modes.
const (
	Stream Mode = "stream" // each video plays as it downloads
	Batch  Mode = "batch"  // the whole list is fetched by one deadline
)

// Strategy names a way of choosing the list.
type Strategy string

// These are the strategies. Knapsack and NetRec are for batch mode only.
const (
	Expected Strategy = "expected"
	Knapsack Strategy = "knapsack"
	NetRec   Strategy = "netrec"
	Top      Strategy = "top"
	AsSent   Strategy = "as_sent" // Top's list, for an app that is to fetch it by its own settings
)

// DefaultStrategy plans a request that names none.
const DefaultStrategy = Expected

var (
	streamStrategies = []Strategy{Top, Expected, AsSent}
	batchStrategies  = []Strategy{Top, NetRec, Knapsack, Expected, AsSent}
)

// Strategies lists those that the mode has. The caller must not change the slice.
func (m Mode) Strategies() []Strategy {
	if m == Stream {
		return streamStrategies
	}
	return batchStrategies
}

// Keep is what a plan must leave as it was sent. The zero value leaves the plan free.
type Keep string

// These are the values of Keep.
const (
	KeepOrder Keep = "order" // videos may be left out, and never change order
	KeepList  Keep = "list"  // Top's videos, in its order
)

// Request asks for a list of Count videos, or as many as the rules allow.
type Request struct {
	Mode        Mode     // Batch if empty
	Strategy    Strategy // DefaultStrategy if empty
	Videos      []Video  // in the recommender's order
	Count       int
	Keep        Keep
	MaxPerGroup int      // 0 for no limit
	MinGroupGap int      // the least number of other videos between two of one group
	MinKbps     float64  // renditions under it are out, unless all are
	Bounds      []Bounds // by Video.Treatment; empty if nothing is bounded
	Link        Link

	// Batch mode reads these.
	DeadlineMs   float64
	PendingBytes float64 // fetched before the list
	LastRound    LastRound

	// Stream mode reads these.
	Player       Player
	MaxPreloadMs Optional
	Costs        Costs
	Queued       []Queued
	Patience     Patience // DefaultPatience if zero
	MeterKbps    float64  // the rate as a player would have measured it, by which Top picks
	Unmeasured   bool     // Link is only a prior, so videos start within their StartKbps
}

// Optional is a number that may be left out.
type Optional struct {
	Value float64
	Set   bool
}

// Kind is what sort of thing a place in a feed shows.
type Kind uint8

// These are the kinds.
const (
	Clip     Kind = iota
	Image         // has only a size, all of which must arrive before it shows
	Live          // has only bitrates, and is never preloaded
	External      // is fetched by others, and has no size
	kinds
)

// KindNames are the API's names for the kinds.
var KindNames = [kinds]string{"video", "image", "live", "external"}

func (k Kind) String() string { return KindNames[k] }

// Video is a candidate.
type Video struct {
	ID         string      // of those with one ID, the first that is pinned counts, or else the first; "" matches none
	Renditions []Rendition // at least one, the caller's preferred first
	Length
	Retention []float64 // the shares of viewers still watching, at equal steps from its start to its end; may be nil
	Group     string    // "" for none
	Pin       int32     // its place in the list, from 0, if Pinned
	Pinned    bool
	Kind      Kind
	Treatment uint8 // an index of Request.Bounds
}

// Length is what stream mode must know of a video.
type Length struct {
	DurationMs float64 // 0 if unknown, which a Clip's may be only in batch mode
	WatchMs    float64 // the mean with no waiting, loops included
}

// longestViewMs is one that few views exceed.
func (l Length) longestViewMs() float64 { return 4 * l.WatchMs }

// kbps is the rate at which these bytes play.
func (l Length) kbps(bytes float64) float64 { return 8 * bytes / l.DurationMs }

// Rendition is one encoding of a video.
type Rendition struct {
	Score       float64
	Bytes       float64
	CachedBytes float64 // in stream mode, the clip's start
	Kbps        float64 // as the caller declares it; may be 0 in a video's only rendition
	StartBytes  float64 // needed for the first frame; 0 for one segment at the mean rate
}

// BytesLeft is what the device has still to fetch.
func (r *Rendition) BytesLeft() float64 { return positive(r.Bytes - r.CachedBytes) }

// Queued is a video that the viewer will see before the list.
type Queued struct {
	Length
	Bytes       float64
	CachedBytes float64
	PositionMs  float64
	Group       string
	Kind        Kind
}

// Bounds are a treatment's limits on a plan, which may be more careful and is never bolder. 0 is no limit.
type Bounds struct {
	MaxKbps       float64 `json:"max_bitrate_kbps,omitempty"`
	StartKbps     float64 `json:"start_bitrate_kbps,omitempty"` // the most to start at, with nothing measured
	StartBufferMs float64 `json:"start_buffer_ms,omitempty"`    // buffered before the first frame
	BufferMs      float64 `json:"forward_buffer_ms,omitempty"`
	RateShare     float64 `json:"bandwidth_fraction,omitempty"` // the most of the measured rate that a ladder may take
}

// Player is how the app fetches. The zero value stands for an app that has not said,
// which is taken to be DefaultPlayer, with a preload of at least StockPreloadMs and a buffer that a plan cannot set.
type Player struct {
	SegmentMs    float64 `json:"segment_ms"`
	PreloadCount int     `json:"preload_count"`
	Picks        Picks   `json:"picks"`
}

// DefaultPlayer has the value of each field that a request leaves out.
func DefaultPlayer() Player { return Player{SegmentMs: 1000, PreloadCount: 3, Picks: Never} }

// Picks is when a player picks a rendition by a ladder.
type Picks string

// These are the values of Picks.
const (
	Never       Picks = "never"
	AtStart     Picks = "at_start"
	EachSegment Picks = "each_segment"
)

// PicksByLadder says whether the player takes a ladder, and not one rendition.
func (p *Player) PicksByLadder() bool { return p.Picks == AtStart || p.Picks == EachSegment }

// Costs are prices in the unit of the scores, beyond the viewers who give up.
type Costs struct{ WaitSecond, Megabyte Optional }

// LastRound is the bandwidth as the NetRec strategy measures it: the previous
// round's bytes over its time. The zero value means that there was no round.
type LastRound struct {
	Kbps     float64 // 0 when nothing arrived
	Measured bool
}
