/** @import { Source, SourceClass, SourceSetup } from './sources/index.js' */
/** @import { Download } from './timing.js' */
/** @import { Treatment } from './treatment.js' */
/** @import { Video } from './video.js' */
/** @import { Viewing } from './viewing.js' */

/**
 * @typedef {object} ClipHooks
 * @property {() => void} demandChanged
 * @property {(download: Download, url: string) => void} downloaded
 * @property {(error: Error) => void} failed
 */

/** @typedef {Pick<SourceSetup, 'element' | 'meter' | 'hlsConfig' | 'fetch'> & ClipHooks} ClipSetup */

/** What an app with no settings of its own preloads. */
const ordinaryPreloadMs = 3000;

/** Browsers stall a little before the end of what they have, so a smaller buffer would never be refilled. */
const leastBufferMs = 500;

/** Tracks seldom end together, or on a round time. */
const toleranceMs = 100;

/** A video that keeps the viewer waiting this long, with nothing on its way, has failed. */
const hopelessMs = 4000;
const checkEveryMs = 250;

/**
 * One place in the feed: a video, the element that it plays in, and the source that fetches it.
 * @template {Video} [V=Video]
 */
export class Clip {
  /** Put this in your page. A later clip will use it again. */
  element;

  /** All that has been fetched for it. */
  bytes = 0;

  /**
   * Why it cannot play, if it cannot.
   * @type {Error | undefined}
   */
  error;

  /**
   * Its latest viewing.
   * @type {Viewing | undefined}
   */
  viewing;

  #hooks;
  /** @type {Source} */
  #source;
  #listening = new AbortController();
  #shown = false;
  /** Whether to play as soon as the start buffer is full. */
  #awaitsBuffer = false;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  #watchdog;
  #hopelessMs = 0;

