package playlog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"feedfit/playback"
)

// Valkey is a Log that replicas share. A client's partition has two keys, which braces put on one shard: a stream
// of entries, and a sorted set of dedup keys. Neither expires, so a volatile eviction policy leaves them alone.
type Valkey struct {
	connect    func() (valkey.Client, error)
	room       string
	readFailed atomic.Bool
}

var streamNames, keySetNames = func() (streams, sets [playback.Partitions]string) {
	for i := range playback.Partitions {
		streams[i], sets[i] = fmt.Sprintf("feedfit:{plays:%d}:log", i), fmt.Sprintf("feedfit:{plays:%d}:keys", i)
	}
	return streams, sets
}()

const (
	// callTimeout is short, since a report or a round of learning waits for it.
	callTimeout = time.Second
	bulkTimeout = time.Minute
)

// NewValkey takes a function that gives the client without waiting, and the most dedup keys to keep.
func NewValkey(connect func() (valkey.Client, error), capacity int) *Valkey {
	return &Valkey{connect: connect, room: strconv.Itoa(partitionCapacity(capacity))}
}

// A position is a stream id: Valkey's time in milliseconds, and then a sequence number. Because it comes from
// a clock, a shard that loses its last writes never gives their positions to other entries.
const sequenceBits = 22

func streamID(position uint64) string {
	return strconv.FormatUint(position>>sequenceBits, 10) + "-" + strconv.FormatUint(position&(1<<sequenceBits-1), 10)
}

func positionOf(id string) uint64 {
	before, after, _ := strings.Cut(id, "-")
	ms, _ := strconv.ParseUint(before, 10, 64) // Valkey's ids always parse.
	sequence, _ := strconv.ParseUint(after, 10, 64)
	return ms<<sequenceBits + sequence
}

// score orders dedup keys by window and then by level.
func score(w window, level uint8) int64 { return int64(w)<<8 + int64(level) }

func (k DedupKey) score() string {
	return strconv.FormatInt(score(windowOf(int64(k.Expires)), levelOf(k.Client)), 10)
}

// member leaves the client's upper bits to the score, so that a key from format 1, which lacks them, still matches.
func (k DedupKey) member() string { return string(append(k.id(), k.Client.Bucket())) }

// appendScript takes the room for keys, and then each claim's score, member and play. Its first line has
// Valkey refuse it whole when it is out of memory.
var appendScript = valkey.NewLuaScript(fmt.Sprintf(`#!lua
local stream, keys = KEYS[1], KEYS[2]
local room = ARGV[1] - redis.call('ZCARD', keys)
if redis.call('XLEN', stream) >= %d then room = 0 end
local verdicts, plays = '', {}
for i = 2, #ARGV, 3 do
  if #plays >= room then
    verdicts = verdicts .. (redis.call('ZSCORE', keys, ARGV[i + 1]) and '\%[3]d' or '\%[4]d')
  elseif redis.call('ZADD', keys, 'NX', ARGV[i], ARGV[i + 1]) == 0 then
    verdicts = verdicts .. '\%[3]d'
  else
    verdicts, plays[#plays + 1] = verdicts .. '\%[2]d', ARGV[i + 2]
  end
end
for i = 1, #plays, %[5]d do
  redis.call('XADD', stream, '*', 'p', table.concat(plays, '', i, math.min(#plays, i + %[5]d - 1)))
end
return verdicts`, mostEntries, playback.Counted, playback.Repeated, playback.NoRoom, mostInEntry))

