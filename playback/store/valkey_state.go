package store

import (
	"slices"
	"strconv"

	"github.com/valkey-io/valkey-go"
)

// pollScript takes the replica's id, its Presence, and the names of the settings.
var pollScript = replicaScript(`
local id, now = ARGV[1], millis(0)
local leads = ARGV[2] == 'true' and (field('holder') == id or tonumber(field('until')) < tonumber(now))
if leads then redis.call('HSET', meta, 'holder', id, 'until', millis(lease)) end
if ARGV[3] == 'true' then
  redis.call('ZREMRANGEBYSCORE', replicas, '-inf', now)
  redis.call('ZADD', replicas, millis(lease), id)
end
local silent = redis.call('ZCOUNT', replicas, '-inf', now)
local head = {
  leads and '1' or '0', tostring(redis.call('ZCARD', replicas) - silent), tostring(silent),
  field('revision'), field('deleted'), field('origin'),
}
for i = 5, #ARGV do table.insert(head, version(ARGV[i])) end
redis.call('ZREMRANGEBYSCORE', terms, '-inf', now)
redis.call('ZADD', terms, millis(lease), id .. ' ' .. ARGV[4])
for _, member in ipairs(redis.call('ZRANGE', terms, 0, -1)) do table.insert(head, member:match(' (.*)')) end
return head`)

// Poll must be called several times in each LeaseTime.
func (v *Valkey) Poll(p Presence) (Head, error) {
	args := []string{v.id, strconv.FormatBool(p.CanLead), strconv.FormatBool(p.Settled), p.Terms}
	for name := range Names {
		args = append(args, name.String())
	}
	fields, err := asStrings(v.run(pollTimeout, pollScript, args...))
	if err != nil {
		return Head{}, err
	}
	head := Head{
		Leads: fields[0] == "1", Settled: int(number(fields[1])), Silent: int(number(fields[2])),
		Revision: number(fields[3]), Deleted: number(fields[4]), Origin: number(fields[5]),
	}
	for name, version := range fields[6:][:Names] {
		head.Versions[name] = number(version)
	}
	head.Terms = slices.Compact(slices.Sorted(slices.Values(fields[6+Names:])))
	return head, nil
}

// Setting returns a setting, or the zero value if it has never been set.
func (v *Valkey) Setting(name Name) (Setting, error) {
	field := name.String()
	fields, err := asStrings(v.command("HMGET", metaKey, field, field+":version", field+":origin"))
	if err != nil || fields[0] == "" {
		return Setting{}, err
	}
	return Setting{Body: []byte(fields[0]), Version: number(fields[1]), Origin: number(fields[2])}, nil
}

// Describe says where a setting is kept.
func (v *Valkey) Describe(name Name) string { return "the field " + name.String() + " of " + metaKey }

// swapScript takes a setting's name, the version expected, and the new body, version and origin.
var swapScript = replicaScript(`
local name = ARGV[1]
if version(name) ~= ARGV[2] then return false end
return redis.call('HSET', meta, name, ARGV[3], name .. ':version', ARGV[4], name .. ':origin', ARGV[5])`)

// Swap replaces a setting if it is still at version, and otherwise fails with ErrConflict.
func (v *Valkey) Swap(name Name, version int64, next Setting) error {
	args := []string{name.String(), text(version), string(next.Body), text(next.Version), text(next.Origin)}
	_, err := v.run(bulkTimeout, swapScript, args...)
	return err
}

// Changed names the documents that were saved after a revision.
func (v *Valkey) Changed(since int64) ([]string, error) {
	return asStrings(v.command("ZRANGEBYSCORE", revisionsKey, "("+text(since), "+inf"))
}

// Documents returns the named documents, leaving out those that do not exist.
func (v *Valkey) Documents(names []string) (map[string][]byte, error) {
	documents := map[string][]byte{}
	for some := range slices.Chunk(names, 50) { // A longer reply would hold up plans, which share the connection.
		answer, err := v.command("HMGET", documentsKey, some...)
		if err != nil {
			return nil, err
		}
		bodies, err := answer.ToArray()
		if err != nil {
			return nil, err
		}
		for i := range bodies {
			if body, missing := bodies[i].AsBytes(); missing == nil {
				documents[some[i]] = body
			}
		}
	}
	return documents, nil
}

// saveScript takes the replica's id, a Write's From, Revision, Origin and Seize, and then names and bodies. The lease
// is checked atomically with the writes, so a leader that was paused past its lease cannot write.
var saveScript = replicaScript(`
local id, revision = ARGV[1], ARGV[3]
if field('revision') ~= ARGV[2] or field('holder') ~= id and ARGV[5] ~= 'true' then return false end
if field('origin') ~= ARGV[4] then
  redis.call('UNLINK', documents, revisions)
  redis.call('HDEL', meta, 'deleted')
end
redis.call('HSET', meta, 'revision', revision, 'origin', ARGV[4], 'holder', id, 'until', millis(lease))
for i = 6, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', documents, ARGV[i])
    redis.call('ZREM', revisions, ARGV[i])
    redis.call('HSET', meta, 'deleted', revision)
  else
    redis.call('HSET', documents, ARGV[i], ARGV[i + 1])
    redis.call('ZADD', revisions, revision, ARGV[i])
  end
end
return 0`)

// Save does all of a write or none.
func (v *Valkey) Save(write Write) error {
	args := []string{v.id, text(write.From), text(write.Revision), text(write.Origin), strconv.FormatBool(write.Seize)}
	for name, body := range write.Documents {
		args = append(args, name, valkey.BinaryString(body))
	}
	_, err := v.run(bulkTimeout, saveScript, args...)
	return err
}
