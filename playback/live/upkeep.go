package live

import (
	"cmp"
	"encoding/json"
	"time"

	"feedfit/playback/playlog"
	"feedfit/playback/store"
)

// upkeep is what the leader needs to keep the log within its limits.
type upkeep struct {
	usage               playlog.Usage
	uncountedPlays      int // folded in since usage was counted
	countedAt, prunedAt time.Time
	// Dedup keys are pruned by a sample only when every replica has had time to hear of it.
	pruneBy, pruneByNext playlog.Sample
}

// limitLog samples clients when their plays would not fit, and drops the dedup keys that are no longer needed.
func (w *worker) limitLog() (err error) {
	now := w.Now()
	if now.Sub(w.prunedAt).Abs() > store.LeaseTime {
		err = w.host.log.Prune(w.pruneBy, now)
		w.pruneBy, w.pruneByNext, w.prunedAt = w.pruneByNext, w.sample, now
	}
	if w.usage.Kept+w.uncountedPlays <= w.MaxPlays && now.Sub(w.countedAt).Abs() < time.Minute {
		return err
	}
	usage, countErr := w.host.log.Count(w.sample, now)
	if countErr != nil {
		return countErr
	}
	w.usage, w.uncountedPlays, w.countedAt = usage, 0, now
	if next, changed := w.sample.Adjusted(usage, w.MaxPlays, now); changed {
		changeErr := w.change(store.Sample, func() ([]byte, error) { return json.Marshal(next) })
		return cmp.Or(err, changeErr)
	}
	return err
}
