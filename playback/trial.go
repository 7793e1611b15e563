package playback

import (
	"fmt"
	"math"
	"slices"

	"feedfit/playback/sheet"
)

// Trial is the result of a randomised trial: QoE by cohort and treatment.
// Cells may be missing.
type Trial struct {
	Cohorts []Row `json:"cohorts"` // each with at least one result
}

// Row is one cohort's results.
type Row struct {
	Cohort
	Results []Result `json:"results"`
}

// Result is the QoE that one treatment gave. Higher is better.
type Result struct {
	Treatment int     `json:"treatment"` // its place in the catalogue
	QoE       float64 `json:"qoe"`
	Plays     float64 `json:"plays,omitempty"` // 0 when the count is not known
}

// Has says whether the row has a result for a treatment.
func (r Row) Has(treatment int) bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Treatment == treatment })
}

// ByDevice groups rows by their device, in order of first appearance.
func ByDevice(rows []Row) [][]Row {
	var devices [][]Row
	places := map[string]int{}
	for _, row := range rows {
		if _, known := places[row.Device]; !known {
			places[row.Device], devices = len(devices), append(devices, nil)
		}
		devices[places[row.Device]] = append(devices[places[row.Device]], row)
	}
	return devices
}

// maxQoE keeps sums of QoE, and of plays, finite.
const maxQoE = 1e12

// LoadTrial reads a file of results that has at least one.
func LoadTrial(path string, catalogue *Catalogue) (*Trial, error) {
	rows, err := LoadResults(path, catalogue)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool { return len(row.Results) == 0 })
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: has no results below its header", path)
	}
	return &Trial{rows}, nil
}

// LoadResults reads a file of results for the catalogue's treatments. It gives
// a row to every cohort that the file names, in the file's order.
func LoadResults(path string, catalogue *Catalogue) ([]Row, error) {
	s, err := sheet.Open(path, "device", "network_cluster", "content", treatmentColumn, "qoe")
	if err != nil {
		return nil, err
	}
	type cell struct{ cohort, treatment int }
	var (
		rows    []Row
		columns = findTrialColumns(s)
		places  = map[Cohort]int{}
		lines   = map[cell]int{}
	)
	for _, row := range s.Rows {
		if err := columns.refuseSummary(row); err != nil {
			return nil, err
		}
		cohort, err := columns.cohort(row)
		if err != nil {
			return nil, err
		}
		result, measured, err := columns.result(row, catalogue)
		if err != nil {
			return nil, err
		}
		place, known := places[cohort]
		if !known {
			place, places[cohort] = len(rows), len(rows)
			rows = append(rows, Row{Cohort: cohort})
		}
		if !measured {
			continue
		}
		if first, repeated := lines[cell{place, result.Treatment}]; repeated {
			return nil, s.Errorf(row.Line, "%q, %v, %v already has a result for %q on line %d; merge the two rows",
				cohort.Device, cohort.Cluster, cohort.Content, catalogue.Treatments[result.Treatment].ID, first)
		}
		lines[cell{place, result.Treatment}] = row.Line
		rows[place].Results = append(rows[place].Results, result)
	}
	return rows, nil
}

type trialColumns struct {
	*sheet.Sheet
	device, cluster, content, treatment, qoe, plays int
}

func findTrialColumns(s *sheet.Sheet) trialColumns {
	return trialColumns{
		s, s.Column("device"), s.Column("network_cluster"), s.Column("content"),
		s.Column(treatmentColumn), s.Column("qoe"), s.Column("plays"),
	}
}

func (c trialColumns) refuseSummary(row sheet.Row) error {
	for _, column := range []int{c.device, c.cluster, c.content, c.treatment} {
		if name := row.Cells[column]; sheet.IsSummary(name) {
			return c.Errorf(row.Line, "%s: %q looks like a sum of other rows; take it out", c.Columns[column], name)
		}
	}
	return nil
}

func (c trialColumns) cohort(row sheet.Row) (Cohort, error) {
	device := row.Cells[c.device]
	if device == "" || len(device) > MaxNameBytes {
		return Cohort{}, c.Errorf(row.Line, "device: needs a name of 1 to %d bytes, or %q", MaxNameBytes, UnknownDevice)
	}
	cluster, ok := ParseCluster(row.Cells[c.cluster])
	if !ok {
		return Cohort{}, c.Errorf(row.Line, "network_cluster: %q is not poor, fair, good, great or unknown",
			row.Cells[c.cluster])
	}
	content, ok := ParseContent(row.Cells[c.content])
	if !ok {
		return Cohort{}, c.Errorf(row.Line, "content: %q is not sd, hd or uhd", row.Cells[c.content])
	}
	return Cohort{DeviceName(device), cluster, content}, nil
}

// result reads a row's cell. One with a missing qoe, or no plays, was not measured.
func (c trialColumns) result(row sheet.Row, catalogue *Catalogue) (result Result, measured bool, err error) {
	if row.Cells[c.treatment] == "" && sheet.IsMissing(row.Cells[c.qoe]) { // The row only names a cohort.
		return result, false, nil
	}
	treatment, ok := catalogue.Find(row.Cells[c.treatment])
	if !ok {
		return result, false, c.Errorf(row.Line, "treatment: %q is not in the catalogue; give its file with --treatments",
			row.Cells[c.treatment])
	}
	if c.plays >= 0 && !sheet.IsMissing(row.Cells[c.plays]) {
		plays, err := c.Number(row, c.plays)
		if err != nil || plays == 0 {
			return result, false, err
		}
		if plays < 0 || plays != math.Trunc(plays) {
			return result, false, c.Errorf(row.Line, "plays: %q is not a whole number of 0 or more", row.Cells[c.plays])
		}
		result.Plays = min(plays, maxQoE)
	}
	if sheet.IsMissing(row.Cells[c.qoe]) {
		return result, false, nil
	}
	qoe, err := c.Number(row, c.qoe)
	if err == nil && math.Abs(qoe) > maxQoE {
		err = c.Errorf(row.Line, "qoe: %q is outside ±%g", row.Cells[c.qoe], maxQoE)
	}
	return Result{treatment, qoe, result.Plays}, err == nil, err
}
