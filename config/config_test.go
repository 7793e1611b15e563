package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"feedfit/rerank"
)

func load(t *testing.T, args ...string) (Serve, error) {
	t.Helper()
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags)
}

func file(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Setenv("FEEDFIT_RCT", "env")
	t.Setenv("FEEDFIT_DATA_DIR", "env")
	for name, text := range map[string]string{
		"a.yaml": "\uFEFFrct: file\r\ndata-dir: file\r\ntreatments: file\r\nmax-clients: 2000000\r\n",
		"a.toml": "\uFEFFrct = 'file'\ndata-dir = 'file'\ntreatments = 'file'\nmax-clients = 2_000_000\n",
		"a.JSON": "\uFEFF" + `{"rct": "file", "data-dir": "file", "Treatments": "file", "max-clients": 2e6}`,
	} {
		t.Setenv("FEEDFIT_CONFIG", file(t, name, text))
		s, err := load(t, "--rct", "flag")
		if err != nil || s.RCT != "flag" || s.DataDir != "env" || s.Treatments != "file" || s.MaxClients != 2e6 ||
			s.Main.Addr.String() != "127.0.0.1:8080" {
			t.Errorf("%s: %+v, %v", name, s, err)
		}
	}
}

func TestOnlyLoopbackWorksWithoutAKey(t *testing.T) {
	for flag, variable := range map[string]string{"--listen": "FEEDFIT_API_KEY", "--admin-listen": "FEEDFIT_ADMIN_KEY"} {
		for addr, loopback := range map[string]bool{
			"127.0.0.1:1": true, "127.9.9.9:1": true, "[::1]:1": true, "localhost:1": true,
			":1": false, "0.0.0.0:1": false, "[::]:1": false,
		} {
			t.Setenv(variable, " \n")
			if _, err := load(t, flag, addr); (err == nil) != loopback ||
				err != nil && !strings.Contains(err.Error(), variable) {
				t.Errorf("%s %s with no key: %v", flag, addr, err)
			}
			t.Setenv(variable, "secret\n")
			if s, err := load(t, flag, addr); err != nil || append(s.Main.Keys, s.Admin.Keys...)[0] != "secret" {
				t.Errorf("%s %s with a key: %v", flag, addr, err)
			}
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	check := func(want string, args ...string) {
		t.Helper()
		if _, err := load(t, args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v, want %s", args, err, want)
		}
	}
	check("listen: must be a host and port", "--listen", "8080")
	check("listen: must be a host and port", "--listen", "")
	check("max-clients: must be", "--max-clients", "0")
	check("log-format: must be", "--log-format", "xml")
	for _, text := range []string{"4", "0s", "4s,", "4s,20", "4s,NaN", "4,5s", "4s,0,2"} {
		check("viewer-patience: must be a mean wait", "--viewer-patience", text)
	}
	check("none.yaml", "--config", "none.yaml")
	check("must end in", "--config", "settings.ini")
	check(`"admin_listen" is not a setting`, "--config", file(t, "a.yaml", "admin_listen: 127.0.0.1:1"))
	check(`"api-key" is not a setting`, "--config", file(t, "a.yaml", "api-key: x"))
	check("rct: must be a single value", "--config", file(t, "a.yaml", "rct: [a, b]"))
	check("shutdown-delay: must be", "--config", file(t, "a.yaml", "shutdown-delay: 5"))
	check("line 2", "--config", file(t, "a.yaml", "rct: a\n\tlisten: b"))
	check(`"patience" is not a setting`, "--config", file(t, "a.yaml", "patience: 5h"))
	t.Setenv("FEEDFIT_PATIENCE", "5h")
	check("FEEDFIT_PATIENCE: is now FEEDFIT_EXPLORE_FOR")
	t.Setenv("FEEDFIT_MAX_CLIENTS", "many")
	check(`max-clients: must be a whole number from 1 to 1000000000, not "many"`)
}

func TestPatienceIsAMeanAndPerhapsAShare(t *testing.T) {
	for text, want := range map[string]rerank.Patience{
		FormatPatience(rerank.DefaultPatience()): {MeanMs: 4000, LeaveShare: 0.2},
		"10s":                                    {MeanMs: 10_000, LeaveShare: 0.2},
		"2.5s,0":                                 {MeanMs: 2500},
		"800ms, 40 %":                            {MeanMs: 800, LeaveShare: 0.4},
	} {
		if s, err := load(t, "--viewer-patience", text); err != nil || s.Patience != want {
			t.Errorf("%q gives %+v, %v", text, s.Patience, err)
		}
	}
}
