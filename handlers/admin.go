package handlers

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/pprof"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"feedfit/playback"
)

// Admin returns the admin listener's routes.
func Admin(o Options) http.Handler {
	s := server{o}
	r := s.newRouter()
	r.Get("/api/cohorts", s.handle(s.cohorts))
	r.Method(http.MethodGet, "/metrics", promhttp.HandlerFor(o.Metrics.registry, promhttp.HandlerOpts{}))
	r.Get("/debug/pprof/*", pprof.Index)
	r.Get("/debug/pprof/profile", pprof.Profile)
	r.Get("/debug/pprof/trace", pprof.Trace)

	routes := func(w http.ResponseWriter, req *http.Request) error {
		r.ServeHTTP(w, req)
		return nil
	}
	if o.Key == "" {
		return s.handle(requireLocalName(routes))
	}
	return s.handle(requireKey(o.Key, "FEEDFIT_ADMIN_KEY", routes))
}

type cohortList struct {
	Cohorts []cohortStatus `json:"cohorts"`
}

type cohortStatus struct {
	Device     string            `json:"device"`
	Cluster    string            `json:"network_cluster"`
	Content    string            `json:"content"`
	Phase      playback.Phase    `json:"phase"`
	Treatments []treatmentStatus `json:"treatments"`
}

type treatmentStatus struct {
	ID    string   `json:"id"`
	Share float64  `json:"share"`
	Plays int64    `json:"plays"`
	QoE   *float64 `json:"qoe"`
}

// cohorts lists the trial's cohorts and those that have reported a play.
func (s server) cohorts(w http.ResponseWriter, _ *http.Request) error {
	counts := s.Feed.Plays.Counts()
	cohorts := s.Feed.Policy.Cohorts()
	for cell := range counts {
		cohorts = append(cohorts, cell.Cohort)
	}
	slices.SortFunc(cohorts, func(a, b playback.Cohort) int {
		return cmp.Or(strings.Compare(a.Device, b.Device), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Content, b.Content))
	})
	list := cohortList{Cohorts: []cohortStatus{}}
	for _, cohort := range slices.Compact(cohorts) {
		set := s.Feed.Policy.Set(cohort)
		status := cohortStatus{cohort.Device, cohort.Cluster.String(), cohort.Content.String(), set.Phase, nil}
		for _, t := range set.Treatments {
			entry := treatmentStatus{
				ID: t.ID, Share: 1 / float64(len(set.Treatments)),
				Plays: counts[playback.Cell{Cohort: cohort, Treatment: t.Version}],
			}
			if qoe, measured := set.QoE[t]; measured {
				entry.QoE = &qoe
			}
			status.Treatments = append(status.Treatments, entry)
		}
		list.Cohorts = append(list.Cohorts, status)
	}
	w.Header()["Content-Type"] = jsonType
	_ = json.NewEncoder(w).Encode(list) // a failed write means that the caller has gone
	return nil
}
