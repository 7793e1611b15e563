package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"

	"feedfit/playback/playlog"
)

// Valkey is a Store that replicas share.
type Valkey struct {
	connection
	log      *playlog.Valkey
	id       string // this replica's
	down     atomic.Bool
	nodes    nodes       // only for the goroutine that watches
	evicts   atomic.Bool // some node may evict plays
	stop     context.CancelFunc
	watching sync.WaitGroup
}

// The braces put these keys in one slot of a cluster, so that a script may use them all.
// None expires, so a volatile eviction policy leaves them alone.
const (
	keyPrefix = "feedfit:{state}:"

	metaKey      = keyPrefix + "meta"      // a hash of the format, the lease and the settings
	documentsKey = keyPrefix + "documents" // a hash by name
	revisionsKey = keyPrefix + "revisions" // documents' names, scored by the revision that last wrote each
	replicasKey  = keyPrefix + "replicas"  // settled replicas, scored by when each is presumed dead
	termsKey     = keyPrefix + "terms"     // likewise for every replica, as its id, a space and its terms
)

var stateKeys = []string{metaKey, documentsKey, revisionsKey, replicasKey, termsKey}

const (
	newerReply     = "FEEDFITNEWER"
	preparingReply = "FEEDFITPREPARING"

	pollTimeout = time.Second
	bulkTimeout = 5 * time.Second
	checkEvery  = 500 * time.Millisecond
)

// script prefixes a Lua body with names for the keys, and with a check that refuses a newer format. The script runs
// even when Valkey is out of memory, because the leader must save before it can free the log. What it stores is bounded
// by max-cohorts.
func script(body string) *valkey.Lua {
	return valkey.NewLuaScript(fmt.Sprintf(`#!lua flags=allow-oom
local meta, documents, revisions, replicas, terms = unpack(KEYS)
local function field(name) return redis.call('HGET', meta, name) or '0' end
local function version(name) return redis.call('HSTRLEN', meta, name) > 0 and field(name .. ':version') or '0' end
local function millis(ahead)
  local t = redis.call('TIME')
  return string.format('%%.0f', t[1] * 1000 + math.floor(t[2] / 1000) + ahead)
end
local format, current, lease = field('format'), '%d', %d
local unfinished = '%s an upgrade or an import has not finished'
if tonumber(format) > tonumber(current) then return redis.error_reply('%s ' .. format) end
%s`, Format, LeaseTime.Milliseconds(), preparingReply, newerReply, body))
}

// replicaScript is like script, but also refuses a store that is being upgraded or imported, and claims an empty one
// for this format.
func replicaScript(body string) *valkey.Lua {
	return script(`
if format ~= '0' and format ~= current or field('preparing') ~= '0' then return redis.error_reply(unfinished) end
if format == '0' then redis.call('HSET', meta, 'format', current) end
` + body)
}

func newValkey(options valkey.ClientOption, maxPlays int) *Valkey {
	v := &Valkey{id: rand.Text(), stop: func() {}}
	v.configure(options)
	v.log = playlog.NewValkey(v.Client, maxPlays)
	return v
}

// OpenValkey upgrades an older format, and then watches over the connection until Close. It starts
// without a Valkey that is merely absent or full, but not with one that refuses it or may evict its plays.
func OpenValkey(options valkey.ClientOption, maxPlays int, log *slog.Logger) (*Valkey, error) {
	v := newValkey(options, maxPlays)
	err := v.dial()
	if err == nil {
		client := *v.client.Load()
		v.nodes = v.nodes.inspect(client, bulkTimeout)
		if err := v.nodes.evictionError(); err != nil { // First, since an upgrade shuts out the replicas that still run.
			client.Close()
			return nil, err
		}
		err = v.check(false, log)
	}
	if isPermanent(err) {
		return nil, errors.Join(err, v.Close())
	}
	v.nodes.logRisks(nil, log)
	ctx, stop := context.WithCancel(context.Background())
	v.stop = stop
	v.recordHealth(err, log)
	v.watching.Go(func() { v.watch(ctx, err, log) })
	return v, nil
}

