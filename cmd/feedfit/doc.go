// Command feedfit re-ranks short videos for the viewer's link, and says how to play each. It only wires the other
// packages together, and starts and stops them. imports_test.go keeps their layers.
//
// A request flows one way: admit, decode, forecast, assign treatments, plan, stamp, encode. It works in pooled memory,
// and its decoded strings point into its body, so anything that outlives it must be a copy. It reads treatments from
// an immutable policy behind an atomic pointer, and waits for nothing but one read from Valkey.
//
// A ticket says which client got which treatment, so a play needs no lookup, and any replica can take it. /report is
// open to anyone, so it checks the ticket before it decodes the rest. It appends each play to the play log, from which
// the learners in package live make the next policy.
package main
