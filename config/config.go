// Package config gathers the service's settings and checks them once.
// Flags beat the environment, which beats the file.
package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"github.com/valkey-io/valkey-go"

	"feedfit/playback/live"
	"feedfit/rerank"
)

// Serve is the settings of the service. Each flag's help describes one.
type Serve struct {
	Method
	Capacity
	Valkey        *valkey.ClientOption // nil when the data folder is used
	ValkeyBudget  time.Duration
	Pyroscope     *url.URL // nil when no profiles are sent
	Main, Admin   Listener
	Public        *net.TCPAddr // nil if tickets have no listener of their own
	MetricsKeys   []string
	DataDir       string // "" when the user has no home to keep it in
	Learning      live.Settings
	Patience      rerank.Patience
	ShutdownDelay time.Duration
	EventLog      EventLog
	Simulated     bool // whether the traffic is simulated
	JSONLogs      bool
}

// Listener is an address that is safe to serve on with its keys.
type Listener struct {
	Addr *net.TCPAddr
	Keys []string // the current key, and perhaps the one before
}

// AddFlags declares the flags that Load reads.
func AddFlags(flags *pflag.FlagSet) {
	AddMethodFlags(flags)
	addDataDirFlag(flags)
	flags.String("listen", "127.0.0.1:8080", "`address` of /rerank and /report; off loopback it needs FEEDFIT_API_KEY")
	flags.String("admin-listen", "127.0.0.1:8081", "`address` of the admin API; off loopback it needs FEEDFIT_ADMIN_KEY")
	flags.String("public-listen", "", "`address` for apps, with only /report and the ticketed /cmcd")
	addValkeyFlag(flags)
	flags.Duration("valkey-budget", 8*time.Millisecond, "how long a plan waits for Valkey before it does without")
	flags.String("pyroscope", "", "`URL` of a Pyroscope server to send profiles to")
	flags.String("viewer-patience", FormatPatience(rerank.DefaultPatience()), PatienceUsage+"; unset, it is learnt")
	addRolloutFlags(flags)
	addEventLogFlags(flags)
	addCapacityFlags(flags)
	addLearningFlags(flags)
	flags.Duration("shutdown-delay", 0, "least time to keep serving with /readyz failing, once told to stop")
	flags.String("log-format", "text", "`format` of the log: text or json")
}

// Load reads parsed flags, the environment and the settings file.
func Load(flags *pflag.FlagSet) (Serve, error) {
	v, err := newValues(flags)
	if err != nil {
		return Serve{}, err
	}
	return v.serve()
}

// Demo returns the default settings, overridden by args. It ignores the environment and any file, so that simulated
// traffic cannot reach a real store, and it stays on loopback.
func Demo(args ...string) (Serve, error) {
	flags, v := pflag.NewFlagSet("demo", pflag.ContinueOnError), &values{Viper: viper.New()}
	AddFlags(flags)
	if err := errors.Join(flags.Parse(args), v.BindPFlags(flags)); err != nil {
		return Serve{}, err
	}
	s, err := v.serve()
	for _, addr := range []*net.TCPAddr{s.Main.Addr, s.Admin.Addr, s.Public} {
		if addr != nil && !addr.IP.IsLoopback() {
			return s, fmt.Errorf("the demo listens only on loopback, and not on %v", addr)
		}
	}
	s.Simulated, s.Main.Keys, s.Admin.Keys = true, nil, nil
	return s, err
}

func (v *values) serve() (Serve, error) {
	s := Serve{
		Main:          v.listener("listen", "FEEDFIT_API_KEY"),
		Admin:         v.listener("admin-listen", "FEEDFIT_ADMIN_KEY"),
		DataDir:       v.GetString("data-dir"),
		Method:        v.method(),
		Capacity:      v.capacity(),
		Valkey:        v.valkey(),
		ValkeyBudget:  v.duration("valkey-budget", time.Millisecond),
		Pyroscope:     v.pyroscope(),
		Patience:      v.patience(),
		EventLog:      v.eventLog(),
		ShutdownDelay: v.duration("shutdown-delay", 0),
		JSONLogs:      v.choice("log-format", "text", "json") == "json",
	}
	s.MetricsKeys = v.metricsKeys(s.Main, s.Admin)
	if v.GetString("public-listen") != "" {
		s.Public = v.address("public-listen")
	}
	s.Learning = v.learning(&s)
	return s, v.err()
}

// listener refuses an address that others can reach, unless it has a key.
func (v *values) listener(name, keyVariable string) Listener {
	l := Listener{v.address(name), v.keys(keyVariable)}
	isSet := strings.TrimSpace(os.Getenv(keyVariable)+os.Getenv(keyVariable+"_FILE")) != ""
	if l.Addr != nil && !l.Addr.IP.IsLoopback() && !isSet {
		v.faults = append(v.faults, fmt.Errorf("%s: %s is not a loopback address, so %s or %[3]s_FILE must be set",
			name, v.GetString(name), keyVariable))
	}
	return l
}

func (v *values) address(name string) *net.TCPAddr {
	addr, err := net.ResolveTCPAddr("tcp", v.GetString(name))
	if err != nil || v.GetString(name) == "" {
		v.require(false, name, "a host and port such as 127.0.0.1:8080")
		return nil
	}
	return addr
}
