package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestKeysComeFromFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{"k3y", "k3y\n", "k3y \r\n\r\n", "\uFEFFk3y\r\n", "\xFF\xFEk\x003\x00y\x00\r\x00\n\x00"} {
		for _, name := range []string{"API_KEY", "ADMIN_KEY", "ADMIN_KEY_PREVIOUS", "VALKEY_PASSWORD", "SENTINEL_PASSWORD"} {
			t.Setenv("FEEDFIT_"+name+"_FILE", file(t, "key", text))
		}
		t.Setenv("FEEDFIT_API_KEY_PREVIOUS_FILE", file(t, "key", "\n"))
		s, err := load(t, "--listen", ":1", "--valkey", "valkey://host")
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Concat(s.Main.Keys, s.Admin.Keys, []string{s.Valkey.Password, s.Valkey.Sentinel.Password})
		if !slices.Equal(got, slices.Repeat([]string{"k3y"}, 5)) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestBadKeysAreRefusedAndNotQuoted(t *testing.T) {
	check := func(want string) {
		t.Helper()
		if _, err := load(t); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "k3y") {
			t.Errorf("%v, want %s", err, want)
		}
	}
	for text, want := range map[string]string{
		" \n": "is empty", "# the key\nk3y\n": "several lines", "FEEDFIT_API_KEY=k3y": "no name", "k3y\u200B": "invisible",
		"k3y\xE9": "not UTF-8",
	} {
		t.Setenv("FEEDFIT_API_KEY_FILE", file(t, "key", text))
		check(want)
	}
	t.Setenv("FEEDFIT_API_KEY_FILE", "none")
	check("FEEDFIT_API_KEY_FILE: open none")
	t.Setenv("FEEDFIT_API_KEY", "k3y")
	check("set only one")
	t.Setenv("FEEDFIT_METRICS_KEY", "k3y2")
	check("needs FEEDFIT_ADMIN_KEY")
	t.Setenv("FEEDFIT_ADMIN_KEY", "k3y2")
	check("must differ")
}
