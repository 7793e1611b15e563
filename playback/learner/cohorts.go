package learner

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"feedfit/playback"
	"feedfit/playback/stats"
)

// Settings are those that learners share. serve's help describes each.
type Settings struct {
	stats.Scoring
	StaleAfter time.Duration
	MaxCohorts int
}

// DefaultSettings are the service's.
func DefaultSettings() Settings {
	const day = 24 * time.Hour
	return Settings{stats.Scoring{Formula: playback.DefaultFormula(), HalfLife: 7 * day, MinPlays: 5000}, 90 * day, 10_000}
}

// Record is embedded in a learner's document of one cohort.
type Record struct {
	Document
	playback.Cohort
	Command int64        `json:"command,omitempty"` // the last operator.CohortCommand that it has undergone
	Traffic stats.Result `json:"traffic,omitzero"`  // every play, fading
}

func (r *Record) record() *Record { return r }

// RecentPlays counts the cohort's traffic. Until it has enough clients, each counts once.
func (r *Record) RecentPlays(now time.Time, halfLife time.Duration) float64 {
	plays := r.Traffic.Weight
	if !r.Traffic.Trusted() {
		plays = min(plays, float64(r.Traffic.Buckets()))
	}
	return plays * stats.Fading(r.Traffic.FadedAt, now, halfLife)
}

// HasFewClients says whether the cohort has had fewer than about 180.
func (r *Record) HasFewClients() bool { return r.Traffic.Buckets() <= playback.Buckets*3/4 }

// Recorded is a type that embeds Record.
type Recorded interface {
	Stored
	record() *Record
	// Precious says whether it took long to learn, and so should outlast a quiet month.
	Precious() bool
}

// Cohorts are a learner's documents, one for each cohort. Anyone can invent a device, so they are bounded.
type Cohorts[C Recorded] struct {
	All map[playback.Cohort]C

	settings Settings
	docs     *Documents
	prefix   string
	left     int // by the last eviction
}

// NewCohorts takes the start of the documents' names.
func NewCohorts[C Recorded](prefix string, settings Settings, docs *Documents) Cohorts[C] {
	return Cohorts[C]{All: map[playback.Cohort]C{}, settings: settings, docs: docs, prefix: prefix}
}

func (cs *Cohorts[C]) nameOf(c playback.Cohort) string {
	return cs.prefix + c.Cluster.String() + "/" + c.Content.String() + "/" + c.Device
}

// Add takes a new cohort, which has no need of the commands so far.
func (cs *Cohorts[C]) Add(c C, v *View) {
	r := c.record()
	r.Device, r.Command = strings.Clone(r.Device), v.Commands.LastNumber()
	cs.All[r.Cohort] = c
	cs.docs.Add(cs.nameOf(r.Cohort), c)
}

// Load is Learner.Load, with a blank to decode into. It says whether the name is one of these documents'.
func (cs *Cohorts[C]) Load(name string, text []byte, blank C) (own bool, err error) {
	rest, own := strings.CutPrefix(name, cs.prefix)
	if !own {
		return false, nil
	}
	r := blank.record()
	cluster, rest, _ := strings.Cut(rest, "/")
	content, device, _ := strings.Cut(rest, "/")
	of, _ := playback.Scope{Device: device, Cluster: cluster, Content: content}.Cohort()
	if cs.nameOf(of) != name {
		return true, errors.New("it is not named for a cohort")
	}
	if text == nil {
		delete(cs.All, of)
		return true, nil
	}
	if err := cs.docs.Decode(name, text, blank); err != nil {
		return true, err
	}
	r.Cohort, cs.All[of] = of, blank
	return true, nil
}

// Crowded says whether so many cohorts have come since the last eviction that the next cannot wait for Advance.
func (cs *Cohorts[C]) Crowded() bool {
	return len(cs.All) > cs.left+max(1000, cs.settings.MaxCohorts/4)
}

// Evict keeps to MaxCohorts, beside those that are exempt, by forgetting the ones with the least traffic.
// A follower keeps the stored ones too. It says whether it forgot any.
func (cs *Cohorts[C]) Evict(v *View, exempt func(playback.Cohort) bool) bool {
	defer func() { cs.left = len(cs.All) }()
	most := cs.settings.MaxCohorts
	if len(cs.All) <= most {
		return false
	}
	type ranked struct {
		*Record
		plays float64
	}
	var candidates []ranked
	excess := -most
	for of, c := range cs.All {
		if exempt(of) {
			continue
		}
		excess++
		r := ranked{c.record(), c.record().RecentPlays(v.Now, cs.settings.HalfLife)}
		if c.Precious() {
			r.plays += stats.LeastBuckets * stats.Fading(r.Traffic.FadedAt, v.Now, cs.settings.StaleAfter)
		}
		if v.Leads || !r.stored {
			candidates = append(candidates, r)
		}
	}
	if excess <= 0 {
		return false
	}
	slices.SortFunc(candidates, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.plays, b.plays), a.Traffic.FadedAt.Compare(b.Traffic.FadedAt), a.Compare(b.Cohort))
	})
	for _, r := range candidates[:min(len(candidates), excess+most/20)] {
		cs.docs.Delete(cs.All[r.Cohort])
		delete(cs.All, r.Cohort)
	}
	return true
}
