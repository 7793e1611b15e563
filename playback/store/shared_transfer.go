package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"
)

// holdLog stops the leader from dropping plays for some milliseconds, and gives the log's ends.
var holdLog = script(`
redis.call('HSET', meta, 'exporting', whole(millis() + ARGV[1]))
return {field('dropped'), field('last')}`)

// Export is Store's, while replicas go on. Whenever a document is read, the
// log that follows has all that it lacks, and the marks that follow cover the log.
func (s *Shared) Export(w io.Writer) error {
	answer, err := s.run(stateTimeout, holdLog, text(time.Hour.Milliseconds()))
	if err != nil {
		return err
	}
	defer func() { _, _ = s.run(stateTimeout, holdLog, "0") }() // else the hold runs out
	ends, err := answer.AsIntSlice()
	if err != nil {
		return err
	}
	return writeExport(w, func(write func(record) error) error {
		names, err := s.namesSince("-inf")
		if err != nil {
			return err
		}
		return errors.Join(
			write(record{Header: &header{Format, uint64(ends[0])}}),
			s.read(names, func(d document) error { return write(record{Document: &d}) }),
			s.exportLog(uint64(ends[0]), write),
			s.exportMarks(write),
		)
	})
}

func (s *Shared) exportLog(after uint64, write func(record) error) error {
	answer, err := s.run(stateTimeout, holdLog, text(time.Hour.Milliseconds()))
	if err != nil {
		return err
	}
	ends, err := answer.AsIntSlice()
	for err == nil && after < uint64(ends[1]) {
		var batches []batch
		if batches, err = s.batches(after, func() {}); err == nil && (len(batches) == 0 || batches[0].Last != after+uint64(len(batches[0].Plays))) {
			err = errors.New("plays left the log during the export; try again")
		}
		for i := 0; i < len(batches) && err == nil; i++ {
			after, err = batches[i].Last, write(record{Plays: &batches[i]})
		}
	}
	return err
}

// exportMarks may give a mark twice, which is harmless.
func (s *Shared) exportMarks(write func(record) error) error {
	for cursor := uint64(0); ; {
		answer, err := s.command("ZSCAN", marksKey, text(cursor), "COUNT", text(marksInRecord))
		if err != nil {
			return err
		}
		page, err := answer.AsScanEntry()
		var marks []mark
		for i := 0; i < len(page.Elements); i += 2 {
			member := []byte(page.Elements[i])
			marks = append(marks, markOf(member, member[len(member)-1]))
		}
		if err == nil && marks != nil {
			err = write(record{Marks: marks})
		}
		if cursor = page.Cursor; err != nil || cursor == 0 {
			return err
		}
	}
}

// draftRecords fills draft keys, which expire if the import is abandoned. It takes a kind and two values for each entry.
var draftRecords = script(`
for i = 1, #ARGV, 3 do
  local kind, a, b = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if kind == 'header' then
    redis.call('HSET', meta, 'dropped', a, 'last', a, 'revision', 1, 'format', b)
  elseif redis.call('EXISTS', meta) == 0 then
    return redis.error_reply('the import was evicted or expired part of the way')
  elseif kind == 'document' then
    redis.call('HSET', documents, a, b)
    redis.call('ZADD', revisions, 1, a)
  elseif kind == 'plays' then
    redis.call('XADD', plays, a .. '-0', 'plays', b)
    redis.call('HSET', meta, 'last', a)
  elseif redis.call('ZADD', marks, b, a) == 1 then
    redis.call('HINCRBY', lanes, a:byte(-1), 1)
  end
end
for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, 3600) end
return 0`)

// adoptDraft takes the real keys and then the drafts, and the ticket keys, or "" to abandon the drafts.
var adoptDraft = valkey.NewLuaScript(`
local count = #KEYS / 2
local taken = redis.call('EXISTS', unpack(KEYS, 1, count)) > 0
for i = 1, count do
  if taken or ARGV[1] == '' then
    redis.call('UNLINK', KEYS[count + i])
  elseif redis.call('PERSIST', KEYS[count + i]) == 1 then
    redis.call('RENAME', KEYS[count + i], KEYS[i])
  end
end
if not taken and ARGV[1] ~= '' then redis.call('HSET', KEYS[1], 'keys', ARGV[1]) end
return taken and 1 or 0`)

// Import fills a Valkey that has no state, with all of an export or none of it.
func (s *Shared) Import(in *json.Decoder, ticketKeys string) error {
	drafts, suffix := make([]string, len(stateKeys)), ":draft:"+rand.Text()
	for i, key := range stateKeys {
		drafts[i] = key + suffix
	}
	exec := func(lua *valkey.Lua, keys []string, args ...string) (valkey.ValkeyMessage, error) {
		return s.call(time.Minute, func(ctx context.Context, c valkey.Client) valkey.ValkeyResult { return lua.Exec(ctx, c, keys, args) })
	}
	err := readExport(in, func(records []record) error {
		for _, r := range records {
			args, err := r.entries()
			if err == nil {
				_, err = exec(draftRecords, drafts, args...)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		ticketKeys = ""
	}
	answer, adoptErr := exec(adoptDraft, slices.Concat(stateKeys, drafts), ticketKeys)
	if taken, _ := answer.AsBool(); taken {
		return errors.New("this Valkey has feedfit's state, which is never overwritten; stop the replicas, and delete the keys " + keyPrefix + "*")
	}
	return cmp.Or(err, adoptErr)
}

func (r *record) entries() (args []string, err error) {
	switch {
	case r.Header != nil:
		return []string{"header", text(r.Header.Dropped), strconv.Itoa(Format)}, nil
	case r.Document != nil:
		return []string{"document", r.Document.Name, string(r.Document.Body)}, nil
	case r.Plays != nil:
		plays, err := json.Marshal(r.Plays.Plays)
		return []string{"plays", text(r.Plays.Last), string(plays)}, err
	}
	for _, m := range r.Marks {
		args = append(args, "mark", m.member(), text(m[0]))
	}
	return args, nil
}
