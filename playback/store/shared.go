package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"feedfit/playback"
)

// Shared is Store on Valkey, for many replicas. All may add plays, and the one
// that holds the lease may save. Sync, Plays and Save are for one goroutine at a time.
type Shared struct {
	connect  func() (valkey.Client, error)
	maxMarks int

	token atomic.Pointer[string] // of the lease, while this replica may have it
	// What the learner has seen. A new holder of the lease starts a new history of revisions.
	holder         string
	revision, last uint64
}

// The keys. The braces put them in one slot of a cluster, so that a script may
// use them all. None expires, so a volatile eviction policy leaves them alone.
const (
	keyPrefix = "feedfit:{state}:"

	metaKey      = keyPrefix + "meta"      // a hash: format, the ticket keys, the lease, and the log's ends
	marksKey     = keyPrefix + "marks"     // a mark's key and lane, scored by its expiry
	lanesKey     = keyPrefix + "lanes"     // a hash of how many marks each lane has
	playsKey     = keyPrefix + "plays"     // a stream of batches, each with the number of its last play as its id
	documentsKey = keyPrefix + "documents" // a hash
	revisionsKey = keyPrefix + "revisions" // documents' names, scored by the save that last wrote them
)

var stateKeys = []string{metaKey, marksKey, lanesKey, playsKey, documentsKey, revisionsKey}

// script gives Lua the keys by name, and refuses a newer format.
func script(body string) *valkey.Lua {
	return valkey.NewLuaScript(`
local meta, marks, lanes, plays, documents, revisions = unpack(KEYS)
local function field(name) return tonumber(redis.call('HGET', meta, name) or 0) end
local function whole(n) return string.format('%.0f', n) end
local function millis() local t = redis.call('TIME'); return t[1] * 1000 + math.floor(t[2] / 1000) end
if field('format') > ` + strconv.Itoa(Format) + ` then return redis.error_reply('` + newerReply + ` ' .. field('format')) end
` + body)
}

const (
	newerReply = "FEEDFITNEWER"

	reportTimeout = time.Second
	stateTimeout  = 5 * time.Second
)

// NewShared takes a function that gives the client without waiting.
func NewShared(connect func() (valkey.Client, error), maxMarks int) *Shared {
	return &Shared{connect: connect, maxMarks: maxMarks}
}

