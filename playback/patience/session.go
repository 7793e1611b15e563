package patience

import (
	"cmp"
	"encoding/binary"
	"slices"

	"feedfit/playback"
	"feedfit/playback/learner"
)

// session is a client that has reported lately.
type session struct {
	id      playback.Client
	lastS   uint32 // the Unix time of its last play
	plays   uint8  // that have been counted
	ending  ending // of the last play
	giveUps uint8
}

// sessions are sorted by id.
type sessions []session

const (
	// sessionGapS is the time with no play that ends a session.
	sessionGapS = 30 * 60
	// mostSessions is how many sessions a shard follows at once. The plays of any others are passed over.
	mostSessions = 512
	// These limit the weight of any one client, such as a bot that gives up on every video.
	// They are reached before a wait begins, and so favour neither of its outcomes.
	mostSessionPlays, mostSessionGiveUps = 200, 2
)

// sessionOf gives the play's session, which it may begin, or nil if there is no room.
func (s *shard) sessionOf(p *playback.Play) *session {
	nowS := uint32(p.AtMs / 1000)
	s.oldestS = min(s.oldestS, nowS)
	at, found := s.Sessions.search(p.Client)
	if !found && len(s.Sessions) >= mostSessions && s.oldestS+sessionGapS < nowS {
		s.endSessions(nowS)
		at, _ = s.Sessions.search(p.Client)
	}
	switch {
	case found && s.Sessions[at].isOver(nowS):
		s.Sessions[at] = session{id: p.Client}
	case found:
	case len(s.Sessions) < mostSessions:
		s.Sessions = slices.Insert(s.Sessions, at, session{id: p.Client})
	default:
		return nil
	}
	own := &s.Sessions[at]
	own.lastS = max(own.lastS, nowS)
	return own
}

func (s *shard) endSessions(nowS uint32) {
	s.Sessions, s.oldestS = slices.DeleteFunc(s.Sessions, func(own session) bool { return own.isOver(nowS) }), nowS
	for _, own := range s.Sessions {
		s.oldestS = min(s.oldestS, own.lastS)
	}
}

func (s session) isOver(nowS uint32) bool { return s.lastS+sessionGapS < nowS }

func (ss sessions) search(id playback.Client) (at int, found bool) {
	return slices.BinarySearchFunc(ss, id, func(s session, id playback.Client) int { return cmp.Compare(s.id, id) })
}

func (ss *sessions) forget(id playback.Client) {
	*ss = slices.DeleteFunc(*ss, func(s session) bool { return s.id == id })
}

// A stored session is its id, its time, its plays, and a byte with its give-ups above its ending.
const sessionBytes, giveUpsShift = 4 + 4 + 1 + 1, 4

var le = binary.LittleEndian

// MarshalText gives the packed rows.
func (ss sessions) MarshalText() ([]byte, error) {
	return learner.PackRows(nil, ss, sessionBytes, func(s *session, b []byte) {
		le.PutUint32(b, uint32(s.id))
		le.PutUint32(b[4:], s.lastS)
		b[8], b[9] = s.plays, s.giveUps<<giveUpsShift|byte(s.ending)
	})
}

// UnmarshalText reads the packed rows.
func (ss *sessions) UnmarshalText(text []byte) (err error) {
	*ss, err = learner.UnpackRows(text, sessionBytes, func(s *session, b []byte) bool {
		*s = session{playback.Client(le.Uint32(b)), le.Uint32(b[4:]), b[8], ending(b[9] & 0xF), b[9] >> giveUpsShift}
		return s.ending < endings
	})
	return err
}
