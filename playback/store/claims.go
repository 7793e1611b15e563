package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"time"

	"feedfit/playback"
)

const (
	mostWaiting  = 1024    // reports
	mostInCommit = 4096    // plays
	mostInBatch  = 64      // plays in one entry of the log
	mostInLog    = 1 << 20 // plays that the learner has not saved

	// markGrace keeps a mark while a request that saw its ticket as live may still be waiting.
	markGrace = time.Minute
)

// Why claims could not be stored, beside the disk's own errors.
var (
	ErrBusy   = errors.New("too many reports are waiting for the disk")
	ErrClosed = errors.New("the store is closed")
)

type submission struct {
	claims   []playback.Claim
	now      time.Time
	verdicts []playback.Verdict
	done     chan error
}

// Add counts each claim whose ticket is not marked, and marks it, in one
// commit that it shares with other callers. On an error none is counted.
func (s *Store) Add(claims []playback.Claim, now time.Time) ([]playback.Verdict, error) {
	sub := &submission{claims, now, make([]playback.Verdict, len(claims)), make(chan error, 1)}
	select {
	case s.claims <- sub:
	default:
		return nil, ErrBusy
	}
	var err error
	select {
	case err = <-sub.done:
	case <-s.closed:
		select {
		case err = <-sub.done:
		default:
			err = ErrClosed
		}
	}
	return sub.verdicts, err
}

// commitInGroups commits, each time, whatever arrived during the last commit.
func (s *Store) commitInGroups() {
	defer close(s.closed)
	for {
		var group []*submission
		select {
		case <-s.closing:
			return
		case first := <-s.claims:
			group = append(group, first)
		}
		runtime.Gosched() // reports that are ready to run join this commit
		for plays := len(group[0].claims); plays < mostInCommit && len(s.claims) > 0; {
			group = append(group, <-s.claims)
			plays += len(group[len(group)-1].claims)
		}
		marks := s.marks
		err := update(s.db, func(w *writer) { s.write(w, group, &marks) })
		if s.failing.Store(err != nil); err == nil {
			s.marks = marks
		}
		for _, sub := range group {
			sub.done <- err
		}
	}
}

// markKey sorts by expiry, so old marks go from the front and new ones land near the end.
func markKey(expires time.Time, serial uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, uint32(expires.Unix())), serial)
}

// laneRoom is four times an even share, so that a client that floods fills only its own lane.
func laneRoom(maxMarks int) int { return max(1024, maxMarks/(playback.Lanes/4)) }

func (s *Store) write(w *writer, group []*submission, marks *[playback.Lanes]int) {
	for _, lane := range w.dropBefore(marksBucket, markKey(group[0].now.Add(-markGrace), 0), 2*mostInCommit) {
		marks[lane]--
	}
	room := s.maxMarks
	for _, count := range marks {
		room -= count
	}
	last := number(w.tx, lastKey)
	room = min(room, mostInLog-int(last-number(w.tx, droppedKey)))

	var plays []playback.Play
	for _, sub := range group {
		for i, claim := range sub.claims {
			switch key := markKey(claim.Expires, claim.Serial); {
			case w.tx.Bucket(marksBucket).Get(key) != nil:
				sub.verdicts[i] = playback.Repeated
			case len(plays) >= room || marks[claim.Lane] >= laneRoom(s.maxMarks):
				sub.verdicts[i] = playback.NoRoom
			default:
				w.put(marksBucket, key, []byte{claim.Lane})
				marks[claim.Lane]++
				plays = append(plays, claim.Play)
			}
		}
	}
	for batch := range slices.Chunk(plays, mostInBatch) {
		last += uint64(len(batch))
		w.putPlays(last, batch)
	}
}

// putPlays appends a batch to the log.
func (w *writer) putPlays(last uint64, batch []playback.Play) {
	text, err := json.Marshal(batch)
	if err != nil {
		w.err = err
	}
	w.put(playsBucket, numberBytes(last), text)
	w.putNumber(lastKey, last)
}
