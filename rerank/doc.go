// Package rerank turns candidates, a player and a link forecast into an ordered plan. It checks its own request.
// It does no I/O and reads no clock, so the same request gives the same plan. docs/planning.md gives the objectives.
//
// A request's rules become constraints, and its mode becomes an objective. The default strategy gives both to one
// local search, which does not run if the videos as sent are nearly as good as any list could be. In batch mode it
// prunes renditions that enough others beat on both score and cost, and starts from a greedy list or the knapsack. In
// stream mode it keeps and starts from the options with the best estimates. It then changes a rendition, swaps two
// videos or brings one in, for as long as that gains. Its passes are bounded, so for a given count its time grows no
// faster than N log N.
//
// The knapsack is exact within a budget of steps, which runs out only when scores follow sizes almost exactly. It is
// solved once for each number of pins that are on time.
package rerank
