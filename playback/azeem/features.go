package azeem

import (
	"maps"
	"slices"

	"feedfit/playback"
)

// Features are the catalogue's parameters as a model's inputs: a number is
// scaled by its rank among the parameter's values, and a choice is one-hot.
type Features struct {
	inputs     int
	treatments [][]feature // one feature for each parameter that varies
}

// feature is an input that is not zero.
type feature struct {
	input int
	value float64 // The value is from -1 to 1.
}

// NewFeatures describes each treatment of a catalogue.
func NewFeatures(catalogue *playback.Catalogue) *Features {
	// A parameter that a treatment leaves out is the zero Param: a choice of its own.
	columns := map[string][]playback.Param{}
	for place, t := range catalogue.Treatments {
		for _, p := range t.Params {
			if columns[p.Name] == nil {
				columns[p.Name] = make([]playback.Param, len(catalogue.Treatments))
			}
			columns[p.Name][place] = p
		}
	}
	f := &Features{treatments: make([][]feature, len(catalogue.Treatments))}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if column := columns[name]; slices.ContainsFunc(column, func(p playback.Param) bool { return p != column[0] }) {
			f.add(column)
		}
	}
	return f
}

func (f *Features) add(column []playback.Param) {
	isNumber := func(p playback.Param) bool { return p.Name != "" && p.Choice == "" }
	var numbers []float64
	for _, p := range column {
		if isNumber(p) {
			numbers = append(numbers, p.Number)
		}
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	inputs := map[playback.Param]int{}
	for place, p := range column {
		value := 1.0
		if isNumber(p) && len(numbers) > 1 {
			rank, _ := slices.BinarySearch(numbers, p.Number)
			value = 2*float64(rank)/float64(len(numbers)-1) - 1
		}
		p.Number = 0 // All the numbers of a parameter share one input.
		if _, known := inputs[p]; !known {
			inputs[p] = f.inputs
			f.inputs++
		}
		f.treatments[place] = append(f.treatments[place], feature{inputs[p], value})
	}
}

// Len is the number of treatments.
func (f *Features) Len() int { return len(f.treatments) }

// Parameters is the number of parameters that vary between treatments.
func (f *Features) Parameters() int { return len(f.treatments[0]) }

// Difference is the squared difference of two treatments in one parameter, from 0 to 1.
func (f *Features) Difference(a, b, parameter int) float64 {
	x, y := f.treatments[a][parameter], f.treatments[b][parameter]
	if x.input != y.input {
		return 1
	}
	return (x.value - y.value) * (x.value - y.value) / 4
}

// distance is the mean of Difference over the parameters.
func (f *Features) distance(a, b int) float64 {
	var sum float64
	for parameter := range f.Parameters() {
		sum += f.Difference(a, b, parameter)
	}
	return sum / float64(max(1, f.Parameters()))
}
