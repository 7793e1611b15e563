// Package replay compares ways of choosing lists by playing simulated viewers over bandwidth traces, through the code
// that serves requests.
//
// A viewer starts at a random point of a random trace, which loops, and names no network. Each list is chosen from
// logged views of distinct videos, scored by mean_play_ms and sent best first. Every contender sees the same draws.
// Each halving of a rendition's bitrate is assumed to take a fixed share off its score and its watch time.
//
// Intervals are 95%, from 2,000 paired resamples of whole traces, or of viewers in a file with under five traces. The
// calibration error is the gap between p_on_time and what happened, in ten bins, weighted by their videos.
//
// # Stream protocol
//
// The player and viewer are package session. The players are:
//
//	hls-2   2 s segments, each after 40 ms; three renditions, picked for each segment
//	hls-4   4 s segments, each after 100 ms; likewise
//	mp4     1 s segments, each after 40 ms; three renditions, picked at the start
//	fixed   as mp4, but it takes the plan's rendition
//	single  as mp4, with one rendition
//
// A player fetches as docs/apps.md says, and preloads three videos. A swipe cancels the segment in flight, whose bytes
// are reported. It asks for the next list on reaching its second last video, and sends its downloads and its queue.
//
// A viewer was measured for 3 s a minute ago, or at another point of the trace 8 hours ago, or is new. They get up to
// five lists, and watch each video for its logged play_ms, unless their waiting on it passes 0.5 s plus an exponential
// time. Then they swipe, and may leave. After any video they tire and leave one time in 40, or three if they would
// have watched under 3 s.
//
// Watch time is for each session, waiting for each video reached, and data for each second watched. A band is the
// link's mean rate over a session's first two minutes. The tuned and stock apps assume 1 Mbit/s until they have
// measured. bitrate-filter passes over videos whose lightest rendition is too heavy for its measured rate.
//
// # Batch protocol
//
// A viewer makes 20 rounds. In each they fetch a list in order, with 40 ms before each video, cut the transfer in
// flight at the deadline, and report. Revenue is the play_ms of the videos that arrived whole. A band is what the link
// gave in that round. A prefix's remainder is not played, so revenue undervalues plans that allow for it.
//
// score-per-byte and smallest-first are the NetRec paper's greedy baselines. media3, shaka, hls.js and robustmpc are
// the knapsack on those meters, which are written from descriptions. knows-the-future has the highest score that can
// arrive on the real link, and is left out above 14 candidates.
//
// # Scoring the forecast
//
// Each download of a log is reported as it ends, and predicted as it begins. The log error is the mean absolute
// logarithm of the real time over the predicted, and the bias is the same with its sign. About 10% of downloads should
// fall on each side of the forecast's range.
package replay
