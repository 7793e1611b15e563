// Package guardrail is the learner that stops a treatment in a cohort where it is clearly and materially worse than
// the default. It reads from the policy what is being served, and publishes its stops. docs/tuning.md has the limits.
//
// A treatment is compared with the default's plays of the same period. Slow starts are also watched with a short
// half-life, so that a fault from today's app release shows in hours. Standard errors come from the spread between
// groups of clients, so one client can neither cause a stop nor hide one. The test is strict since it is made often.
//
// Errors and failed starts are shares of all plays, since an app may send an outcome only when it is bad. Watch time
// and bytes are means over the plays that have them.
//
// On probation, a treatment is cured once it is two standard errors inside the limit that it broke. If neither that
// nor a new stop is clear after another wait, its mean decides. A cohort that follows another's stop does not try it.
package guardrail
