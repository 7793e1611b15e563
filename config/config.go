// Package config gathers the service's settings and checks them once.
// Flags beat the environment, which beats the file.
package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Serve is the settings of the service. docs/configuration.md describes each.
type Serve struct {
	Main, Admin   Listener
	DataDir       string // "" when the user has no home to keep one in
	DataDirChosen bool   // it is not the default
	Treatments    string
	RCT           string
	MaxClients    int
	ShutdownDelay time.Duration
	JSONLogs      bool
}

// Listener is an address that is safe to serve on with its key.
type Listener struct {
	Addr *net.TCPAddr
	Key  string
}

const maxMaxClients = 1_000_000_000

// AddFlags declares the flags that Load reads.
func AddFlags(flags *pflag.FlagSet) {
	var dataDir string
	if dir, err := os.UserConfigDir(); err == nil {
		dataDir = filepath.Join(dir, "feedfit")
	}
	flags.String("config", "", "settings `file` (.yaml, .toml or .json), with these flags' names as keys")
	flags.String("listen", "127.0.0.1:8080", "`address` of /rerank and /report; off loopback it needs FEEDFIT_API_KEY")
	flags.String("admin-listen", "127.0.0.1:8081", "`address` of the admin API; off loopback it needs FEEDFIT_ADMIN_KEY")
	flags.String("data-dir", dataDir, "`folder` for what must survive a restart")
	flags.String("treatments", "", "CSV `file` of treatments (default: the built-in catalogue)")
	flags.String("rct", "", "CSV `file` of trial results (default: none, so everyone gets the default treatment)")
	flags.Int("max-clients", 1_000_000, "most clients whose bandwidth is remembered, at about 700 bytes each")
	flags.Duration("shutdown-delay", 0, "how long to keep serving with /readyz failing, once told to stop")
	flags.String("log-format", "text", "`format` of the log: text or json")
}

// Load reads parsed flags, the environment and the settings file.
func Load(flags *pflag.FlagSet) (Serve, error) {
	v := viper.New()
	v.SetEnvPrefix("FEEDFIT")
	v.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	v.AutomaticEnv()
	if err := v.BindPFlags(flags); err != nil {
		return Serve{}, err
	}
	if path := v.GetString("config"); path != "" {
		if err := mergeFile(v, path, flags); err != nil {
			return Serve{}, fmt.Errorf("config %s: %w", path, err)
		}
	}

	s := Serve{DataDir: v.GetString("data-dir"), Treatments: v.GetString("treatments"), RCT: v.GetString("rct")}
	s.DataDirChosen = v.IsSet("data-dir")
	var mainErr, adminErr, err error
	s.Main, mainErr = listener(v, "listen", "FEEDFIT_API_KEY")
	s.Admin, adminErr = listener(v, "admin-listen", "FEEDFIT_ADMIN_KEY")
	faults := []error{mainErr, adminErr}
	// Parsed here, since viper's own conversions turn a typo into 0.
	want := func(name, what string) {
		faults = append(faults, fmt.Errorf("%s: must be %s, not %q", name, what, v.GetString(name)))
	}
	if s.MaxClients, err = strconv.Atoi(v.GetString("max-clients")); err != nil || s.MaxClients < 1 || s.MaxClients > maxMaxClients {
		want("max-clients", fmt.Sprint("a whole number from 1 to ", maxMaxClients))
	}
	if s.ShutdownDelay, err = time.ParseDuration(v.GetString("shutdown-delay")); err != nil || s.ShutdownDelay < 0 {
		want("shutdown-delay", "a duration such as 5s")
	}
	format := strings.ToLower(v.GetString("log-format"))
	if s.JSONLogs = format == "json"; !s.JSONLogs && format != "text" {
		want("log-format", "text or json")
	}
	return s, errors.Join(faults...)
}

func mergeFile(v *viper.Viper, path string, flags *pflag.FlagSet) error {
	kind := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if !slices.Contains([]string{"yaml", "yml", "toml", "json"}, kind) {
		return errors.New("the name must end in .yaml, .toml or .json")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	parsed := viper.New()
	parsed.SetConfigType(kind)
	if err := parsed.ReadConfig(transform.NewReader(file, unicode.BOMOverride(transform.Nop))); err != nil {
		return err
	}
	settings := parsed.AllSettings()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if flags.Lookup(name) == nil || name == "config" || name == "help" {
			return fmt.Errorf("%q is not a setting; use the names of the flags in `feedfit serve --help`, and the environment for keys", name)
		}
		switch settings[name].(type) {
		case []any, map[string]any:
			return fmt.Errorf("%s: must be a single value", name)
		}
	}
	return v.MergeConfigMap(settings)
}

// listener takes its key from the environment alone: a flag would show in the
// process list, and a settings file tends to be committed.
func listener(v *viper.Viper, name, keyVariable string) (Listener, error) {
	text := v.GetString(name)
	addr, err := net.ResolveTCPAddr("tcp", text)
	if err != nil || text == "" {
		return Listener{}, fmt.Errorf("%s: must be a host and port such as 127.0.0.1:8080, not %q", name, text)
	}
	key := strings.TrimSpace(os.Getenv(keyVariable))
	if key == "" && !addr.IP.IsLoopback() {
		return Listener{}, fmt.Errorf("%s: %s is not a loopback address, so %s must be set", name, text, keyVariable)
	}
	return Listener{addr, key}, nil
}
