package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"

	"feedfit/playback"
	"feedfit/playback/playlog"
)

// Export only reads, so replicas go on as usual, and one that is killed leaves nothing behind.
func (v *Valkey) Export(w io.Writer) error {
	fields, err := asStrings(v.command("HMGET", metaKey, "format", "preparing"))
	switch {
	case err != nil:
		return err
	case number(fields[0]) > Format:
		return fmt.Errorf("the state in Valkey %w", newerFormatError(uint64(number(fields[0]))))
	case fields[1] != "":
		return errors.New("an upgrade or an import of this Valkey has not finished")
	case fields[0] == "1":
		return writeExport(w, 1, func(out emit) error {
			return emitAll(format1Log{v}, func(out emit) error { return v.emitState(fromFormat1(out)) }, out)
		})
	}
	format := cmp.Or(uint64(number(fields[0])), Format)
	return writeExport(w, format, func(out emit) error { return emitAll(v.log, v.emitState, out) })
}

func (v *Valkey) emitState(out emit) error {
	for name := Keys + 1; name < Names; name++ {
		setting, err := v.Setting(name)
		if err == nil && setting.Body != nil {
			err = out(record{Setting: &document{name.String(), setting.Body}})
		}
		if err != nil {
			return err
		}
	}
	names, err := v.Changed(0)
	if err != nil {
		return err
	}
	return v.emitDocuments(slices.Sorted(slices.Values(names)), out)
}

func (v *Valkey) emitDocuments(names []string, out emit) error {
	for some := range slices.Chunk(names, 50) {
		documents, err := v.Documents(some)
		for _, name := range slices.Sorted(maps.Keys(documents)) {
			if err == nil {
				err = out(record{Document: &document{name, documents[name]}})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withValkey runs a job on a new connection. Unlike OpenValkey, it does not upgrade the store.
func withValkey(options valkey.ClientOption, job func(*Valkey) error) error {
	v := newValkey(options, 0)
	if err := v.dial(); err != nil {
		return err
	}
	defer (*v.client.Load()).Close()
	return job(v)
}

// ExportValkey writes all that a Valkey holds, except clients' histories.
func ExportValkey(options valkey.ClientOption, w io.Writer) error {
	return withValkey(options, func(v *Valkey) error {
		keys, err := v.Setting(Keys)
		if err == nil && keys.Body == nil {
			return errors.New("this Valkey holds no feedfit data")
		}
		if err == nil {
			err = writeKeyLine(w, keys.Body)
		}
		if err != nil {
			return err
		}
		return v.Export(w)
	})
}

// An import spans shards, so it cannot be one step. It holds the field "preparing", which keeps replicas out.
var (
	// beginImportScript takes the importer's id. It clears away an import that has stopped.
	beginImportScript = script(`
local abandoned = field('preparing'):find('^import') and tonumber(field('until')) < tonumber(millis(0))
if redis.call('EXISTS', meta, documents) > 0 and not abandoned then return false end
redis.call('UNLINK', unpack(KEYS))
return redis.call('HSET', meta, 'format', current, 'preparing', 'import ' .. ARGV[1], 'until', millis(lease))`)

	// importScript takes the id, and then a kind, a name and a body for each record.
	importScript = script(`
if field('preparing') ~= 'import ' .. ARGV[1] then return false end
redis.call('HSET', meta, 'until', millis(lease))
for i = 2, #ARGV, 3 do
  local kind, name, body = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if kind == 'document' then
    redis.call('HSET', documents, name, body)
    redis.call('ZADD', revisions, 1, name)
  elseif kind == 'setting' then
    redis.call('HSET', meta, name, body, name .. ':version', 1, name .. ':origin', 1)
  elseif kind == 'end' then
    redis.call('HSET', meta, 'revision', 1, 'origin', 1)
    redis.call('HDEL', meta, 'preparing', 'until')
  else
    redis.call('UNLINK', unpack(KEYS))
  end
end
return 0`)
)

// ImportValkey fills a Valkey that has no state. It leaves nothing there unless the export is complete and undamaged.
func ImportValkey(options valkey.ClientOption, export *Export) error {
	return withValkey(options, func(v *Valkey) error {
		if err := v.nodes.inspect(*v.client.Load(), bulkTimeout).evictionError(); err != nil {
			return err
		}
		_, err := v.run(bulkTimeout, beginImportScript, v.id)
		if errors.Is(err, ErrConflict) {
			const advice = "stop the replicas, and delete the keys " + keyPrefix + "*"
			return errors.New("this Valkey has feedfit's state, which is never overwritten; " + advice)
		}
		if err != nil {
			return err
		}
		if err := v.importRecords(export); err != nil {
			if v.importStep() == nil && v.log.Clear() == nil {
				_ = v.importStep("undo", "", "") // If this fails, the next import clears away what is left.
			}
			return err
		}
		return v.importStep("setting", Keys.String(), export.Keys, "end", "", "")
	})
}

func (v *Valkey) importStep(args ...string) error {
	_, err := v.run(time.Minute, importScript, slices.Insert(args, 0, v.id)...)
	return err
}

func (v *Valkey) importRecords(export *Export) error {
	if err := v.log.Clear(); err != nil {
		return err
	}
	return inBatches(export.records, func(records []record) error {
		var args []string
		for _, r := range records {
			if r.Document != nil {
				args = append(args, "document", r.Document.Name, string(r.Document.Body))
			} else if r.Setting != nil {
				args = append(args, "setting", r.Setting.Name, string(r.Setting.Body))
			}
		}
		if err := v.importStep(args...); err != nil {
			return err
		}
		if err := v.log.Check(); err != nil { // The writes themselves would go on past maxmemory.
			return err
		}
		return v.putLog(records)
	})
}

// putLog restores the log entries, dedup keys and position that are among records.
func (v *Valkey) putLog(records []record) error {
	var entries []playback.Entry
	var keys []playlog.DedupKey
	var position uint64
	for _, r := range records {
		if r.Entry != nil {
			entries = append(entries, *r.Entry)
		}
		keys, position = append(keys, r.Keys...), max(position, r.Position)
	}
	return v.log.Put(entries, keys, position)
}
