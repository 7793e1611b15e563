package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"feedfit/playback"
)

// LeaseTime is how long a leader that has gone silent keeps the others waiting.
const LeaseTime = 3 * time.Second

// ErrNotLeader means that another replica has taken the lease, and nothing was saved.
var ErrNotLeader = errors.New("another replica is the leader")

// takeLease takes a token, a new one, whether to seize, the revision and last play seen, and the
// lease's time. A leader gets the new token if the store is not as it left it, as after a failover.
var takeLease = script(`
local holder = redis.call('HGET', meta, 'holder') or ''
local mine = holder == ARGV[1]
if mine and (field('revision') ~= tonumber(ARGV[4]) or field('last') < tonumber(ARGV[5]))
    or not mine and (ARGV[3] == 'true' or field('until') < millis()) then
  holder = ARGV[2]
  redis.call('HSET', meta, 'holder', holder, 'until', whole(millis() + ARGV[6]))
end
return {holder, whole(field('revision')), whole(field('deleted'))}`)

// Sync takes the lease if it is free, or if seize is set, and gives apply any
// documents that have changed. It says whether this replica leads.
func (s *Shared) Sync(seize bool, apply func(playback.Changes) error) (leads bool, err error) {
	token, offer := "none", rand.Text()
	if held := s.token.Load(); held != nil {
		token = *held
	}
	answer, err := s.run(reportTimeout, takeLease, token, offer, strconv.FormatBool(seize), text(s.revision), text(s.last), text(LeaseTime.Milliseconds()))
	if err != nil {
		return false, err
	}
	fields, err := answer.AsStrSlice()
	if err != nil {
		return false, err
	}
	holder := fields[0]
	revision, _ := strconv.ParseUint(fields[1], 10, 64) // the script wrote them
	deleted, _ := strconv.ParseUint(fields[2], 10, 64)
	if leads = holder == token || holder == offer; leads {
		s.token.Store(&holder)
	} else {
		s.token.Store(nil)
	}
	whole := holder != s.holder || revision < s.revision
	if !whole && revision == s.revision {
		return leads, nil
	}
	changes, err := s.changes(whole, deleted > s.revision)
	if err == nil {
		err = apply(changes)
	}
	if err != nil {
		return false, err
	}
	s.holder, s.revision, s.last = holder, revision, 0
	return leads, nil
}

func (s *Shared) namesSince(score string) ([]string, error) {
	answer, err := s.command("ZRANGEBYSCORE", revisionsKey, score, "+inf")
	if err != nil {
		return nil, err
	}
	return answer.AsStrSlice()
}

func (s *Shared) changes(whole, someDeleted bool) (playback.Changes, error) {
	changes := playback.Changes{Whole: whole, Documents: map[string]json.RawMessage{}}
	since := "(" + text(s.revision)
	if whole {
		since = "-inf"
	}
	names, err := s.namesSince(since)
	if err == nil && someDeleted && !whole {
		changes.Names, err = s.namesSince("-inf")
	}
	if err != nil {
		return changes, err
	}
	return changes, s.read(names, func(d document) error {
		changes.Documents[d.Name] = d.Body
		return nil
	})
}

// read passes over a document that has just been deleted.
func (s *Shared) read(names []string, take func(document) error) error {
	for some := range slices.Chunk(names, 50) {
		answer, err := s.command("HMGET", documentsKey, some...)
		if err != nil {
			return err
		}
		bodies, err := answer.ToArray()
		for i := 0; i < len(bodies) && err == nil; i++ {
			if body, missing := bodies[i].AsBytes(); missing == nil {
				err = take(document{some[i], body})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var extendLease = script(`
if redis.call('HGET', meta, 'holder') == ARGV[1] then redis.call('HSET', meta, 'until', whole(millis() + ARGV[2])) end
return 0`)

func (s *Shared) extend(by time.Duration) (err error) {
	if token := s.token.Load(); token != nil {
		_, err = s.run(reportTimeout, extendLease, *token, text(by.Milliseconds()))
	}
	return err
}

// Renew keeps the lease, if this replica has it. Call it several times in each LeaseTime, from any goroutine.
func (s *Shared) Renew() error { return s.extend(LeaseTime) }

// Release lets another replica lead at once.
func (s *Shared) Release() error { return s.extend(-time.Second) }

// saveDocuments takes the token, the number to drop the log through, and then names and bodies.
// The token is checked in the same step as the writes, so a leader that was paused cannot write through.
var saveDocuments = script(`
if redis.call('HGET', meta, 'holder') ~= ARGV[1] then return false end
local revision = redis.call('HINCRBY', meta, 'revision', 1)
for i = 3, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', documents, ARGV[i])
    redis.call('ZREM', revisions, ARGV[i])
    redis.call('HSET', meta, 'deleted', whole(revision))
  else
    redis.call('HSET', documents, ARGV[i], ARGV[i + 1])
    redis.call('ZADD', revisions, whole(revision), ARGV[i])
  end
end
if tonumber(ARGV[2]) > field('dropped') and field('exporting') < millis() then
  redis.call('XTRIM', plays, 'MINID', whole(ARGV[2] + 1))
  redis.call('HSET', meta, 'dropped', ARGV[2])
end
return revision`)

// Save is Store's, for the leader.
func (s *Shared) Save(documents map[string]json.RawMessage, dropThrough uint64) error {
	token := s.token.Load()
	if token == nil || *token != s.holder {
		return ErrNotLeader
	}
	args := []string{*token, text(dropThrough)}
	for name, body := range documents {
		args = append(args, name, string(body))
	}
	answer, err := s.run(stateTimeout, saveDocuments, args...)
	if answer.IsNil() {
		return ErrNotLeader
	} else if err != nil {
		return err
	}
	s.revision, err = answer.AsUint64()
	return err
}
