package feed

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"feedfit/bandwidth"
	"feedfit/handlers/ticket"
	"feedfit/playback"
)

// Limits are what one viewer, or their app, can take. The zero value limits nothing.
type Limits struct {
	MaxKbps float64 // 0 for no cap

	restricted bool
	allowed    []string // in lower case, and sorted
}

// Reset lifts every limit, and keeps the memory.
func (l *Limits) Reset() { *l = Limits{allowed: l.allowed[:0]} }

// AllowOnly makes any treatment but these give way to the default. Letter case does not matter.
func (l *Limits) AllowOnly(ids []string) {
	l.restricted, l.allowed = true, l.allowed[:0]
	for _, id := range ids {
		l.allowed = append(l.allowed, strings.ToLower(id))
	}
	slices.Sort(l.allowed)
}

func (l *Limits) allows(t *playback.Treatment) bool {
	if !l.restricted {
		return true
	}
	_, found := slices.BinarySearch(l.allowed, strings.ToLower(t.ID))
	return found
}

// treatments are one viewer's, under one policy and their own limits. Each is assigned when first asked for.
type treatments struct {
	policy *playback.Policy
	limits *Limits
	client *bandwidth.ClientKey // nil for a viewer who gets the default
	cohort playback.Cohort
	asSent bool // the app plays by its own settings, so no treatment is drawn

	uncapped [playback.Contents]*playback.Treatment // the catalogue's own
	given    [playback.Contents]*playback.Treatment
	served   [playback.Contents]ticket.Assignment
	chance   [playback.Contents]float64 // 0 until it is asked for
}

// of gives the treatment as it is served. Contents that have the same one get the same pointer.
func (t *treatments) of(content playback.Content) *playback.Treatment {
	if t.given[content] == nil {
		t.assign(content)
	}
	return t.given[content]
}

func (t *treatments) assign(content playback.Content) {
	assigned, served := t.policy.Default, &t.served[content]
	t.cohort.Content = content
	if t.asSent {
		served.Cohort = t.cohort
	} else if t.client != nil {
		assigned, served.Served = t.policy.Assign(binary.LittleEndian.Uint64(t.client[:]), t.cohort)
	}
	uncapped := t.orDefault(assigned)
	given := uncapped
	if same := slices.Index(t.uncapped[:], uncapped); same >= 0 {
		given = t.given[same]
	} else if t.limits.MaxKbps > 0 {
		given = uncapped.Capped(t.limits.MaxKbps)
	}
	t.uncapped[content], t.given[content] = uncapped, given
	served.Altered, served.Replaced = given != assigned, uncapped != assigned
}

func (t *treatments) orDefault(assigned *playback.Treatment) *playback.Treatment {
	if t.limits.allows(assigned) {
		return assigned
	}
	return t.policy.Default
}

// propensity is the chance that the viewer had of what of gives.
// The default's includes the chances of all the treatments that would give way to it.
func (t *treatments) propensity(content playback.Content) float64 {
	if t.client == nil || t.asSent {
		return 1
	}
	if t.chance[content] == 0 {
		t.of(content)
		t.cohort.Content = content
		leadsToIt := func(assigned *playback.Treatment) bool { return t.orDefault(assigned) == t.uncapped[content] }
		t.chance[content] = math.Round(1e6*t.policy.ChanceOf(t.cohort, leadsToIt)) / 1e6
	}
	return t.chance[content]
}