  /**
   * The feed makes its own clips.
   * @param {{video: V, treatment: Treatment, Source: SourceClass}} listed
   * @param {ClipSetup} setup
   */
  constructor({ video, treatment, Source }, setup) {
    this.video = video;
    this.treatment = treatment;
    this.element = setup.element;
    this.#hooks = setup;
    const { signal } = this.#listening;
    // A source calls from within its own work, so it is answered afterwards.
    const later = (/** @type {() => void} */ work) => queueMicrotask(() => signal.aborted || work());
    this.#source = new Source({
      ...setup,
      video,
      treatment,
      changed: () => later(() => this.#follow()),
      downloaded: (download, url, measures) => this.#count(download, url, measures),
      failed: (error) => later(() => this.#fail(error)),
    });
    for (const type of ['timeupdate', 'seeking', 'waiting']) {
      this.element.addEventListener(type, setup.demandChanged, { signal });
    }
    this.element.addEventListener('error', () => this.#failToDecode(), { signal });
  }

  /** Its hls.js player, if it is HLS. */
  get hls() {
    return this.#source.hls;
  }

  /** The bitrate of the rendition that plays, or 0 if that is not known. */
  get kbps() {
    return this.#source.kbps;
  }

  /** How much of its start has been fetched. */
  get fetchedMs() {
    return this.#source.fetchedMs;
  }

  get aheadMs() {
    return this.#source.aheadMs;
  }

  get segmentMs() {
    return this.#source.segmentMs;
  }

  get preloadMs() {
    if (this.#source.live) return 0;
    if (this.#source.still && this.video.preload_bytes) return Infinity;
    // A server may leave a 0 out of a plan.
    return Number(
      this.video.preload_ms ?? (this.video.buffer_ms ? 0 : (this.treatment.preload_ms ?? ordinaryPreloadMs)),
    );
  }

  get startMs() {
    return this.treatment.start_buffer_ms ?? 0;
  }

  get bufferMs() {
    return Math.max(leastBufferMs, this.video.buffer_ms || (this.treatment.forward_buffer_ms ?? Infinity));
  }

  get wantsSegment() {
    return !this.error && this.#source.wantsSegment;
  }

  get fetching() {
    return this.#source.fetching;
  }

  fetchSegment() {
    this.#source.fetchSegment();
  }

  /** @param {Viewing} viewing */
  show(viewing) {
    this.viewing = viewing;
    this.#shown = true;
    this.#hopelessMs = 0;
    this.#watchdog = setInterval(() => this.#checkHope(), checkEveryMs);
    viewing.bytes = this.bytes;
    this.#source.show?.();
    this.play();
  }

  /** Cancels the fetch, whose bytes count in the play, and ends the viewing. */
  hide() {
    clearInterval(this.#watchdog);
    this.#source.stop();
    this.#source.hide?.();
    this.viewing?.leave();
    this.#shown = false;
    this.pause();
  }

  /** Lets it be preloaded after it was hidden. */
  resumeLoading() {
    if (!this.error) this.#source.resume?.();
  }

  /** Plays once the treatment's start buffer is full. */
  play() {
    this.#awaitsBuffer = true;
    this.viewing?.hold(true);
    this.viewing?.pause(false);
    this.#follow();
  }

  pause() {
    this.#awaitsBuffer = false;
    this.element.pause();
    this.viewing?.pause(true);
    this.viewing?.hold(false);
  }

  destroy() {
    this.#listening.abort();
    this.#source.stop();
    this.#source.destroy?.();
  }

  /** Acts on whatever has changed in the source. */
  #follow() {
    const { still, kbps, bestKbps, fetchedMs } = this.#source;
    this.#hooks.demandChanged();
    if (!this.#shown || !this.viewing) return;
    this.viewing.bestKbps = bestKbps;
    if (kbps > 0) this.viewing.bitrate(kbps);
    if (still && fetchedMs > 0) this.viewing.showStill();
    if (still || !this.#awaitsBuffer || !this.#hasStartBuffer()) return;
    this.#awaitsBuffer = false;
    // A refusal by the autoplay policy leaves the element paused, which the viewing sees.
    this.element.play().catch(() => {});
    this.viewing.hold(false);
  }

  #hasStartBuffer() {
    const { played, buffered, duration } = this.element;
    if (played.length > 0) return true;
    // If it is played while empty, hls.js seeks past the first frames, which can hang WebKitGTK.
    if (buffered.length === 0) return false;
    const [fromMs, toMs] = [buffered.start(buffered.length - 1), buffered.end(buffered.length - 1)].map(
      (s) => 1000 * s,
    );
    const isWhole = !this.#source.live && toMs >= 1000 * duration - toleranceMs;
    return isWhole || this.startMs === 0 || Math.min(this.aheadMs, toMs - fromMs) >= this.startMs - toleranceMs;
  }

  /**
   * @param {Download} download
   * @param {string} url
   * @param {boolean} measures
   */
  #count(download, url, measures) {
    this.bytes += download.bytes;
    if (this.#shown && this.viewing) this.viewing.bytes = this.bytes;
    if (measures) this.#hooks.downloaded(download, url);
  }

  /** Catches whatever neither the source nor the element calls an error, and a request that keeps failing. */
  #checkHope() {
    const source = this.#source;
    const state = this.viewing?.state;
    const waiting = (state === 'starting' || state === 'stalled') && (this.#awaitsBuffer || !this.element.paused);
    if (!waiting || (source.hopeful && source.fetching)) this.#hopelessMs = 0;
    else if (!source.hopeful) this.#hopelessMs += checkEveryMs;
    // A live stream may have to wait for its next segment to be made.
    if (this.#hopelessMs < hopelessMs + (source.live ? 2 * source.segmentMs : 0)) return;
    this.#fail(source.setback ?? new Error(`feedfit: ${this.#name} gives nothing to play`));
  }

  #failToDecode() {
    this.#fail(new Error(`feedfit: the browser cannot play ${this.#name}: ${this.element.error?.message}`));
  }

  get #name() {
    return this.video.url ?? `video ${this.video.id}`;
  }

  /** @param {Error} error */
  #fail(error) {
    if (this.error) return;
    this.error = error;
    clearInterval(this.#watchdog);
    this.#source.stop();
    if (this.#shown) this.viewing?.fail();
    this.#hooks.failed(error);
  }
}