// Append runs one atomic script on the client's shard.
func (v *Valkey) Append(claims []playback.Claim) ([]playback.Verdict, error) {
	client, err := v.connect()
	if err != nil {
		return nil, err
	}
	args := append(make([]string, 0, 1+3*len(claims)), v.room)
	for i := range claims {
		key := keyOf(&claims[i])
		args = append(args, key.score(), key.member(), string(encodePlay(&claims[i].Play)))
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	partition := partitionOf(claims[0].Client)
	keys := []string{streamNames[partition], keySetNames[partition]}
	answer, err := appendScript.Exec(ctx, client, keys, args).ToString()
	verdicts := make([]playback.Verdict, len(answer))
	for i := range verdicts {
		verdicts[i] = playback.Verdict(answer[i])
	}
	return verdicts, err
}

// noteScript takes one entry's notes.
var noteScript = fmt.Sprintf(`#!lua
if redis.call('XLEN', KEYS[1]) >= %d then return redis.error_reply('%s') end
return redis.call('XADD', KEYS[1], '*', 'p', ARGV[1])`, mostEntries, ErrFull)

// Note adds an entry to each partition that has any notes.
func (v *Valkey) Note(notes []playback.Note) error {
	var entries [playback.Partitions][]byte
	for i := range notes {
		partition := partitionOf(notes[i].Client)
		entries[partition] = appendNote(entries[partition], &notes[i])
	}
	var commands []command
	for partition, entry := range entries {
		if entry != nil {
			commands = append(commands, command{"EVAL", streamNames[partition], []string{noteScript, string(entry)}})
		}
	}
	_, err := v.pipeline(callTimeout, commands)
	return err
}

type command struct {
	name, key string
	args      []string
}

func forEachPartition(build func(partition int) command) []command {
	commands := make([]command, playback.Partitions)
	for partition := range commands {
		commands[partition] = build(partition)
	}
	return commands
}

// pipeline sends commands to all their shards at once, and gives each one's result and the first error.
// For EVAL, the first argument is the script.
func (v *Valkey) pipeline(timeout time.Duration, commands []command) ([]valkey.ValkeyResult, error) {
	client, err := v.connect()
	if err != nil || len(commands) == 0 {
		return nil, err
	}
	built := make(valkey.Commands, len(commands))
	for i, c := range commands {
		if c.name == "EVAL" {
			built[i] = client.B().Eval().Script(c.args[0]).Numkeys(1).Key(c.key).Arg(c.args[1:]...).Build()
		} else {
			built[i] = client.B().Arbitrary(c.name).Keys(c.key).Args(c.args...).Build()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	results := client.DoMulti(ctx, built...)
	for _, result := range results {
		if !valkey.IsValkeyNil(result.Error()) {
			err = cmp.Or(err, result.Error())
		}
	}
	return results, err
}

// Check fails unless every shard would take a play. It writes nothing, since the keys that it sets do not exist.
func (v *Valkey) Check() error {
	_, err := v.pipeline(callTimeout, forEachPartition(func(partition int) command {
		return command{"SET", streamNames[partition] + ":probe", []string{"", "XX"}}
	}))
	return err
}

// Read asks a few partitions at a time, since plans wait behind a long reply. After a failure it asks all at once,
// so that a shard that hangs keeps no other from being read.
func (v *Valkey) Read(after playback.Cursor) (entries []playback.Entry, more bool, err error) {
	const entriesOfEach = 64
	commands := forEachPartition(func(partition int) command {
		args := []string{streamID(after[partition] + 1), "+", "COUNT", strconv.Itoa(entriesOfEach)}
		return command{"XRANGE", streamNames[partition], args}
	})
	inCall := 8
	if v.readFailed.Load() {
		inCall = playback.Partitions
	}
	for first := 0; first < len(commands) && err == nil; first += inCall {
		var results []valkey.ValkeyResult
		results, err = v.pipeline(callTimeout, commands[first:first+inCall])
		for i, result := range results {
			list, _ := result.AsXRangeSlices() // pipeline has already returned any error.
			own, decodeErr := decodeStream(first+i, list)
			entries, more, err = append(entries, own...), more || len(list) == entriesOfEach, cmp.Or(err, decodeErr)
		}
	}
	v.readFailed.Store(err != nil)
	// In order of partition, a few clients' plays would come first, and meet the limit on their part in a result.
	slices.SortFunc(entries, func(a, b playback.Entry) int { return cmp.Compare(a.Position, b.Position) })
	return entries, more, err
}

// decodeStream gives the entries before any that is damaged.
func decodeStream(partition int, list []valkey.XRangeSlice) ([]playback.Entry, error) {
	entries := make([]playback.Entry, len(list))
	for i, stored := range list {
		entries[i] = playback.Entry{Partition: partition, Position: positionOf(stored.ID)}
		if len(stored.FieldValues) != 1 || !decode(&entries[i], []byte(stored.FieldValues[0].Value)) {
			return entries[:i], errDamaged
		}
	}
	return entries, nil
}

// Trim drops the entries that a cursor covers. Like Prune, it works on a Valkey that is out of memory.
func (v *Valkey) Trim(through playback.Cursor) error {
	_, err := v.pipeline(callTimeout, forEachPartition(func(partition int) command {
		return command{"XTRIM", streamNames[partition], []string{"MINID", streamID(through[partition] + 1)}}
	}))
	return err
}

func text(n int64) string { return strconv.FormatInt(n, 10) }

// Count gives the dedup keys that a sample still needs.
func (v *Valkey) Count(sample Sample, now time.Time) (usage Usage, err error) {
	first, last := liveWindows(now)
	var commands []command
	for w := first; w <= last; w++ {
		args := []string{text(score(w, sample.floor(w))), text(score(w+1, 0) - 1)}
		for _, name := range keySetNames {
			commands = append(commands, command{"ZCOUNT", name, args})
		}
	}
	results, err := v.pipeline(callTimeout, commands)
	for i, result := range results {
		keys, _ := result.AsInt64() // pipeline has already returned any error.
		usage.add(int(keys), sample.floor(first+window(i/playback.Partitions)))
	}
	return usage, err
}

// pruneScript takes ranges of scores, and drops a bounded number of the keys in them, since it holds up the shard.
const pruneScript = `#!lua flags=allow-oom
local left = 2000
for i = 1, #ARGV, 2 do
  local count = math.min(left, redis.call('ZCOUNT', KEYS[1], ARGV[i], '(' .. ARGV[i + 1]))
  if count > 0 then
    local rank = redis.call('ZCOUNT', KEYS[1], '-inf', '(' .. ARGV[i])
    left = left - redis.call('ZREMRANGEBYRANK', KEYS[1], rank, rank + count - 1)
  end
end
return 0`

// Prune drops some of the keys that a sample does not need.
func (v *Valkey) Prune(sample Sample, now time.Time) error {
	first, last := liveWindows(now)
	args := []string{pruneScript, "0", text(score(first, 0))}
	for w := first; w <= last; w++ {
		if floor := sample.floor(w); floor > 0 {
			args = append(args, text(score(w, 0)), text(score(w, floor)))
		}
	}
	_, err := v.pipeline(callTimeout, forEachPartition(func(partition int) command {
		return command{"EVAL", keySetNames[partition], args}
	}))
	return err
}