func (s *Shared) call(timeout time.Duration, do func(context.Context, valkey.Client) valkey.ValkeyResult) (valkey.ValkeyMessage, error) {
	client, err := s.connect()
	if err != nil {
		return valkey.ValkeyMessage{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	answer, err := do(ctx, client).ToMessage()
	if err != nil {
		if format, isNewer := strings.CutPrefix(err.Error(), newerReply+" "); isNewer {
			number, _ := strconv.ParseUint(format, 10, 64)
			err = fmt.Errorf("the state in Valkey %w", newer(number))
		}
	}
	return answer, err
}

func (s *Shared) run(timeout time.Duration, lua *valkey.Lua, args ...string) (valkey.ValkeyMessage, error) {
	return s.call(timeout, func(ctx context.Context, c valkey.Client) valkey.ValkeyResult {
		return lua.Exec(ctx, c, stateKeys, args)
	})
}

func (s *Shared) command(name, key string, args ...string) (valkey.ValkeyMessage, error) {
	return s.call(stateTimeout, func(ctx context.Context, c valkey.Client) valkey.ValkeyResult {
		return c.Do(ctx, c.B().Arbitrary(name).Keys(key).Args(args...).Build())
	})
}

func text[Number int | int64 | uint64](n Number) string { return fmt.Sprint(n) }

// addClaims takes the time before which marks go, three limits, and then each claim's member, expiry and JSON.
var addClaims = script(`
local old = redis.call('ZRANGEBYSCORE', marks, '-inf', '(' .. ARGV[1], 'LIMIT', 0, 500)
for _, member in ipairs(old) do
  redis.call('HINCRBY', lanes, member:byte(-1), -1)
  redis.call('ZREM', marks, member)
end
local room = math.min(ARGV[2] - redis.call('ZCARD', marks), ARGV[4] - field('last') + field('dropped'))
local verdicts, batch = {}, {}
for i = 5, #ARGV, 3 do
  local member, lane = ARGV[i], ARGV[i]:byte(-1)
  if redis.call('ZSCORE', marks, member) then
    table.insert(verdicts, 1)
  elseif #batch >= room or tonumber(redis.call('HGET', lanes, lane) or 0) >= tonumber(ARGV[3]) then
    table.insert(verdicts, 2)
  else
    redis.call('ZADD', marks, ARGV[i + 1], member)
    redis.call('HINCRBY', lanes, lane, 1)
    table.insert(batch, ARGV[i + 2])
    table.insert(verdicts, 0)
  end
end
if #batch > 0 then
  redis.call('XADD', plays, whole(redis.call('HINCRBY', meta, 'last', #batch)) .. '-0', 'plays', '[' .. table.concat(batch, ',') .. ']')
end
return verdicts`)

func (m mark) member() string { return string(append(m.key(), byte(m[2]))) }

// Add is Store's. After an error the claims may have been counted, and then are repeats.
func (s *Shared) Add(claims []playback.Claim, now time.Time) ([]playback.Verdict, error) {
	args := []string{text(now.Add(-markGrace).Unix()), text(s.maxMarks), text(laneRoom(s.maxMarks)), text(mostInLog)}
	for _, claim := range claims {
		play, err := json.Marshal(claim.Play)
		if err != nil {
			return nil, err
		}
		m := mark{uint64(claim.Expires.Unix()), claim.Serial, uint64(claim.Lane)}
		args = append(args, m.member(), text(m[0]), string(play))
	}
	answer, err := s.run(reportTimeout, addClaims, args...)
	if err != nil {
		return nil, err
	}
	numbers, err := answer.AsIntSlice()
	verdicts := make([]playback.Verdict, len(numbers))
	for i, n := range numbers {
		verdicts[i] = playback.Verdict(n)
	}
	return verdicts, err
}

// batches reads some of the log from after a number.
func (s *Shared) batches(after uint64, pace func()) ([]batch, error) {
	answer, err := s.command("XRANGE", playsKey, text(after+1), "+", "COUNT", "200")
	if err != nil {
		return nil, err
	}
	entries, err := answer.AsXRange()
	batches := make([]batch, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		if batches[i].Last, err = strconv.ParseUint(strings.TrimSuffix(entries[i].ID, "-0"), 10, 64); err == nil {
			err = json.Unmarshal([]byte(entries[i].FieldValues["plays"]), &batches[i].Plays)
		}
		pace()
	}
	return batches, err
}

// Plays is Store's.
func (s *Shared) Plays(after uint64, most int, pace func()) (plays []playback.Play, last uint64, err error) {
	for len(plays) < most {
		batches, err := s.batches(max(after, last), pace)
		if err != nil {
			return nil, 0, err
		}
		if len(batches) == 0 || last > 0 && batches[0].Last != last+uint64(len(batches[0].Plays)) { // the leader has dropped some
			break
		}
		for _, b := range batches {
			plays, last = append(plays, b.Plays...), b.Last
		}
	}
	s.last = max(s.last, last)
	return plays, last, nil
}

// swapKeys sets the ticket keys if they are as expected, and gives them.
var swapKeys = script(`
if (redis.call('HGET', meta, 'keys') or '') == ARGV[1] and ARGV[2] ~= '' then
  redis.call('HSET', meta, 'keys', ARGV[2], 'format', ` + strconv.Itoa(Format) + `)
end
return redis.call('HGET', meta, 'keys') or ''`)

// SwapKeys replaces the text of the ticket keys if it is old, which is "" for
// none, and returns what is then stored. An empty replacement only reads.
func (s *Shared) SwapKeys(old, replacement string) (string, error) {
	answer, err := s.run(reportTimeout, swapKeys, old, replacement)
	if err != nil {
		return "", err
	}
	return answer.ToString()
}
