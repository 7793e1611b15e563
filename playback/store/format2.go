package store

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"

	"feedfit/playback/internal/boltfile"
)

// Format 2 kept several learners' state in one document.

// object is a document's fields, which are copied without being read.
type object map[string]json.RawMessage

func (o object) only(fields string) object {
	part := object{}
	for name := range strings.FieldsSeq(fields) {
		if o[name] != nil {
			part[name] = o[name]
		}
	}
	return part
}

const trialName, earlierTrialName = "trial", "trial/earlier"

// splitOff gives the documents of format 3 that hold the other learners' parts of one of format 2.
// Each learner passes over the fields that are not its own, so the first stays as it is until it is next saved.
func splitOff(d *document) (parts map[string]any, err error) {
	kind, rest, _ := strings.Cut(d.Name, "/")
	var o object
	if kind != "trial" && json.Unmarshal(d.Body, &o) != nil {
		return nil, errInvalidRecord
	}
	switch kind {
	case "cohort":
		const fields = "folded command traffic stage trial_number default evidence trial_evidence stops"
		return map[string]any{"guardrail/" + rest: o.only(fields)}, nil
	case "experiment":
		return map[string]any{"patience/" + rest: o.only("folded sessions waits")}, nil
	case "state":
		var former object
		_ = json.Unmarshal(o["former"], &former) // There may be none.
		gains := map[string]object{}
		for _, gain := range []object{former, o} {
			if gain["default"] != nil {
				gains[string(gain["default"])] = gain.only("holdout tuned")
			}
		}
		gain := o.only("folded")
		gain["gains"], err = json.Marshal(gains)
		return map[string]any{"gain": gain, "patience": o.only("folded patience")}, err
	}
	return nil, nil
}

// withEarlier adds to a trial's cells those of the trial before, for the treatments that it did not try.
func withEarlier(cells, earlier []object) []object {
	tried := map[string]bool{}
	for _, cell := range cells {
		tried[string(cell["treatment"])] = true
	}
	return append(cells, slices.DeleteFunc(earlier, func(cell object) bool { return tried[string(cell["treatment"])] })...)
}

// newInFormat3 takes format 2's documents in order of their names, and emits those that format 3 adds.
// It changes none, so doing it again gives the same.
func newInFormat3(out emit) emit {
	var cells []object
	return func(r record) error {
		parts, err := splitOff(r.Document)
		if name := r.Document.Name; name == trialName || name == earlierTrialName {
			var own []object
			if json.Unmarshal(r.Document.Body, &own) != nil {
				return errInvalidRecord
			}
			cells = withEarlier(cells, own)
			parts = map[string]any{"trials": map[string]any{"cells": cells}}
		}
		for name, part := range parts {
			body, _ := json.Marshal(part) // Values that were just unmarshalled always marshal.
			err = cmp.Or(err, out(record{Document: &document{name, body}}))
		}
		return err
	}
}

// fromFormat2 converts an export's records.
func fromFormat2(out emit) emit {
	added := newInFormat3(out)
	return func(r record) error {
		if r.Document == nil {
			return out(r)
		}
		if err := added(r); err != nil || r.Document.Name == trialName || r.Document.Name == earlierTrialName {
			return err
		}
		return out(r)
	}
}

// upgradeFile is one transaction, so a crash leaves the file in one format or the other.
func upgradeFile(w *boltfile.Writer) (err error) {
	format := boltfile.Number(w.Tx, formatKey)
	if format == Format {
		return nil
	}
	if format == 1 {
		err = upgradeFormat1File(w)
	}
	var added []record
	add := newInFormat3(func(r record) error {
		added = append(added, r)
		return nil
	})
	for name, body := range boltfile.Scan(w.Tx, documentsBucket, nil) {
		err = cmp.Or(err, add(record{Document: &document{string(name), body}}))
	}
	for _, r := range added {
		putRecord(w, r)
	}
	w.DeleteRange(documentsBucket, []byte(trialName), []byte(earlierTrialName))
	w.PutNumber(formatKey, Format)
	return err
}

// beginUpgradeScript gives the step that is due, if any: "upgrade" from format 1, or "split" from format 2. From then
// on older replicas save nothing, though those of format 2 go on appending plays, which this one can read.
var beginUpgradeScript = script(`
if field('preparing'):find('^import') then return redis.error_reply(unfinished) end
if format ~= '0' and format ~= current then
  redis.call('HSETNX', meta, 'preparing', format == '1' and 'upgrade' or 'split')
  redis.call('HSET', meta, 'format', current)
end
return field('preparing')`)

// splitScript takes names and bodies. With none, it ends the upgrade.
var splitScript = script(`
if field('preparing') ~= 'split' then return 0 end
for i = 1, #ARGV, 2 do
  redis.call('HSET', documents, ARGV[i], ARGV[i + 1])
  redis.call('ZADD', revisions, field('revision'), ARGV[i])
end
if #ARGV == 0 then
  redis.call('HDEL', documents, '` + trialName + `', '` + earlierTrialName + `')
  redis.call('ZREM', revisions, '` + trialName + `', '` + earlierTrialName + `')
  redis.call('HDEL', meta, 'preparing', 'holder', 'until')
end
return 0`)

// upgrade has steps that can each be repeated, so any number of replicas may do it at once, and one finishes what
// another began. None takes a play until it is done.
func (v *Valkey) upgrade(log *slog.Logger) error {
	answer, err := v.run(pollTimeout, beginUpgradeScript)
	step, _ := answer.ToString()
	if err != nil || step == "0" {
		return err
	}
	log.Info("upgrading the state in Valkey", "format", Format)
	if step == "upgrade" {
		if err := v.upgradeFormat1(); err != nil {
			return err
		}
	}
	names, err := v.Changed(0)
	if err != nil {
		return err
	}
	slices.Sort(names)
	added := func(out emit) error { return v.emitDocuments(names, newInFormat3(out)) }
	err = inBatches(added, func(records []record) error {
		var args []string
		for _, r := range records {
			args = append(args, r.Document.Name, string(r.Document.Body))
		}
		if args == nil {
			return nil
		}
		_, err := v.run(bulkTimeout, splitScript, args...)
		return err
	})
	if err == nil {
		_, err = v.run(bulkTimeout, splitScript)
	}
	return err
}
