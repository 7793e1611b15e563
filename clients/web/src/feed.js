import { Clip } from './clip.js';
import { Elements } from './elements.js';
import { Meter } from './meter.js';
import { Queue } from './queue.js';
import { Refiller } from './refiller.js';
import { Reporter } from './reporter.js';
import { nextToFetch } from './schedule.js';
import { mediaSourceClass } from './sources/sink.js';

/** @import { Entry, List, ListRequest, Player } from './lists.js' */
/** @import { Settings } from './treatment.js' */
/** @import { Video } from './video.js' */

/**
 * @template {Video} [V=Video]
 * @typedef {object} FeedOptions
 * @property {string} reportUrl feedfit's `/report`.
 * @property {(request: ListRequest, signal: AbortSignal, replaced: V[]) => Promise<List<V>>} nextList Asks your own
 *   server. If it fails, or takes over 10 s, it is called again after a pause.
 * @property {(clip: Clip<V>) => void} onShow Puts `clip.element` on screen.
 * @property {(error: Error, clip?: Clip<V>) => void} [onError] A list or a video failed. The default logs it.
 * @property {Partial<Player>} [player] What to tell feedfit. By default, what the latest video showed.
 * @property {Settings & {preload_ms?: number}} [own] Your app's settings, for a list that has no plan.
 * @property {number} [measuredKbps] What the viewer's last feed measured, if that was lately.
 * @property {boolean} [replan] When the link has changed, ask for a list in place of the videos not yet begun.
 * @property {Partial<import('hls.js').HlsConfig>} [hlsConfig] For every hls.js player. Treatments come before it.
 * @property {(url: string, init: RequestInit) => Promise<Response>} [fetch] Fetches MP4 and images.
 */

/**
 * Plays a feed as feedfit plans it. It asks for its first list at once, and shows the first video when that comes.
 * @template {Video} [V=Video]
 */
export class Feed {
  #options;
  #meter;
  #elements;
  /** @type {Queue<V>} */
  #queue;
  #reporter;
  #refiller;
  #listening = new AbortController();
  #paused = false;

  /** @param {FeedOptions<V>} options */
  constructor(options) {
    if (!mediaSourceClass()) throw new Error('feedfit: this browser has no Media Source Extensions');
    const preloadCount = options.player?.preload_count ?? 3;
    if (!Number.isInteger(preloadCount) || preloadCount < 0 || preloadCount > 10) {
      throw new RangeError('feedfit: player.preload_count must be a whole number from 0 to 10');
    }
    this.#options = options;
    this.#meter = new Meter(options.measuredKbps);
    // Those that are preloaded, the playing one, and the one just left.
    this.#elements = new Elements(preloadCount + 2);
    this.#queue = new Queue(preloadCount, {
      newClip: (entry) => this.#newClip(entry),
      release: (element) => this.#elements.release(element),
      discarded: (entry) => this.#reportBytes(entry),
    });

    const { signal } = this.#listening;
    // These listeners come before the reporter's, which send what they add.
    document.addEventListener('visibilitychange', () => this.#followVisibility(), { signal });
    // A page that the browser keeps for its back button may yet play on.
    addEventListener('pagehide', ({ persisted }) => persisted || this.close(), { signal });
    this.#reporter = new Reporter(options.reportUrl);
    this.#refiller = new Refiller({
      options,
      queue: this.#queue,
      meter: this.#meter,
      reporter: this.#reporter,
      closed: signal,
      appended: () => (this.current ? this.#schedule() : this.#show(0)),
      failed: (error) => this.#fail(error),
    });
    this.#refiller.refill();
  }

  /** The clip on screen. */
  get current() {
    return this.#queue.entries[this.#queue.place]?.clip;
  }

  /** The clips after it that are being preloaded. */
  get upcoming() {
    return this.#queue.left.slice(1).flatMap(({ clip }) => clip ?? []);
  }

  /** Whether the last video of the last list is on screen. */
  get ended() {
    return this.#refiller.ended && this.#queue.left.length <= 1;
  }

  /** The rate that renditions are picked by, once something has been fetched. */
  get measuredKbps() {
    return this.#meter.kbps;
  }

  /** Videos are muted at first, since browsers block autoplay with sound. Unmute on a tap. */
  get muted() {
    return this.#elements.muted;
  }

  set muted(muted) {
    this.#elements.muted = muted;
  }

  /** Moves to the next video. It says false, and stays, if there is none yet. */
  next() {
    this.#refiller.hurry();
    return this.#show(this.#queue.place + 1);
  }

  /** Moves to the video before. It says false, and stays, if there is none. */
  previous() {
    return this.#show(this.#queue.place - 1);
  }

  /** Plays after a pause or a blocked autoplay, or tries a failed video again. Call it on a tap. */
  play() {
    this.#paused = false;
    this.#elements.grantSound();
    this.#refiller.hurry();
    if (this.current?.error) this.#show(this.#queue.place);
    else this.#applyPause();
  }

  /** Pauses the video on screen, until `play` or a swipe. */
  pause() {
    this.#paused = true;
    this.#applyPause();
  }

  /** Stops everything, removes the elements, and sends the last report. */
  close() {
    this.#listening.abort();
    this.current?.hide();
    this.#queue.clear();
    this.#reporter.close();
  }

  #applyPause() {
    if (this.#paused || document.hidden) this.current?.pause();
    else this.current?.play();
  }

  /** A hidden page may never run again, so its preloads are reported as they stand. */
  #followVisibility() {
    this.#applyPause();
    if (document.hidden) for (const entry of this.#queue.left.slice(1)) this.#reportBytes(entry);
  }

  /** @param {number} place */
  #show(place) {
    if (!this.#queue.entries[place]) return false;
    this.current?.hide();
    const entry = this.#queue.moveTo(place);
    const clip = /** @type {Clip<V>} */ (entry.clip);
    this.#paused = false;
    clip.show(this.#reporter.watch(clip.element, entry.ticket));
    if (document.hidden) clip.pause();
    this.#schedule();
    this.#refiller.refill();
    this.#options.onShow(clip);
    return true;
  }

  /** @param {Entry<V>} entry */
  #newClip(entry) {
    /** @type {Clip<V>} */
    const clip = new Clip(entry, {
      element: this.#elements.take(),
      meter: this.#meter,
      hlsConfig: this.#options.hlsConfig ?? {},
      fetch: (url, init) => (this.#options.fetch ?? fetch)(url, init),
      // A swipe changes several clips, so the choice is made afterwards.
      demandChanged: () => queueMicrotask(() => this.#schedule()),
      downloaded: (download, url) => {
        if (this.#reporter.download(download, url)) this.#meter.add(download, performance.now());
        queueMicrotask(() => this.#refiller.refill());
      },
      failed: (error) => this.#fail(error, clip),
    });
    return clip;
  }

  /** @param {Entry<V>} entry */
  #reportBytes({ ticket, clip, bytes }) {
    if (ticket) this.#reporter.unusedPreload(ticket, clip?.bytes ?? bytes);
  }

  #schedule() {
    if (this.current) nextToFetch(this.current, this.upcoming)?.fetchSegment();
  }

  /**
   * @param {Error} error
   * @param {Clip<V>} [clip]
   */
  #fail(error, clip) {
    (this.#options.onError ?? console.error)(error, clip);
  }
}
