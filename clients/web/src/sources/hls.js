import Hls from 'hls.js';

import { Levels } from './levels.js';
import { holdingLoader } from './loader.js';
import { firstByteTimeoutMs } from './transfer.js';

/** @import { ErrorData, Fragment, HlsConfig } from 'hls.js' */
/** @import { Download } from '../timing.js' */
/** @import { SourceSetup } from './index.js' */
/** @import { HeldRequest, LoaderClass } from './loader.js' */

/**
 * hls.js asks for a segment only when it has buffered the one before, or read the playlist. The link is kept for it
 * this long, or a less urgent video would slip in after every segment.
 */
const turnaroundMs = 300;

/** Playlists may take several round trips, and a slow phone takes a while to buffer a long segment. */
const longTurnaroundMs = 3000;

/** Tracks seldom end together. */
const trackSkewMs = 100;

/** Anything larger is some other file, such as an MP4. */
const mostPlaylistBytes = 1 << 20;

/** Plays an HLS playlist with hls.js, whose requests for segments it holds until their turn. */
export class HlsSource {
  hls;
  /** @type {Error | undefined} */
  setback;

  #setup;
  #levels;
  #shown = false;
  #stopped = false;

  /**
   * Requests for segments, of the picture or of separate sound, that wait their turn.
   * @type {Set<HeldRequest>}
   */
  #held = new Set();
  /** @type {Set<HeldRequest>} */
  #running = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #turnaround;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #restart;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  #sizeCheck;
  /** Whether hls.js has been made to ask again, for another variant. */
  #switched = false;

  // Times on the element's clock, on which a live stream, or one with EXT-X-START, does not start at 0.
  /** @type {number | undefined} */
  #startMs;
  #fetchedToMs = 0;
  #grantedToMs = 0;
  #hasMoved = false;

