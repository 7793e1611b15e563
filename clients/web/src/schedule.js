// The order of fetching that a stream plan expects.

// With less than either of these ahead, the playing video comes first.
const lowBufferMs = 3000;
const lowBufferSegments = 1.5;

/** With less than this share of that ahead, it does not even wait for a preload to end, which may hang. */
const starvingShare = 1 / 3;

/** Segments seldom end on a round time. */
const toleranceMs = 50;

/**
 * @typedef {object} Demand
 * @property {boolean} fetching
 * @property {boolean} wantsSegment The player has asked for a segment, or is about to.
 * @property {number} segmentMs
 * @property {number} aheadMs How much has been fetched beyond the playhead.
 * @property {number} preloadMs
 * @property {number} startMs How much a start needs.
 * @property {number} bufferMs How far ahead to fetch while it plays.
 */

/**
 * Says which video should start a segment now, if any.
 * @template {Demand} Clip
 * @param {Clip} playing
 * @param {Clip[]} upcoming
 * @returns {Clip | undefined}
 */
export function nextToFetch(playing, upcoming) {
  if (playing.fetching) return undefined;
  const lowMs = Math.max(lowBufferMs, lowBufferSegments * playing.segmentMs);
  if (upcoming.some((clip) => clip.fetching)) {
    return isShortOf(playing, Math.min(starvingShare * lowMs, playing.bufferMs)) ? playing : undefined;
  }
  if (isShortOf(playing, Math.max(playing.startMs, Math.min(lowMs, playing.bufferMs)))) return playing;
  const preload = upcoming.find((clip) => clip.preloadMs > 0 && isShortOf(clip, clip.preloadMs));
  return preload ?? (isShortOf(playing, playing.bufferMs) ? playing : undefined);
}

/**
 * @param {Demand} clip
 * @param {number} targetMs
 */
function isShortOf(clip, targetMs) {
  return clip.wantsSegment && clip.aheadMs < Math.max(1, targetMs - toleranceMs);
}
