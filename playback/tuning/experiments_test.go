package tuning

import "testing"

// Clients that leave a trial would join the tuned arm with only part of their watch time.
func TestAnotherTrialShareBeginsANewRunOfTheHoldout(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]bool{0.5: false, 0.1: true, 0: true} {
		w := newWorld(t, func(o *options) { o.TrialShare = 0.5 })
		w.watch(1, busy(newPhone, allFields, nil))
		w.checkpoint()
		w.options.TrialShare = share
		w.crash()
		equal(t, "a new run", w.overall().Playback.Clients == 0, want)
	}
}
