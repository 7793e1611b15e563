// What the feed asks of the app's server, and how it reads the answer.

import { loadSource } from './sources/index.js';
import { readTreatment } from './treatment.js';
import { formatOf, missingField, plannedKbps, renditionsOf } from './video.js';

/** @import { Clip } from './clip.js' */
/** @import { Settings, Treatment } from './treatment.js' */
/** @import { Video } from './video.js' */

/**
 * @typedef {object} ListRequest Fields of `/rerank`, for your server to pass on.
 * @property {Player} player
 * @property {Queued[]} queued
 * @property {string} [device]
 * @property {string} [network]
 */

/**
 * @typedef {object} Player
 * @property {number} segment_ms
 * @property {number} preload_count
 * @property {'never' | 'at_start' | 'each_segment'} picks
 */

/**
 * @typedef {object} Queued
 * @property {'image' | 'live' | 'external'} [kind]
 * @property {number} [duration_ms]
 * @property {number} [watch_ms]
 * @property {number} [size_bytes]
 * @property {number} [cached_bytes]
 * @property {number} [position_ms]
 * @property {string | number} [group]
 */

/**
 * @template {Video} [V=Video]
 * @typedef {object} List `/rerank`'s answer, as your server passes it on. One with no videos ends the feed.
 * @property {V[]} videos
 * @property {Record<string, Record<string, unknown>>} [treatments]
 * @property {string} [strategy]
 * @property {{kbps: number}} [bandwidth]
 */

/**
 * @template {Video} V
 * @typedef {object} Entry One place in the feed.
 * @property {V} video
 * @property {Treatment} treatment
 * @property {import('./sources/index.js').SourceClass} Source
 * @property {string | undefined} ticket absent if its plays are not reported
 * @property {number} bytes fetched by its earlier clips
 * @property {boolean} reached
 * @property {Clip<V>} [clip]
 */

const mostQueued = 10;

/**
 * Checks a list, and loads the code that its videos need.
 * @template {Video} V
 * @param {List<V>} list
 * @param {Settings} own the settings for a video that has no treatment
 * @returns {Promise<Entry<V>[]>}
 */
export async function readList(list, own) {
  if (!Array.isArray(list?.videos)) throw new TypeError('feedfit: nextList must give an object with a list of videos');
  return Promise.all(
    list.videos.map(async (video, i) => {
      const missing = missingField(video ?? {});
      if (missing) throw new TypeError(`feedfit: videos[${i}] needs ${missing}, which your server adds`);
      const served =
        video.treatment === undefined || list.strategy === 'as_sent' ? own : list.treatments?.[video.treatment];
      // A play is reported only if its treatment was applied, and this package saw it.
      const ticket = served && video.kind !== 'external' ? video.ticket : undefined;
      const treatment = readTreatment({ ...(served ?? own) });
      return { video, treatment, Source: await loadSource(video), ticket, bytes: 0, reached: false };
    }),
  );
}

/**
 * Describes the player by the latest video that has segments. Before any, it supposes ordinary HLS.
 * @template {Video} V
 * @param {Entry<V>[]} entries
 * @returns {Omit<Player, 'preload_count'>}
 */
export function describePlayer(entries) {
  const clip = entries.findLast(({ clip }) => clip?.segmentMs)?.clip;
  return {
    segment_ms: clip?.segmentMs ?? 2000,
    picks: clip && formatOf(clip.video) === 'mp4' ? 'at_start' : 'each_segment',
  };
}

/**
 * Describes the videos that come before the next list, the playing one first.
 * @template {Video} V
 * @param {Entry<V>[]} entries
 * @returns {Queued[]}
 */
export function describeQueue(entries) {
  return entries.slice(0, mostQueued).map(({ video, clip }, i) => {
    const { kind = 'video', watch_ms, group } = video;
    const fetchedMs = clip?.fetchedMs ?? 0;
    if (kind === 'image') {
      const size_bytes = video.size_bytes ?? clip?.bytes ?? 0;
      return { kind, watch_ms, size_bytes, cached_bytes: fetchedMs > 0 ? size_bytes : 0, group };
    }
    if (kind !== 'video') return { kind, watch_ms, group };
    const duration_ms = Number(video.duration_ms);
    const kbps = video.renditions?.length && (clip?.kbps || plannedKbps(video) || renditionsOf(video)[0].bitrate_kbps);
    const size_bytes = Math.round(kbps ? (kbps * duration_ms) / 8 : Number(video.size_bytes));
    return {
      duration_ms,
      watch_ms,
      size_bytes,
      cached_bytes: Math.round(size_bytes * Math.min(1, fetchedMs / duration_ms)),
      position_ms: clip && i === 0 ? Math.max(0, Math.round(fetchedMs - clip.aheadMs)) : 0,
      group,
    };
  });
}