  /** @param {SourceSetup} setup */
  constructor(setup) {
    this.#setup = setup;
    const hls = (this.hls = new Hls(this.#config()));
    this.#levels = new Levels(hls, setup);
    hls.on(Hls.Events.MANIFEST_PARSED, () => {
      clearInterval(this.#sizeCheck);
      this.#steer();
      this.#stopped = false;
      this.#expectRequest();
      this.#startLoad();
    });
    // By the time that it is shown, a live stream's segments would be old.
    hls.on(Hls.Events.LEVEL_LOADED, () => queueMicrotask(() => this.live && !this.#shown && this.stop()));
    hls.on(Hls.Events.FRAG_LOADED, () => this.#steer());
    hls.on(Hls.Events.FRAG_BUFFERED, (_, { frag }) => {
      if (frag.type === 'main' && this.#turnaround !== undefined) this.#expectRequest();
      setup.changed();
    });
    hls.on(Hls.Events.LEVEL_SWITCHED, setup.changed);
    hls.on(Hls.Events.ERROR, (_, data) => this.#hearError(data));
    hls.attachMedia(setup.element);
    this.#loadPlaylist();
  }

  get live() {
    return this.hls.latestLevelDetails?.live ?? this.#setup.video.kind === 'live';
  }

  get wantsSegment() {
    return [...this.#held].some(isPicture) || this.#turnaround !== undefined;
  }

  get fetching() {
    return [...this.#running].some(isPicture);
  }

  get hopeful() {
    return [...this.#running].some(({ stats }) => !this.setback || stats.loaded > 0);
  }

  get segmentMs() {
    const fragments = this.hls.latestLevelDetails?.fragments ?? [];
    // The median, since the last is short and the first may be.
    const seconds = fragments.map(({ duration }) => duration).sort((a, b) => a - b)[fragments.length >> 1];
    return Math.round(1000 * (seconds ?? 0));
  }

  get fetchedMs() {
    return Math.max(0, this.#fetchedToMs - (this.#startMs ?? 0));
  }

  get aheadMs() {
    return this.#fetchedToMs - (this.#positionMs ?? 0);
  }

  get kbps() {
    const ladder = this.#levels.kbps;
    return ladder[this.hls.currentLevel] ?? ladder[this.hls.startLevel] ?? 0;
  }

  get bestKbps() {
    return Math.max(0, ...this.#levels.kbps);
  }

  /** Starts the segment that hls.js has asked for, if it has. One in a variant that no longer suits is asked for anew. */
  fetchSegment() {
    const request = [...this.#held].find(isPicture);
    if (!request?.segment) return;
    if (this.#steer() !== request.segment.level && !this.#switched) {
      this.#switched = true;
      this.hls.stopLoad();
      this.#startAgain(longTurnaroundMs);
      return;
    }
    this.#switched = false;
    this.#grantedToMs = this.#isLast(request.segment) ? Infinity : 1000 * request.segment.end;
    this.#start(request);
    this.#startSound();
  }

  show() {
    this.#shown = true;
    if (this.live) {
      this.stop();
      this.#startMs = undefined;
      this.#fetchedToMs = 0;
      this.#hasMoved = false;
      if (this.#setup.element.readyState > 0) this.#loadPlaylist();
    } else if (this.#setup.element.played.length > 0) {
      this.#setup.element.currentTime = (this.#startMs ?? 0) / 1000;
    }
    this.resume();
    if (this.fetchedMs === 0) this.#expectRequest();
  }

  resume() {
    if (!this.#stopped || (this.live && !this.#shown)) return;
    if (this.hls.levels.length > 0) this.#startAgain();
    else this.#loadPlaylist(); // It was cancelled too.
  }

  stop() {
    this.#stopped = true;
    this.hls.stopLoad();
    this.#stopExpecting();
    clearTimeout(this.#restart);
    clearInterval(this.#sizeCheck);
  }

  hide() {
    this.#shown = false;
  }

  destroy() {
    this.hls.destroy();
  }

  get #positionMs() {
    const ms = 1000 * this.#setup.element.currentTime;
    this.#hasMoved ||= ms > 0;
    return this.#hasMoved ? ms : this.#startMs;
  }

  /** @returns {Partial<HlsConfig>} */
  #config() {
    const { hlsConfig, treatment, meter } = this.#setup;
    const fraction = treatment.bandwidth_fraction;
    /** @param {unknown} own */
    const loader = (own) =>
      holdingLoader(/** @type {LoaderClass} */ (own ?? hlsConfig.loader ?? Hls.DefaultConfig.loader), {
        asked: (request) => this.#asked(request),
        ended: (...result) => this.#ended(...result),
      });
    const manifestPolicy = Hls.DefaultConfig.manifestLoadPolicy.default;
    return {
      // A plan takes a loop to be free. After an up-switch, hls.js would fetch the earlier segments again.
      loopBackBufferFlush: false,
      manifestLoadPolicy: {
        default: { ...manifestPolicy, maxTimeToFirstByteMs: firstByteTimeoutMs, timeoutRetry: null },
      },
      ...(meter.kbps && { abrEwmaDefaultEstimate: 1000 * meter.kbps }),
      ...hlsConfig,
      ...(fraction && { abrBandWidthFactor: fraction, abrBandWidthUpFactor: fraction }),
      autoStartLoad: false,
      fLoader: /** @type {HlsConfig['fLoader']} */ (loader(hlsConfig.fLoader)),
      pLoader: /** @type {HlsConfig['pLoader']} */ (loader(hlsConfig.pLoader)),
    };
  }

  #loadPlaylist() {
    const url = String(this.#setup.video.url);
    this.#stopped = false;
    this.hls.loadSource(url);
    this.#expectRequest();
    this.#sizeCheck = setInterval(() => {
      if (![...this.#running].some(({ stats }) => Math.max(stats.loaded, stats.total) > mostPlaylistBytes)) return;
      this.#setup.failed(
        new Error(`feedfit: ${url} is too large for a playlist. If it is an MP4, give it format: 'mp4'`),
      );
    }, 50);
  }

  #startLoad() {
    const positionMs = this.#positionMs;
    this.hls.startLoad(positionMs === undefined ? -1 : positionMs / 1000);
  }

  /**
   * Waits until hls.js has heard of the requests that a stop has just aborted. Otherwise it would take a new request
   * for a failed one, and skip that segment.
   * @param {number} [keepLinkMs]
   */
  #startAgain(keepLinkMs) {
    this.#stopped = false;
    this.#expectRequest(keepLinkMs);
    clearTimeout(this.#restart);
    this.#restart = setTimeout(() => this.#startLoad());
  }

  #steer() {
    return this.#levels.steer({ shown: this.#shown, fetchedMs: this.fetchedMs, aheadMs: this.aheadMs });
  }

  /** @param {Fragment} segment */
  #isLast(segment) {
    return !this.live && segment.sn === this.hls.latestLevelDetails?.endSN;
  }

  /** @param {HeldRequest} request */
  #asked(request) {
    const { segment } = request;
    if (!segment || !(isPicture(request) || isSound(request))) {
      this.#start(request);
      return;
    }
    this.#held.add(request);
    if (isSound(request)) {
      this.#startSound();
      return;
    }
    this.#startMs ??= 1000 * Math.max(segment.start, this.hls.startPosition);
    this.#fetchedToMs = 1000 * segment.start;
    this.#stopExpecting();
  }

  /** @param {HeldRequest} request */
  #start(request) {
    this.#held.delete(request);
    this.#running.add(request);
    request.start();
  }

  /** Separate sound is fetched in the turn of its picture. */
  #startSound() {
    const request = [...this.#held].find(isSound);
    if (request?.segment && 1000 * request.segment.start < this.#grantedToMs - trackSkewMs) this.#start(request);
  }

  /**
   * @param {HeldRequest} request
   * @param {Download | undefined} download
   * @param {boolean} whole
   */
  #ended(request, download, whole) {
    const { segment } = request;
    this.#held.delete(request);
    if (this.#running.delete(request) && !download) this.setback ??= new Error(`feedfit: ${request.url} failed`);
    // While requests fail, one that is cut short may be an error page too.
    const measures = (isPicture(request) || isSound(request)) && (whole || !this.setback);
    if (download) this.#setup.downloaded(download, request.url, measures);
    this.#setup.changed();
    if (!segment || !isPicture(request)) return;
    if (whole) {
      this.setback = undefined;
      this.#fetchedToMs = 1000 * segment.end;
    }
    if (!whole || !this.#isLast(segment)) this.#expectRequest(whole ? longTurnaroundMs : undefined);
  }

  /** @param {number} [ms] */
  #expectRequest(ms = this.#shown && this.fetchedMs === 0 ? longTurnaroundMs : turnaroundMs) {
    clearTimeout(this.#turnaround);
    this.#turnaround = setTimeout(() => this.#stopExpecting(), ms);
  }

  #stopExpecting() {
    clearTimeout(this.#turnaround);
    this.#turnaround = undefined;
    this.#setup.changed();
  }

  /** @param {ErrorData} data */
  #hearError({ fatal, type, details, error }) {
    const requestFailed = type === Hls.ErrorTypes.NETWORK_ERROR && details !== Hls.ErrorDetails.INTERNAL_ABORTED;
    if (fatal) this.#setup.failed(error);
    else if (requestFailed) this.setback = error;
  }
}

/** @param {HeldRequest} request */
function isPicture({ segment }) {
  return segment?.type === 'main' && segment.sn !== 'initSegment';
}

/** @param {HeldRequest} request */
function isSound({ segment }) {
  return segment?.type === 'audio' && segment.sn !== 'initSegment';
}
