package playlog

import (
	"slices"
	"strconv"

	"feedfit/playback"
)

// positionScript gives an id for the present time, and a stream's last id, even if that entry has been trimmed.
// The time covers the cursors that are past entries which the shard has lost.
const positionScript = `#!lua flags=no-writes
local t = redis.call('TIME')
local now = string.format('%.0f-0', t[1] * 1000 + math.floor(t[2] / 1000))
if redis.call('EXISTS', KEYS[1]) == 0 then return {now} end
local info = redis.call('XINFO', 'STREAM', KEYS[1])
for i = 1, #info, 2 do
  if info[i] == 'last-generated-id' then return {now, info[i + 1]} end
end`

// Position gives a position that no entry or cursor is past.
func (v *Valkey) Position() (position uint64, err error) {
	results, err := v.pipeline(bulkTimeout, forEachPartition(func(partition int) command {
		return command{"EVAL", streamNames[partition], []string{positionScript}}
	}))
	for _, result := range results {
		ids, _ := result.AsStrSlice() // pipeline has already returned any error.
		for _, id := range ids {
			position = max(position, positionOf(id))
		}
	}
	return position, err
}

// Keys gives every dedup key, a few at a time. It may give one twice.
func (v *Valkey) Keys(take func([]DedupKey) error) (err error) {
	for i := 0; i < len(keySetNames) && err == nil; i++ {
		err = v.ScanKeys(keySetNames[i], parseMember, take)
	}
	return err
}

// ScanKeys is Keys for one sorted set.
func (v *Valkey) ScanKeys(set string, parse func(member, score string) DedupKey, take func([]DedupKey) error) error {
	for cursor := uint64(0); ; {
		args := []string{strconv.FormatUint(cursor, 10), "COUNT", "1000"}
		results, err := v.pipeline(bulkTimeout, []command{{"ZSCAN", set, args}})
		if err != nil {
			return err
		}
		page, err := results[0].AsScanEntry()
		var keys []DedupKey
		for pair := range slices.Chunk(page.Elements, 2) {
			keys = append(keys, parse(pair[0], pair[1]))
		}
		if err == nil && keys != nil {
			err = take(keys)
		}
		if cursor = page.Cursor; err != nil || cursor == 0 {
			return err
		}
	}
}

// parseMember gives a key whose client has the right bucket and level, which is all that is kept of it.
func parseMember(member, score string) DedupKey {
	key := ParseKey([]byte(member), []byte(member[idBytes:]))
	number, _ := strconv.ParseFloat(score, 64) // Valkey's scores always parse.
	draw := (shareAt(uint8(int64(number))) + shareAt(uint8(int64(number))+1)) / 2
	key.Client = playback.Client(draw*(1<<32/playback.Buckets))*playback.Buckets + key.Client%playback.Buckets
	return key
}

// The scripts that restore a log work on a Valkey that is out of memory, and can be run twice.
const (
	// putEntriesScript takes ids and plays. With no plays, it only moves the stream's last id on.
	putEntriesScript = `#!lua flags=allow-oom
for i = 1, #ARGV, 2 do
  local added = redis.pcall('XADD', KEYS[1], ARGV[i], 'p', ARGV[i + 1])
  if type(added) == 'table' then
    if not added.err:find('equal or smaller') then return added end
  elseif ARGV[i + 1] == '' then
    redis.call('XDEL', KEYS[1], added)
  end
end
return 0`
	// putKeysScript takes scores and members.
	putKeysScript = `#!lua flags=allow-oom
for i = 1, #ARGV, 2 do redis.call('ZADD', KEYS[1], ARGV[i], ARGV[i + 1]) end
return 0`
)

// Put restores entries at their own positions, which must be in order, and dedup keys.
// Unless position is 0, later entries come after it.
func (v *Valkey) Put(entries []playback.Entry, keys []DedupKey, position uint64) error {
	var streams, sets [playback.Partitions][]string
	for _, e := range entries {
		streams[e.Partition] = append(streams[e.Partition], streamID(e.Position), string(encode(&e)))
	}
	for _, key := range keys {
		partition := partitionOf(key.Client)
		sets[partition] = append(sets[partition], key.score(), key.member())
	}
	var commands []command
	for partition := range playback.Partitions {
		if position > 0 {
			streams[partition] = append(streams[partition], streamID(position), "")
		}
		if args := streams[partition]; args != nil {
			commands = append(commands, command{"EVAL", streamNames[partition], slices.Insert(args, 0, putEntriesScript)})
		}
		if args := sets[partition]; args != nil {
			commands = append(commands, command{"EVAL", keySetNames[partition], slices.Insert(args, 0, putKeysScript)})
		}
	}
	_, err := v.pipeline(bulkTimeout, commands)
	return err
}

// Clear deletes the whole log.
func (v *Valkey) Clear() error {
	var commands []command
	for _, name := range slices.Concat(streamNames[:], keySetNames[:]) {
		commands = append(commands, command{name: "UNLINK", key: name})
	}
	_, err := v.pipeline(bulkTimeout, commands)
	return err
}
