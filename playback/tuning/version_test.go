package tuning

import (
	"testing"

	"feedfit/playback/operator"
)

func TestThePolicysVersionFollowsWhoGetsWhat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(o *options) { o.TrialShare, o.TrialCohorts = 0.5, 9 })
	seen := map[uint64]string{}
	changes := func(what string) {
		t.Helper()
		w.checkpoint()
		version := w.policy().Version
		if same, found := seen[version]; found {
			t.Errorf("%s gives the version of %s", what, same)
		}
		seen[version] = what
		w.crash()
		equal(t, "after "+what+", another replica's", w.policy().Version, version)
	}
	changes("the start")
	w.options.TrialShare = 0.4
	w.crash()
	changes("a trial's share")
	w.change("t1,1", "t1,1.5")
	changes("a trial's treatments")
	w.play(trialCohort(3), 5000)
	changes("one cohort's shares")
	w.watchUntilStopped(20, busy(trialCohort(0), fourFields, blackScreen))
	changes("a stop in a trial")
	must(t, w.do(operator.Ban, everywhere, "t3"))
	changes("a ban")
}
