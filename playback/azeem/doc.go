// Package azeem finds a cohort's best treatments from a few measurements and a trial on other cohorts, after AZEEM
// (Sharma et al., NSDI 2026). It does no I/O, and the same inputs give the same advice. A treatment is its place in
// the catalogue.
//
// The bootstrap set is picked one by one, each treatment adding most to the sum of the trial's cohorts' best QoE.
// Missing cells are first filled by a low-rank fit.
//
// The network is the paper's. It maps a device, cluster, content and a treatment's parameters to a logit, and learns
// softmax(QoE / tau). The mixture has a Gaussian for each cohort of the trial, weighted by a new cohort's results and
// its device's, and explores by expected improvement. Only differences between treatments count, never a cohort's
// level. The two vote by rank, in shares that cross-validation on the trial's devices chooses. With under six devices,
// the mixture works alone.
package azeem