// watch dials again when the server has been demoted, since its address may now lead to the new primary
// and the client would stay where it is. It does the same when calls have long gone unanswered.
func (v *Valkey) watch(ctx context.Context, err error, log *slog.Logger) {
	const redialAfter = 5 * time.Second
	for lastReply, ticks := time.Now(), time.Tick(checkEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		demoted := isServerError(err, "READONLY", "MASTERDOWN")
		redial := v.client.Load() == nil || demoted || time.Since(lastReply) > redialAfter
		err = v.check(redial, log)
		if err == nil || isServerError(err, "") || redial {
			lastReply = time.Now()
		}
		v.recordHealth(err, log)
		v.inspectNodes(log)
	}
}

// check fails unless plays can be stored on every shard.
func (v *Valkey) check(dial bool, log *slog.Logger) error {
	if dial {
		if err := v.dial(); err != nil {
			return err
		}
	}
	if err := v.upgrade(log); err != nil {
		return err
	}
	return v.log.Check()
}

func (v *Valkey) recordHealth(err error, log *slog.Logger) {
	was := v.down.Swap(err != nil)
	switch {
	case err != nil && !was:
		log.Error("Valkey is unavailable, so reports are refused and plans may be degraded", "error", err)
	case err == nil && was:
		log.Info("Valkey is available again")
	}
}

// inspectNodes finds a risk that came with a failover or a new setting. Plays are still taken, as most survive.
func (v *Valkey) inspectNodes(log *slog.Logger) {
	if client, err := v.Client(); err == nil {
		before := v.nodes
		v.nodes = before.inspect(client, checkEvery)
		v.nodes.logRisks(before, log)
		v.evicts.Store(v.nodes.evictionError() != nil)
	}
}

// Up says whether every shard would have taken a play, and kept it, at the last check.
func (v *Valkey) Up() bool { return !v.down.Load() && !v.evicts.Load() }

// Log gives the play log.
func (v *Valkey) Log() playlog.Log { return v.log }

var leaveScript = script(`
if field('holder') == ARGV[1] then redis.call('HDEL', meta, 'holder', 'until') end
for _, member in ipairs(redis.call('ZRANGE', terms, 0, -1)) do
  if member:find(ARGV[1], 1, true) == 1 then redis.call('ZREM', terms, member) end
end
return redis.call('ZREM', replicas, ARGV[1])`)

// Close lets another replica lead at once.
func (v *Valkey) Close() error {
	v.stop()
	v.watching.Wait()
	if client, err := v.Client(); err == nil {
		_, _ = v.run(pollTimeout, leaveScript, v.id) // If this fails, the lease expires by itself.
		client.Close()
	}
	return nil
}

func (v *Valkey) run(timeout time.Duration, lua *valkey.Lua, args ...string) (valkey.ValkeyMessage, error) {
	answer, err := v.call(timeout, func(ctx context.Context, c valkey.Client) valkey.ValkeyResult {
		return lua.Exec(ctx, c, stateKeys, args)
	})
	if isServerError(err, newerReply) {
		format, _ := strconv.ParseUint(strings.Fields(err.Error())[1], 10, 64)
		err = fmt.Errorf("the state in Valkey %w", newerFormatError(format))
	} else if valkey.IsValkeyNil(err) {
		err = ErrConflict
	}
	return answer, err
}

func (v *Valkey) command(name, key string, args ...string) (valkey.ValkeyMessage, error) {
	return v.call(bulkTimeout, func(ctx context.Context, c valkey.Client) valkey.ValkeyResult {
		return c.Do(ctx, c.B().Arbitrary(name).Keys(key).Args(args...).Build())
	})
}

func (v *Valkey) call(
	timeout time.Duration, do func(context.Context, valkey.Client) valkey.ValkeyResult,
) (valkey.ValkeyMessage, error) {
	client, err := v.Client()
	if err != nil {
		return valkey.ValkeyMessage{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return do(ctx, client).ToMessage()
}

// asStrings reads a list reply, giving "" for each missing element.
func asStrings(answer valkey.ValkeyMessage, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	return answer.AsStrSlice()
}

func text(n int64) string { return strconv.FormatInt(n, 10) }

// number reads what text wrote, and gives 0 for "".
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
