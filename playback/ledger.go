package playback

import (
	"errors"
	"maps"
	"sync"
	"time"
)

// Play is one viewing, with what was served for it.
type Play struct {
	Serial    uint64    // of its ticket
	Expires   time.Time // when its ticket does
	Cohort    Cohort
	Treatment uint64 // a Treatment's Version
}

// Why a play was not counted.
var (
	ErrRepeat = errors.New("the play was counted before")
	ErrFull   = errors.New("the ledger is full")
)

// Ledger counts plays by cohort and treatment, each once, in bounded memory.
// It is safe for concurrent use.
type Ledger struct {
	maxMarks, maxCells int

	mu     sync.Mutex
	marks  map[int64]map[uint64]struct{} // serials, by the hour in which they expire
	marked int
	counts map[Cell]int64
}

// Cell is a cohort and the Version of a treatment.
type Cell struct {
	Cohort    Cohort
	Treatment uint64
}

// NewLedger returns a ledger that knows up to maxMarks unexpired plays again,
// and counts in up to maxCells cells.
func NewLedger(maxMarks, maxCells int) *Ledger {
	return &Ledger{maxMarks: maxMarks, maxCells: maxCells, marks: map[int64]map[uint64]struct{}{}, counts: map[Cell]int64{}}
}

func hourOf(t time.Time) int64 { return t.Unix() / 3600 }

// Count adds a play whose ticket has not expired at now.
func (l *Ledger) Count(play Play, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for hour, serials := range l.marks {
		if hour < hourOf(now) {
			l.marked -= len(serials)
			delete(l.marks, hour)
		}
	}
	hour, cell := hourOf(play.Expires), Cell{play.Cohort, play.Treatment}
	if _, repeat := l.marks[hour][play.Serial]; repeat {
		return ErrRepeat
	}
	if l.marked >= l.maxMarks || len(l.counts) >= l.maxCells && l.counts[cell] == 0 {
		return ErrFull
	}
	if l.marks[hour] == nil {
		l.marks[hour] = map[uint64]struct{}{}
	}
	l.marks[hour][play.Serial] = struct{}{}
	l.marked++
	l.counts[cell]++
	return nil
}

// Counts returns a copy of the counts.
func (l *Ledger) Counts() map[Cell]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.counts)
}
