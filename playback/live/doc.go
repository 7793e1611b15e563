// Package live hosts the learners: one goroutine that owns them, and does their reading, saving and pacing. Every
// replica runs one. The replica with the lease learns, and the others follow what it saves.
//
// Each round has every learner Fold the play log, Advance if this replica leads, and Publish its part of a new policy.
// The work is bounded, so a command never waits long. To add a learner, implement learner.Learner and pass it in
// Options. Only learners.go knows more of a learner than that interface.
//
// Each document notes how far it has read, and the log is trimmed only after a checkpoint, so a crash loses nothing.
// Each save checks the lease, so a leader that was paused cannot write. Commands are settings, which any replica
// changes by compare-and-set. Applying them twice changes nothing, so they need no leader. Versions come from the
// clock, so a replica can tell that the store has gone back or begun afresh, and puts back what it has.
package live
