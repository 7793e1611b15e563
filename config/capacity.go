package config

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/valkey-io/valkey-go"

	"feedfit/bandwidth"
	"feedfit/playback/experiment"
)

// Capacity is how much the service takes on.
type Capacity struct {
	MemoryBytes       int64
	BodyBytes         int64 // most memory for large bodies, on each route
	MaxClients        int
	RememberFor       time.Duration
	MaxCohorts        int
	MaxConnections    int
	MaxPlays          int
	ExperimentClients int
	MaxWait           time.Duration
}

// memoryBudget describes a limit on a number of items that must fit in memory.
type memoryBudget struct {
	flag, usage string
	usual       int
	bytes       int64   // of one item, at worst
	share       float64 // of max-memory that the items may take
}

// The shares leave the rest for bodies, the learner, and the garbage collector to work in.
var memoryBudgets = [...]memoryBudget{
	{"max-clients", "most clients whose bandwidth is remembered", 1_000_000, 750, 0.35},
	{"max-cohorts", "most cohorts that are remembered, beside the trial's", 10_000, 45_000, 0.21},
	{"max-connections", "most open connections; past it, those with no credential close first", 4000, 100_000, 0.19},
	{"experiment-clients", "most clients in an experiment's figures", experiment.DefaultMaxClients, 256, 0.06},
}

func addCapacityFlags(flags *pflag.FlagSet) {
	flags.String("max-memory", "",
		"`size` to keep the process within, such as 512MiB (default 2GiB, or what the other limits need)")
	for _, b := range memoryBudgets {
		flags.Int(b.flag, b.usual, b.usage+"; less under a low --max-memory")
	}
	flags.Duration("remember-for", bandwidth.DefaultMemory, "how long a measurement of a client's link is kept")
	flags.Int("max-plays", 2_000_000, "most plays to keep in a day; past that, a random sample of clients is kept")
	flags.Duration("max-wait", 50*time.Millisecond,
		"wait for the processor past which plans are refused; reports are at half of it")
}

func (v *values) capacity() Capacity {
	const usual, least, most = 2 << 30, 128 << 20, 1_000_000_000
	c := Capacity{MemoryBytes: usual, MaxPlays: v.whole("max-plays", 1, most)}
	c.MaxWait = v.duration("max-wait", time.Millisecond)
	c.RememberFor = v.duration("remember-for", time.Minute)
	v.require(c.RememberFor <= bandwidth.MaxAge, "remember-for", "at most %v", bandwidth.MaxAge)
	capped := v.GetString("max-memory") != ""
	if capped {
		c.MemoryBytes = parseSize(v.GetString("max-memory"))
		v.require(c.MemoryBytes >= least, "max-memory", "a size such as 512MiB or 4GB, of 128MiB or more")
		c.MemoryBytes = max(c.MemoryBytes, least)
	}
	for i, into := range [...]*int{&c.MaxClients, &c.MaxCohorts, &c.MaxConnections, &c.ExperimentClients} {
		b := memoryBudgets[i]
		*into = v.whole(b.flag, 1, most)
		switch room := int(b.share * float64(c.MemoryBytes) / float64(b.bytes)); {
		case *into <= room:
		case !v.IsSet(b.flag):
			*into = room
		case capped:
			v.require(false, b.flag, "at most %d under this max-memory", room)
		default:
			c.MemoryBytes = int64(float64(*into) * float64(b.bytes) / b.share)
		}
	}
	c.BodyBytes = max(4<<20, c.MemoryBytes/64)
	return c
}

// parseSize gives 0 for what it cannot read.
func parseSize(text string) int64 {
	unit := strings.TrimLeft(text, "0123456789.")
	number, _ := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	units := map[string]float64{"": 1, "m": 1e6, "g": 1e9, "mi": 1 << 20, "gi": 1 << 30}
	return int64(min(number*units[strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "b")], 1e15))
}

func addValkeyFlag(flags *pflag.FlagSet) {
	flags.String("valkey", "", "`URL` of a Valkey or Redis that replicas share, in place of the data folder")
}

// valkey reads the Valkey URL. Its error never quotes the URL, which may hold a password.
func (v *values) valkey() *valkey.ClientOption {
	text := strings.TrimSpace(v.GetString("valkey"))
	if text == "" {
		return nil
	}
	options, err := valkey.ParseURL(text)
	if err != nil {
		v.faults = append(v.faults, errors.New("valkey: must be a URL such as valkey://:password@host:6379/0, "+
			"or valkeys://… for TLS, with any @/?#% in the password percent-encoded"))
		return nil
	}
	if password := v.secret("FEEDFIT_VALKEY_PASSWORD"); password != "" {
		options.Password = password
	}
	// Sentinels have passwords of their own, which are usually the same. One that has none accepts any.
	options.Sentinel.Username, options.Sentinel.Password = options.Username, options.Password
	if password := v.secret("FEEDFIT_SENTINEL_PASSWORD"); password != "" {
		options.Sentinel.Username, options.Sentinel.Password = "", password
	}
	return &options
}

// pyroscope reads the Pyroscope URL. Its error never quotes the URL, which may hold a password.
func (v *values) pyroscope() *url.URL {
	text := strings.TrimSpace(v.GetString("pyroscope"))
	if text == "" {
		return nil
	}
	server, err := url.Parse(text)
	if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
		v.faults = append(v.faults, errors.New("pyroscope: must be a URL such as http://pyroscope:4040"))
	}
	return server
}
