package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// importRules keep the packages in layers. Both patterns match a whole import path.
var importRules = []struct{ packages, forbidden, why string }{
	{"feedfit/rerank", "feedfit/.*|" + inputOutput + "|time|sync|math/rand.*", "the planner is a pure function"},
	{"feedfit/bandwidth", "feedfit/.*", "the forecast stands alone"},
	{"feedfit/bandwidth/regions", "feedfit/[^b].*|" + databases + "|" + inputOutput + "|sync.*", "it only computes"},
	{"feedfit/playback.*", "feedfit/(bandwidth|rerank|handlers|config|loadtest|cmd).*", "playback stands alone"},
	{learners + "|" + pure, stores + "|" + inputOutput + "|sync.*", "they only compute"},
	{learners, learners, "learners know one another only through the policy"},
	{"feedfit/playback/(playlog|store)", learners + "|feedfit/playback/live", "storage knows nothing of learning"},
	{"feedfit/handlers.*|feedfit/config", "feedfit/(loadtest|cmd|examples).*", "the service needs no simulator"},
	{"feedfit/handlers/(feed|ticket)", "net.*|feedfit/handlers(/admin)?|" + stores, "they know no HTTP and no store"},
	{"feedfit/handlers/client", "feedfit/.*", "callers must not import the service with it"},
	{"feedfit/cmd/.*", databases, "the command holds no storage logic"},
}

const (
	inputOutput = "os(/.*)?|net(/.*)?|log(/.*)?"
	learners    = "feedfit/playback/(tuning|guardrail|experiment|patience)"
	pure        = "feedfit/playback/(learner|operator|stats|azeem|session)"
	databases   = "go.etcd.io/bbolt|github.com/valkey-io/valkey-go"
	stores      = "feedfit/playback/(live|store|playlog)|" + databases
)

func TestTheImportGraphKeepsItsLayers(t *testing.T) {
	t.Parallel()
	listing, err := exec.CommandContext(t.Context(),
		"go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "feedfit/...").Output()
	must(t, err)
	for _, rule := range importRules {
		packages, forbidden := regexp.MustCompile("^("+rule.packages+")$"), regexp.MustCompile("^("+rule.forbidden+")$")
		found := false
		for line := range strings.Lines(string(listing)) {
			paths := strings.Fields(line)
			if !packages.MatchString(paths[0]) {
				continue
			}
			found = true
			for _, imported := range paths[1:] {
				if forbidden.MatchString(imported) {
					t.Errorf("%s imports %s, but %s", paths[0], imported, rule.why)
				}
			}
		}
		if !found {
			t.Errorf("no package matches %s", rule.packages)
		}
	}
}
