package rerank

// UsualWatchMs is the mean watch time of a video whose own is not known: its retention's if it has
// one, and otherwise a guess by its kind and length.
func (v *Video) UsualWatchMs() float64 {
	if len(v.Retention) < 2 {
		return usualWatchMs(v.Kind, v.DurationMs)
	}
	r := retention{Length: v.Length, shares: v.Retention}
	_, watchedMs := r.at(v.DurationMs)
	return watchedMs
}

// UsualWatchMs is the mean watch time of a queued video whose own is not known.
func (q *Queued) UsualWatchMs() float64 { return usualWatchMs(q.Kind, q.DurationMs) }

// usualWatchMs is most of a short clip, and never 30 s.
func usualWatchMs(kind Kind, durationMs float64) float64 {
	const longestMs, glanceMs = 30_000, 4000
	switch {
	case kind == Live:
		return longestMs
	case durationMs == 0:
		return glanceMs
	}
	return durationMs * longestMs / (durationMs + longestMs)
}

// retention says how far into a clip its viewers get.
type retention struct {
	Length
	shares []float64 // the caller's curve, or nil
}

// at gives the share of viewers who pass a position, and the mean of how much they watch up to it.
// Without a curve, most views are far shorter than the mean and a few are much longer, by Lomax's law.
func (r *retention) at(positionMs float64) (share, watchedMs float64) {
	if positionMs <= 0 {
		return 1, positionMs
	}
	if r.shares != nil {
		return r.onCurve(positionMs)
	}
	root := r.WatchMs / (r.WatchMs + positionMs)
	return root * root, root * positionMs
}

// onCurve joins the shares by straight lines. Where they rise, which is noise or seeking, it keeps them level.
func (r *retention) onCurve(positionMs float64) (share, watchedMs float64) {
	stepMs := r.DurationMs / float64(len(r.shares)-1)
	share = r.shares[0]
	for _, next := range r.shares[1:] {
		next = min(next, share)
		if positionMs < stepMs {
			next = mix(share, next, positionMs/stepMs)
			return next, watchedMs + positionMs*(share+next)/2
		}
		share, watchedMs, positionMs = next, watchedMs+stepMs*(share+next)/2, positionMs-stepMs
	}
	return share, watchedMs
}

func (r *retention) watchedMs(positionMs float64) float64 {
	_, ms := r.at(positionMs)
	return ms
}
