package config

import (
	"github.com/spf13/pflag"

	"feedfit/playback/azeem"
)

// Method is AZEEM's files and settings, which the service and the commands that work on files share.
type Method struct {
	Treatments string
	RCT        string
	Settings   azeem.Settings
}

// AddMethodFlags declares the flags that LoadMethod reads.
func AddMethodFlags(flags *pflag.FlagSet) {
	d := azeem.DefaultSettings()
	addConfigFlag(flags)
	flags.String("treatments", "", "CSV `file` of treatments (default: the built-in catalogue)")
	flags.String("rct", "", "CSV `file` of trial results")
	flags.String("predictor", string(d.Predictor), "`name`: auto, or network for the paper's alone")
	flags.Int("bootstrap", d.Bootstrap, "b: treatments that a new cohort measures first")
	flags.Int("budget", d.Budget, "l: treatments that it measures in all")
	flags.Int("set-size", d.SetSize, "k: treatments that are recommended")
	flags.Int("anchors", d.Anchors, "x: how many of those are its best bootstrap treatments")
	flags.Float64("tau", d.Tau, "temperature of the network's target, in points of QoE")
	flags.Int("seed", int(d.Seed), "seed of the random draws")
}

// LoadMethod reads parsed flags, the environment and the settings file.
func LoadMethod(flags *pflag.FlagSet) (Method, error) {
	v, err := newValues(flags)
	if err != nil {
		return Method{}, err
	}
	m := v.method()
	return m, v.err()
}

func (v *values) method() Method {
	s := azeem.Settings{
		Predictor: azeem.Predictor(v.choice("predictor", string(azeem.Auto), string(azeem.Network))),
		Bootstrap: v.whole("bootstrap", 1, 20),
		SetSize:   v.whole("set-size", 1, 20),
		Tau:       v.number("tau", 1e-6, 1e6),
		Seed:      uint64(v.whole("seed", 0, 1<<31-1)),
	}
	s.Budget = v.whole("budget", max(1, s.Bootstrap), 100)
	s.Anchors = v.whole("anchors", 0, max(1, min(s.Bootstrap, s.SetSize)))
	return Method{Treatments: v.GetString("treatments"), RCT: v.GetString("rct"), Settings: s}
}
