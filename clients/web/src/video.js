// What a list says of a video, and the rendition that follows from it.

/** @import { Settings } from './treatment.js' */

/**
 * @typedef {object} Rendition As sent to feedfit, with an MP4's address.
 * @property {string | number} id
 * @property {number} bitrate_kbps
 * @property {number} [size_bytes]
 * @property {number} [start_bytes]
 * @property {string} [url]
 */

/**
 * @typedef {object} Video One of `/rerank`'s videos, with what your server knows of it. Other fields are kept.
 * @property {string} [url] Yours: its HLS playlist, its only MP4, or its image.
 * @property {'hls' | 'mp4'} [format] Yours, where an MP4's address does not end in `.mp4`, `.m4v` or `.mov`.
 * @property {Rendition[]} [renditions] Yours, as sent to feedfit, like the next five.
 * @property {number} [duration_ms]
 * @property {number} [watch_ms]
 * @property {string | number} [group]
 * @property {number} [start_bytes]
 * @property {number} [size_bytes] Without `renditions`, that of the planned one.
 * @property {number} [bitrate_kbps] Yours: without `renditions`, that of the planned one.
 * @property {string | number} [id]
 * @property {'video' | 'image' | 'live' | 'external'} [kind]
 * @property {string | number} [rendition]
 * @property {{id: string | number, min_kbps: number}[]} [ladder]
 * @property {number} [preload_ms]
 * @property {number} [preload_bytes]
 * @property {number} [buffer_ms]
 * @property {string} [treatment]
 * @property {string} [ticket]
 */

// What an app with no settings of its own takes of its measured rate, and that rate before it has measured.
const ordinaryFraction = 0.7;
const assumedKbps = 1000;

/** @param {Video} video */
export function formatOf(video) {
  if (video.kind === 'image' || video.kind === 'external') return video.kind;
  const url = video.url ?? video.renditions?.[0]?.url ?? '';
  return video.format ?? (/^[^?#]*\.(mp4|m4v|mov)([?#]|$)/i.test(url) ? 'mp4' : 'hls');
}

/**
 * Names a field that the video needs and lacks, if there is one.
 * @param {Video} video
 */
export function missingField(video) {
  const format = formatOf(video);
  const renditions = video.renditions ?? [];
  if (format === 'external') return undefined;
  if (!video.url && !(format === 'mp4' && renditions.length > 0 && renditions.every(({ url }) => url))) return 'url';
  if (!renditions.every((rendition) => rendition.bitrate_kbps > 0)) return 'bitrate_kbps in each rendition';
  if (format === 'image' || video.kind === 'live') return undefined;
  if (!(Number(video.duration_ms) > 0)) return 'duration_ms';
  return renditions.length > 0 || Number(video.size_bytes) >= 0 ? undefined : 'size_bytes, or renditions';
}

/**
 * Gives the video's renditions, the lightest first.
 * @param {Video} video
 */
export function renditionsOf(video) {
  return [...(video.renditions ?? [])].sort((a, b) => a.bitrate_kbps - b.bitrate_kbps);
}

/**
 * Gives the bitrate of the rendition that the plan starts in.
 * @param {Video} video
 */
export function plannedKbps(video) {
  const stated = (findRendition(video, video.rendition) ?? video).bitrate_kbps;
  return stated ?? (8 * Number(video.size_bytes)) / Number(video.duration_ms);
}

/**
 * Says whether the video has a ladder, and the renditions that it names.
 * @param {Video} video
 */
export function hasLadder(video) {
  return Boolean(video.ladder?.length && video.ladder.every(({ id }) => findRendition(video, id)));
}

/**
 * Chooses among some rising bitrates: by the plan's ladder, or else its rendition, or else the settings.
 * @param {number[]} ladderKbps
 * @param {Video} video
 * @param {Settings} settings
 * @param {number | undefined} measuredKbps
 */
export function chooseLevel(ladderKbps, video, settings, measuredKbps) {
  const step = measuredKbps !== undefined && video.ladder?.find(({ min_kbps }) => measuredKbps >= (min_kbps ?? 0));
  const picked = step && findRendition(video, step.id);
  if (picked) return nearestLevel(ladderKbps, picked.bitrate_kbps);
  if (video.rendition !== undefined) return nearestLevel(ladderKbps, plannedKbps(video));
  const affordableKbps = (settings.bandwidth_fraction ?? ordinaryFraction) * (measuredKbps ?? assumedKbps);
  const limitKbps = Math.min(settings.start_bitrate_kbps ?? affordableKbps, settings.max_bitrate_kbps ?? Infinity);
  return levelWithin(ladderKbps, limitKbps);
}

/**
 * Finds the highest of some rising bitrates that is within a limit, or else the lowest.
 * @param {number[]} ladderKbps
 * @param {number} limitKbps
 */
export function levelWithin(ladderKbps, limitKbps) {
  return Math.max(
    0,
    ladderKbps.findLastIndex((kbps) => kbps <= limitKbps),
  );
}

/**
 * Finds the bitrate that is nearest by ratio.
 * @param {number[]} ladderKbps
 * @param {number} wantedKbps
 */
function nearestLevel(ladderKbps, wantedKbps) {
  const distances = ladderKbps.map((kbps) => Math.abs(Math.log(kbps / wantedKbps)));
  return Math.max(0, distances.indexOf(Math.min(...distances)));
}

/**
 * @param {Video} video
 * @param {string | number | undefined} id As in feedfit, `7` and `"7"` are one id.
 */
function findRendition(video, id) {
  return video.renditions?.find((rendition) => String(rendition.id) === String(id));
}
