package bandwidth

import "math"

const (
	maxDedupKeys   = 28
	repeatWithinMs = 10_000 // covers a retry after our Retry-After of 5 s
)

// dedupRing remembers the latest downloads, to know them if they are sent again.
// A message with more downloads than fit also leaves a key for the whole message.
type dedupRing struct {
	keys  [maxDedupKeys]dedupKey
	next  uint8
	count uint8
}

type dedupKey struct {
	fingerprint uint32
	endAge      age
}

func (r *dedupRing) has(fingerprint uint64, endAgeMs float64) bool {
	for _, old := range r.keys[:r.count] {
		if old.fingerprint == uint32(fingerprint) && math.Abs(float64(old.endAge)-endAgeMs) < repeatWithinMs {
			return true
		}
	}
	return false
}

func (r *dedupRing) add(fingerprint uint64, endAgeMs float64) {
	r.keys[r.next] = dedupKey{uint32(fingerprint), age(0).plus(endAgeMs)}
	r.next = (r.next + 1) % maxDedupKeys
	r.count = min(r.count+1, maxDedupKeys)
}

// selectFresh returns the transfers of a message that are worth measuring, in the memory of transfers, and remembers
// them. The rest are appended to skips.
func (r *dedupRing) selectFresh(transfers []transfer, skips []Skip) ([]transfer, []Skip) {
	var whole uint64
	var wholeAgeMs float64
	long := len(transfers) > maxDedupKeys
	if long {
		wholeAgeMs = transfers[0].endAgeMs
		for _, t := range transfers {
			whole = t.fingerprint(whole)
		}
	}
	retried := long && r.has(whole, wholeAgeMs)

	fresh := transfers[:0]
	for _, t := range transfers {
		switch {
		case t.Cached:
			skips = append(skips, Skip{t.index, Cached})
		case t.endAgeMs >= maxDownloadAgeMs:
			skips = append(skips, Skip{t.index, Expired})
		case t.implausibility() != "":
			skips = append(skips, Skip{t.index, t.implausibility()})
		case retried || r.has(t.fingerprint(0), t.endAgeMs):
			skips = append(skips, Skip{t.index, Repeat})
		default:
			fresh = append(fresh, t)
		}
	}
	// The keys are added only now, since equal downloads within one message are not repeats.
	for i := len(fresh) - 1; i >= 0; i-- {
		r.add(fresh[i].fingerprint(0), fresh[i].endAgeMs)
	}
	if long && !retried {
		r.add(whole, wholeAgeMs)
	}
	return fresh, skips
}
