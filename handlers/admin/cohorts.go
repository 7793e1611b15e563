package admin

import (
	"cmp"
	"encoding/csv"
	"errors"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"feedfit/handlers/problem"
	"feedfit/playback"
	"feedfit/playback/live"
	"feedfit/playback/operator"
	"feedfit/playback/tuning"
)

func readQuery(values url.Values) (tuning.Query, error) {
	q := tuning.Query{
		Search: values.Get("search"), Phase: playback.Phase(values.Get("phase")),
		BusiestFirst: values.Get("sort") == "plays", Limit: math.MaxInt32,
		Stopped: values.Get("stopped") == "true",
	}
	readWhole := func(name string, into *int) error {
		if values.Get(name) == "" {
			return nil
		}
		n, err := strconv.ParseUint(values.Get(name), 10, 31)
		if err != nil {
			return problem.BadRequest("%s: must be a whole number from 0 to %d", name, math.MaxInt32)
		}
		*into = int(n)
		return nil
	}
	switch {
	case q.Phase != "" && !slices.Contains(playback.Phases(), q.Phase):
		return q, problem.BadRequest("phase: must be one of %q", playback.Phases())
	case !q.Stopped && cmp.Or(values.Get("stopped"), "false") != "false":
		return q, problem.BadRequest(`stopped: must be "true" or "false"`)
	case !q.BusiestFirst && cmp.Or(values.Get("sort"), "name") != "name":
		return q, problem.BadRequest(`sort: must be "name" or "plays"`)
	}
	err := cmp.Or(readWhole("offset", &q.Offset), readWhole("limit", &q.Limit))
	return q, err
}

func (s server) listCohorts(r *http.Request) (tuning.Page, error) {
	query, err := readQuery(r.URL.Query())
	if err != nil {
		return tuning.Page{}, err
	}
	return s.Learner.Cohorts(r.Context(), query)
}

func (s server) cohorts(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listCohorts(r)
	return send(w, list, err)
}

// cohortsCSV has a row for each treatment that a cohort is served.
func (s server) cohortsCSV(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listCohorts(r)
	if err != nil {
		return learnerProblem(err)
	}
	name := "cohorts.csv"
	if s.Simulated {
		name = "simulated-" + name
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
	// Excel needs the byte order mark.
	rows := [][]string{
		{"\uFEFFdevice", "network_cluster", "content", "phase", "treatment", "share", "plays", "qoe", "stopped"},
	}
	for _, c := range list.Cohorts {
		for _, t := range c.Treatments {
			var qoe string
			if t.QoE != nil {
				qoe = strconv.FormatFloat(*t.QoE, 'f', 2, 64)
			}
			rows = append(rows, []string{
				asText(c.Device), c.Cluster.String(), c.Content.String(), string(c.Phase), asText(t.ID),
				strconv.FormatFloat(t.Share, 'f', 4, 64), strconv.FormatInt(t.Plays, 10), qoe, asText(stopsText(c.Stopped)),
			})
		}
	}
	_ = csv.NewWriter(w).WriteAll(rows) // A failed write means that the caller has gone.
	return nil
}

// stopsText gives each stop's treatment and reason, as in "t35 (errors), t40 (slow_starts, borrowed)".
func stopsText(stops []tuning.StopStatus) string {
	texts := make([]string, len(stops))
	for i, s := range stops {
		about := string(s.Reason)
		if s.From != nil {
			about += ", borrowed"
		} else if s.Probation {
			about += ", on probation"
		}
		texts[i] = s.ID + " (" + about + ")"
	}
	return strings.Join(texts, ", ")
}

// formula matches where a spreadsheet could start a formula: at a cell's start, or after a semicolon, which some
// spreadsheets take for a separator.
var formula = regexp.MustCompile(`(^|;)[\s"]*[=+\-@＝＋－＠]`)

func asText(cell string) string {
	return formula.ReplaceAllStringFunc(cell, func(found string) string {
		if rest, after := strings.CutPrefix(found, ";"); after {
			return ";'" + rest
		}
		return "'" + found
	})
}

func (s server) cohort(w http.ResponseWriter, r *http.Request) error {
	values := r.URL.Query()
	of, err := parseCohort(values.Get("device"), values.Get("network_cluster"), values.Get("content"))
	if err != nil {
		return err
	}
	detail, err := s.Learner.Cohort(r.Context(), of)
	if refusal, unknown := errors.AsType[operator.Refusal](err); unknown {
		return problem.New(http.StatusNotFound, "%s", refusal)
	}
	return send(w, detail, err)
}

// treatmentList is the catalogue that is being served.
type treatmentList struct {
	Treatments []tuning.Treatment `json:"treatments"`
}

// treatments needs no store, so it answers during an outage too.
func (s server) treatments(w http.ResponseWriter, _ *http.Request) error {
	catalogue := s.Learner.Policy().Catalogue
	if catalogue == nil {
		return learnerProblem(live.ErrUnavailable)
	}
	return send(w, treatmentList{tuning.Treatments(catalogue)}, nil)
}

func parseCohort(device, cluster, content string) (playback.Cohort, error) {
	cohort := playback.Cohort{Device: playback.DeviceName(device)}
	err := cmp.Or(cohort.Cluster.UnmarshalText([]byte(cluster)), cohort.Content.UnmarshalText([]byte(content)))
	if err != nil {
		return cohort, problem.BadRequest("%v", err)
	}
	return cohort, nil
}
