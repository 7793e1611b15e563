// Package evaluate compares ways of onboarding a device, by leaving devices out of a trial and measuring the two
// regrets of the AZEEM paper.
//
// A method learns from the devices that are left in. It then measures l treatments in each cohort of a left-out device,
// among the cells that the trial has, and recommends k. Exploration regret is the cohort's best QoE less the mean of
// what was measured. Recommendation regret is, in a later trial, its best QoE less the best among the k. Both are
// averaged by device. The methods measure:
//
//	auto, network   as package azeem does
//	static          by the bootstrap rule, carried on to l
//	no exploration  nothing, and it recommends the bootstrap rule's first k
//	bayesian        by expected improvement, under a Matérn Gaussian process, from a random start
//	vizier          the same, on what is left by the mean of other devices of that cluster and content
//	pytheas         by discounted UCB, where an untried treatment counts as one pull at the mean
//	als             the bootstrap set, then the best by low-rank completion
//
// The last four are written from descriptions. In every fold, each is tuned on a third of the remaining devices, by the
// measure that tunes auto, over 9 to 36 settings.
//
// The simulated fleet has 50 devices, 300 cohorts and 84 treatments, which drift from month to month. A measurement has
// the noise of 5,000 plays, and regret is taken on the true QoE. The fleet was fixed before any method ran on it, and
// the predictors' defaults were chosen on other seeds.
package evaluate
