package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"feedfit/handlers/eventlog"
	"feedfit/rerank"
)

// Changes are the settings under which logged requests are planned again. A zero value keeps the logged one.
type Changes struct {
	Patience   rerank.Patience
	Count      int
	DeadlineMs float64
}

func (c *Changes) apply(req *rerank.Request) {
	req.Strategy, req.Count = rerank.DefaultStrategy, cmp.Or(c.Count, req.Count)
	req.Patience, req.DeadlineMs = cmp.Or(c.Patience, req.Patience), cmp.Or(c.DeadlineMs, req.DeadlineMs)
}

// EventReport compares logged lists with those that the default strategy gives under other settings.
type EventReport struct {
	Decisions int `json:"decisions"`
	// Reproduced is how many of the logged lists this version gives again under the logged settings.
	Reproduced int `json:"reproduced"`
	// Refused counts the decisions with pins that the new settings cannot keep. They are left out of the groups.
	Refused  int          `json:"refused"`
	CutShort int          `json:"lines_cut_short"`
	Groups   []EventGroup `json:"groups"`
}

// EventGroup is the decisions of one mode, in one network cluster or in all.
type EventGroup struct {
	Mode      rerank.Mode `json:"mode"`
	Cluster   string      `json:"network_cluster"`
	Decisions int         `json:"decisions"`
	// Changed counts the lists that differ in any way, and OtherVideos those that hold different videos.
	Changed     int          `json:"changed"`
	OtherVideos int          `json:"other_videos"`
	Logged      PlannedLists `json:"logged"`
	Replanned   PlannedLists `json:"replanned"`
}

// PlannedLists are sums of the planner's own predictions, each under the settings that it planned with.
type PlannedLists struct {
	Videos       int     `json:"videos"`
	Worth        float64 `json:"worth"`     // Worth scales each request to at most 1.
	TopWorth     float64 `json:"top_worth"` // the same sum for the top strategy's lists
	WaitMs       float64 `json:"wait_ms"`
	PreloadBytes float64 `json:"preload_bytes"`
}

func (p *PlannedLists) add(plan *rerank.Plan) {
	p.Videos += len(plan.Slots)
	p.Worth, p.TopWorth = p.Worth+plan.Gain.Plan, p.TopWorth+plan.Gain.Top
	p.WaitMs, p.PreloadBytes = p.WaitMs+plan.Worth.WaitMs, p.PreloadBytes+plan.Worth.PreloadBytes
}

const allClusters = "all"

var clusterOrder = []string{allClusters, "unknown", "poor", "fair", "good", "great"}

// ReplanEvents reads an event log in one pass, in memory that does not grow with it.
func ReplanEvents(path string, changes Changes) (*EventReport, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := &EventReport{}
	var planners [2]rerank.Planner
	r.CutShort, err = eventlog.ReadDecisions(file,
		func(d *eventlog.Decision) error { return r.add(d, &changes, &planners) })
	if err == nil && r.Decisions == 0 {
		err = errors.New("holds no decision; `feedfit serve --event-log` writes them")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	slices.SortFunc(r.Groups, func(a, b EventGroup) int {
		return cmp.Or(cmp.Compare(b.Mode, a.Mode),
			slices.Index(clusterOrder, a.Cluster)-slices.Index(clusterOrder, b.Cluster))
	})
	return r, nil
}

func (r *EventReport) add(d *eventlog.Decision, changes *Changes, planners *[2]rerank.Planner) error {
	if !slices.Contains(clusterOrder[1:], d.Cluster) {
		return fmt.Errorf("network_cluster: there is none named %.60q", d.Cluster)
	}
	req, err := d.Request.ForPlanner()
	var logged rerank.Plan
	if err == nil {
		logged, err = planners[0].Plan(&req)
	}
	if err != nil {
		return fmt.Errorf("request: %w", err)
	}
	served := make([]eventlog.Slot, len(d.Videos))
	for i, v := range d.Videos {
		served[i] = v.Slot
	}
	r.Decisions++
	if slices.EqualFunc(slotsOf(&logged), served, sameChoice) {
		r.Reproduced++
	}
	changes.apply(&req)
	again, err := planners[1].Plan(&req)
	if _, refused := errors.AsType[*rerank.FieldError](err); refused { // A pin is past the new count.
		r.Refused++
		return nil
	}
	slots := slotsOf(&again)
	for _, cluster := range []string{allClusters, d.Cluster} {
		g := r.group(req.Mode, cluster)
		g.Decisions++
		if !slices.EqualFunc(slots, served, sameChoice) {
			g.Changed++
		}
		if !slices.Equal(sortedIDs(slots), sortedIDs(served)) {
			g.OtherVideos++
		}
		g.Logged.add(&logged)
		g.Replanned.add(&again)
	}
	return nil
}

func (r *EventReport) group(mode rerank.Mode, cluster string) *EventGroup {
	i := slices.IndexFunc(r.Groups, func(g EventGroup) bool { return g.Mode == mode && g.Cluster == cluster })
	if i < 0 {
		i, r.Groups = len(r.Groups), append(r.Groups, EventGroup{Mode: mode, Cluster: cluster})
	}
	return &r.Groups[i]
}

func slotsOf(plan *rerank.Plan) (slots []eventlog.Slot) {
	for _, s := range plan.Slots {
		slots = append(slots, eventlog.SlotOf(&s))
	}
	return slots
}

func sameChoice(a, b eventlog.Slot) bool {
	return a.ID == b.ID && a.SizeBytes == b.SizeBytes && a.PreloadMs == b.PreloadMs && a.BufferMs == b.BufferMs &&
		slices.Equal(a.Ladder, b.Ladder)
}

func sortedIDs(slots []eventlog.Slot) (ids []string) {
	for _, s := range slots {
		ids = append(ids, s.ID)
	}
	slices.Sort(ids)
	return ids
}

// WriteText prints the report as a table.
func (r *EventReport) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d logged decisions. Under their own settings, this version gives the same list for %d.\n",
		r.Decisions, r.Reproduced)
	if r.CutShort > 0 {
		fmt.Fprintf(table, "%d lines were cut short, and are left out.\n", r.CutShort)
	}
	if r.Refused > 0 {
		fmt.Fprintf(table, "%d have a pin that the new settings cannot keep, and are left out.\n", r.Refused)
	}
	fmt.Fprintln(table,
		"Each pair is as logged -> planned again. All are predictions, under the settings of their own plan.")
	fmt.Fprintln(table,
		"\nmode\tcluster\tdecisions\tchanged\tother videos\tscore over top\tms waited a video\tkB preloaded a video")
	for _, g := range r.Groups {
		pair := func(decimals int, of func(PlannedLists) float64) string {
			return fmt.Sprintf("%.*f -> %.*f", decimals, of(g.Logged), decimals, of(g.Replanned))
		}
		gain := pair(3, func(p PlannedLists) float64 { return p.Worth / p.TopWorth })
		wait, preload := "-", "-"
		if g.Mode == rerank.Stream {
			wait = pair(0, func(p PlannedLists) float64 { return p.WaitMs / float64(max(1, p.Videos)) })
			preload = pair(0, func(p PlannedLists) float64 { return p.PreloadBytes / 1000 / float64(max(1, p.Videos)) })
		}
		n := float64(g.Decisions)
		fmt.Fprintf(table, "%s\t%s\t%d\t%.0f%%\t%.0f%%\t%s\t%s\t%s\n", g.Mode, g.Cluster, g.Decisions,
			100*float64(g.Changed)/n, 100*float64(g.OtherVideos)/n, gain, wait, preload)
	}
	return table.Flush()
}
