//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"feedfit/config"
	"feedfit/loadtest/valkeytest"
)

var codeBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// eachPage gives the test the README, the changelog and each page of docs/.
func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	paths, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		must(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, path, string(text))
		})
	}
}

// reader follows one page in a folder of its own, on free ports.
type reader struct {
	t         *testing.T
	root, dir string
	service
	stop func()
}

func (r *reader) serve(args ...string) {
	r.stop()
	for i := range args {
		args[i] = strings.Replace(args[i], "examples/", r.root+"/examples/", 1)
		if i > 0 && args[i-1] == "--event-log" {
			args[i] = filepath.Join(r.dir, args[i])
		}
	}
	r.service, r.stop = start(r.t, append(args, "--data-dir", filepath.Join(r.dir, "data"))...)
}

func (r *reader) run(script string) {
	script = strings.ReplaceAll(script, "go run ./cmd/feedfit", "feedfit")
	if args, isServe := strings.CutPrefix(script, "feedfit serve"); isServe {
		r.serve(strings.Fields(args)...)
		return
	}
	if r.Listen == "" {
		r.serve("--rct", exampleTrial[len("../../"):])
	}
	script = strings.NewReplacer(
		"feedfit demo",
		"feedfit demo --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 --duration 1s",
		"go run",
		"go -C "+r.root+" run",
		"localhost:8080",
		r.addr(),
		"localhost:8081",
		strings.TrimPrefix(r.Admin, "http://"),
	).Replace(script)
	self, err := os.Executable()
	must(r.t, err)
	tools := fmt.Sprintf(
		`feedfit() { RUN_AS_FEEDFIT=1 %q "$@"; }; curl() { %q --noproxy '*' --fail-with-body "$@"; }; `,
		self,
		valkeytest.Program(r.t, "curl"),
	)
	shell := exec.CommandContext(r.t.Context(), valkeytest.Program(r.t, "bash"), "-euo", "pipefail", "-c", tools+script)
	shell.Dir, shell.Env = r.dir, append(os.Environ(), "FEEDFIT_DATA_DIR="+filepath.Join(r.dir, "data"))
	if output, err := shell.CombinedOutput(); err != nil {
		r.t.Errorf("%s%v: %s", script, err, output)
	}
}

// compile builds a snippet as the body of a function.
func (r *reader) compile(snippet string) {
	program := "package main\nimport (\"context\"; \"fmt\"; \"log\"; \"os\"; \"feedfit/handlers/client\")\n" +
		"func main() {\nctx := context.Background()\n" + snippet + "}\n"
	must(r.t, os.WriteFile(filepath.Join(r.dir, "main.go"), []byte(program), 0o600))
	if output, err := exec.CommandContext(
		r.t.Context(), "go", "vet", filepath.Join(r.dir, "main.go"),
	).CombinedOutput(); err != nil {
		r.t.Errorf("%v: %s", err, output)
	}
}

func TestTheDocsCommandsAndExamplesRun(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("../..")
	must(t, err)
	eachPage(t, func(t *testing.T, _, text string) {
		r := &reader{t: t, root: root, dir: t.TempDir(), stop: func() {}}
		must(t, os.Symlink(filepath.Join(root, "examples"), filepath.Join(r.dir, "examples")))
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			switch language, code := block[1], block[2]; {
			case language == "sh":
				r.run(code)
			case language == "go":
				r.compile(code)
			case language == "json" && strings.Contains(code, `"candidates"`):
				r.run("curl localhost:8080/rerank -d '" + code + "'")
			case language == "shell":
				for _, line := range regexp.MustCompile(`(?m)^feedfit (.*)`).FindAllStringSubmatch(code, -1) {
					cmd, args, err := newRoot().Find(strings.Fields(line[1]))
					must(t, err)
					must(t, cmd.ParseFlags(args))
				}
			}
		}
	})
}

func TestTheDocsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	eachPage(t, func(t *testing.T, path, text string) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			_, err := os.Stat(target)
			page, _ := os.ReadFile(target)                  // it may be a folder
			page = bytes.ReplaceAll(page, []byte("'"), nil) // as in an anchor
			heading := regexp.MustCompile("(?im)^#+ " + strings.ReplaceAll(link[2], "-", "[ /-]+") + "$")
			if err != nil || link[2] != "" && !heading.Match(page) {
				t.Errorf("%s leads nowhere", link[0])
			}
		}
	})
}

func TestTheCodeNamesOnlyPagesThatExist(t *testing.T) {
	t.Parallel()
	clone, pageName := os.DirFS("../.."), regexp.MustCompile(`\bdocs/\w+\.md`)
	sources := []string{".go", ".js", ".ts", ".html", ".json", ".yaml", ".yml", ".md"}
	must(t, fs.WalkDir(clone, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains(sources, filepath.Ext(path)):
			return nil
		}
		text, err := fs.ReadFile(clone, path)
		for _, page := range pageName.FindAllString(string(text), -1) {
			if _, err := fs.Stat(clone, page); err != nil {
				t.Errorf("%s names %s, which does not exist", path, page)
			}
		}
		return err
	}))
}

func TestTheDocsNameOnlyFlagsThatExist(t *testing.T) {
	t.Parallel()
	others := []string{"build-arg"} // Docker's
	eachPage(t, func(t *testing.T, path, text string) {
		if filepath.Base(path) == "CHANGELOG.md" {
			return
		}
		for _, name := range regexp.MustCompile("`--([a-z-]*[a-z])[` ]").FindAllStringSubmatch(text, -1) {
			has := func(cmd *cobra.Command) bool { return cmd.Flags().Lookup(name[1]) != nil }
			if !slices.ContainsFunc(newRoot().Commands(), has) && !slices.Contains(others, name[1]) {
				t.Errorf("no command has --%s", name[1])
			}
		}
	})
}

// The manual leaves the list of settings to the help.
func TestTheHelpDescribesEverySettingAndEveryCommandHasAnExample(t *testing.T) {
	t.Parallel()
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	config.AddFlags(flags)
	help := config.GroupedUsages(flags)
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Usage == "" || !strings.Contains(help, "--"+f.Name+" ") {
			t.Errorf("%s is not described", f.Name)
		}
	})
	for _, cmd := range newRoot().Commands() {
		if !strings.Contains(cmd.Example, "feedfit "+cmd.Name()) {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
}
