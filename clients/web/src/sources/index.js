// A source fetches one video into an element, a segment at a time, when the feed says so.

import { formatOf } from '../video.js';
import { ExternalSource, ImageSource } from './still.js';

/** @import { Download } from '../timing.js' */
/** @import { Treatment } from '../treatment.js' */
/** @import { Video } from '../video.js' */

/**
 * @typedef {object} Source
 * @property {boolean} wantsSegment It has one to fetch, or is about to.
 * @property {boolean} fetching A segment has the link.
 * @property {boolean} hopeful A request is under way, and is not an unanswered retry.
 * @property {Error | undefined} setback Why the last request failed, while it is being tried again.
 * @property {number} segmentMs
 * @property {number} fetchedMs From where it starts.
 * @property {number} aheadMs Fetched beyond the playhead.
 * @property {number} kbps Of the rendition that plays, or 0 if that is not known.
 * @property {number} bestKbps
 * @property {boolean} [live]
 * @property {boolean} [still] It has nothing to play, and is in sight once it is fetched.
 * @property {import('hls.js').default} [hls]
 * @property {() => void} fetchSegment
 * @property {() => void} [show] It comes on screen, and goes back to its start.
 * @property {() => void} [hide]
 * @property {() => void} [resume] It may fetch again after `stop`.
 * @property {() => void} stop Cancels whatever is being fetched.
 * @property {() => void} [destroy]
 */

/**
 * @typedef {object} SourceSetup
 * @property {Video} video
 * @property {Treatment} treatment
 * @property {HTMLVideoElement} element
 * @property {{readonly kbps: number | undefined}} meter
 * @property {Partial<import('hls.js').HlsConfig>} hlsConfig
 * @property {(url: string, init: RequestInit) => Promise<Response>} fetch
 * @property {() => void} changed Says that one of the source's properties has.
 * @property {(download: Download, url: string, measures: boolean) => void} downloaded A playlist or an initialisation
 *   segment is too small to measure the link.
 * @property {(error: Error) => void} failed
 */

/** @typedef {new (setup: SourceSetup) => Source} SourceClass */

/**
 * Loads the code that plays a video, so that an app loads hls.js or mp4box only if it has a use for it.
 * @param {Video} video
 * @returns {Promise<SourceClass>}
 */
export async function loadSource(video) {
  switch (formatOf(video)) {
    case 'external':
      return ExternalSource;
    case 'image':
      return ImageSource;
    case 'mp4':
      return (await import('./mp4.js')).Mp4Source;
    default:
      return (await import('./hls.js')).HlsSource;
  }
}
