import { backoffMs } from './backoff.js';
import { Clip } from './clip.js';
import { deviceModel, networkType } from './device.js';
import { Elements } from './elements.js';
import { describePlayer, describeQueue, readList } from './lists.js';
import { Meter } from './meter.js';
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

/** The next list is asked for when this many videos are left, the playing one included. */
const askWithLeft = 2;
/** How far back the viewer can go. */
const mostBehind = 50;
const listTimeoutMs = 10_000;
/** After a failed list, a swipe or a tap asks again this soon. */
const leastPauseMs = 1000;
/** A list is asked for after the report, so that it is planned on the latest downloads, but never much later. */
const reportWaitMs = 500;
// A plan is out of date once the rate is this many times the one that it expected, or that share of it,
// by this much more time spent downloading.
const replanRatio = 2;
const replanAfterMs = 1000;

/**
 * Plays a feed as feedfit plans it. It asks for its first list at once, and shows the first video when that comes.
 * @template {Video} [V=Video]
 */
export class Feed {
  #options;
  #preloadCount;
  #elements;
  #reporter;
  #meter;
  #listening = new AbortController();

  /** @type {Entry<V>[]} */
  #queue = [];
  #place = -1;
  #asking = false;
  #ended = false;
  #paused = false;
  /** Cuts short the pause after a failed list. */
  #hurry = () => {};
  /**
   * The latest list's forecast, and what the meter said when it was asked for.
   * @type {{kbps?: number, meterKbps?: number, measuredMs: number}}
   */
  #expected = { measuredMs: 0 };

  /** @param {FeedOptions<V>} options */
  constructor(options) {
    if (!mediaSourceClass()) throw new Error('feedfit: this browser has no Media Source Extensions');
    this.#options = options;
    this.#meter = new Meter(options.measuredKbps);
    this.#preloadCount = options.player?.preload_count ?? 3;
    if (!Number.isInteger(this.#preloadCount) || this.#preloadCount < 0 || this.#preloadCount > 10) {
      throw new RangeError('feedfit: player.preload_count must be a whole number from 0 to 10');
    }
    // Those that are preloaded, the playing one, and the one just left.
    this.#elements = new Elements(this.#preloadCount + 2);
    const { signal } = this.#listening;
    // These listeners come before the reporter's, which send what they add.
    document.addEventListener('visibilitychange', () => this.#followVisibility(), { signal });
    // A page that the browser keeps for its back button may yet play on.
    addEventListener('pagehide', ({ persisted }) => persisted || this.close(), { signal });
    this.#reporter = new Reporter(options.reportUrl);
    this.#refill();
  }

  /** The clip on screen. */
  get current() {
    return this.#queue[this.#place]?.clip;
  }

  /** The clips after it that are being preloaded. */
  get upcoming() {
    return this.#queue.slice(this.#place + 1).flatMap(({ clip }) => clip ?? []);
  }

  /** Whether the last video of the last list is on screen. */
  get ended() {
    return this.#ended && this.#place === this.#queue.length - 1;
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
    this.#hurry();
    return this.#show(this.#place + 1);
  }

  /** Moves to the video before. It says false, and stays, if there is none. */
  previous() {
    return this.#show(this.#place - 1);
  }

  /** Plays after a pause or a blocked autoplay, or tries a failed video again. Call it on a tap. */
  play() {
    this.#paused = false;
    this.#elements.grantSound();
    this.#hurry();
    if (this.current?.error) this.#show(this.#place);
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
    for (const entry of this.#queue.splice(0)) this.#discard(entry);
    this.#reporter.close();
  }

  #applyPause() {
    if (this.#paused || document.hidden) this.current?.pause();
    else this.current?.play();
  }

  /** A hidden page may never run again, so its preloads are reported as they stand. */
  #followVisibility() {
    this.#applyPause();
    if (document.hidden) for (const entry of this.#queue.slice(this.#place + 1)) this.#reportBytes(entry);
  }

  /** @param {number} place */
  #show(place) {
    const entry = this.#queue[place];
    if (!entry) return false;
    this.current?.hide();
    if (entry.clip?.error) this.#dropClip(entry);
    entry.reached = true;
    this.#place = place;
    this.#paused = false;
    this.#moveWindow();

    const clip = /** @type {Clip<V>} */ (entry.clip);
    clip.show(this.#reporter.watch(clip.element, entry.ticket));
    if (document.hidden) clip.pause();
    this.#schedule();
    this.#refill();
    this.#options.onShow(clip);
    return true;
  }

  /** Gives a clip to each video that may be preloaded, and keeps the one just left, which may still be in sight. */
  #moveWindow() {
    const end = this.#place + 1 + this.#preloadCount;
    for (const [place, entry] of this.#queue.entries())
      if (place < this.#place - 1 || place >= end) this.#dropClip(entry);
    for (const entry of this.#queue.slice(this.#place, end)) {
      entry.clip ??= this.#newClip(entry);
      entry.clip.resumeLoading();
    }
    for (const entry of this.#queue.splice(0, this.#place - mostBehind)) {
      this.#discard(entry);
      this.#place--;
    }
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
        queueMicrotask(() => this.#refill());
      },
      failed: (error) => this.#fail(error, clip),
    });
    clip.bytes = entry.bytes;
    return clip;
  }

  /** @param {Entry<V>} entry */
  #dropClip(entry) {
    if (!entry.clip) return;
    entry.clip.destroy();
    this.#elements.release(entry.clip.element);
    entry.bytes = entry.clip.bytes;
    entry.clip = undefined;
  }

  /** @param {Entry<V>} entry that leaves the feed */
  #discard(entry) {
    this.#dropClip(entry);
    this.#reportBytes(entry);
  }

  /** @param {Entry<V>} entry */
  #reportBytes({ ticket, clip, bytes }) {
    if (ticket) this.#reporter.unusedPreload(ticket, clip?.bytes ?? bytes);
  }

  #schedule() {
    if (this.current) nextToFetch(this.current, this.upcoming)?.fetchSegment();
  }

  /** Asks for lists until there are enough videos, on a plan that suits the link. Whatever fails, the feed plays on. */
  async #refill() {
    if (this.#asking) return;
    this.#asking = true;
    const { signal } = this.#listening;
    let failures = 0;
    while (!signal.aborted && (this.#isShort() || this.#outdated().length > 0)) {
      try {
        await this.#ask(this.#isShort() ? [] : this.#outdated());
        failures = 0;
      } catch (error) {
        if (signal.aborted) return;
        this.#fail(/** @type {Error} */ (error));
        failures++;
        await new Promise((resolve) => {
          const leastPause = sleep(leastPauseMs);
          this.#hurry = () => resolve(leastPause);
          setTimeout(resolve, backoffMs(failures));
        });
      }
    }
    this.#asking = false;
  }

  #isShort() {
    return !this.#ended && this.#queue.length - Math.max(0, this.#place) <= askWithLeft;
  }

  /** Gives the places to plan again, if the link has moved far. */
  #outdated() {
    const { kbps, meterKbps = kbps, measuredMs } = this.#expected;
    const nowKbps = this.#meter.kbps;
    if (!this.#options.replan || !nowKbps || this.#meter.measuredMs < measuredMs + replanAfterMs) return [];
    // feedfit's forecast may differ from the meter for good, so the meter must have moved too.
    const moved = [kbps, meterKbps].every((was) => was && Math.max(nowKbps / was, was / nowKbps) >= replanRatio);
    return moved ? this.#notBegun() : [];
  }

  /** Gives the last places, of which nothing has been seen or fetched. The next video always stays. */
  #notBegun() {
    const begun = this.#queue.findLastIndex(({ reached, clip }) => reached || clip?.fetching || clip?.fetchedMs);
    return this.#queue.slice(Math.max(begun, this.#place + 1) + 1);
  }

  /** @param {Entry<V>[]} outdated */
  async #ask(outdated) {
    this.#expected = { ...this.#expected, meterKbps: this.#meter.kbps, measuredMs: this.#meter.measuredMs };
    const [device] = await Promise.all([deviceModel(), Promise.race([this.#reporter.flush(), sleep(reportWaitMs)])]);
    const before = this.#queue.slice(Math.max(0, this.#place)).filter((entry) => !outdated.includes(entry));
    const request = {
      player: { ...describePlayer(this.#queue), ...this.#options.player, preload_count: this.#preloadCount },
      queued: describeQueue(before),
      device,
      network: networkType(),
    };
    const replaced = outdated.map(({ video }) => video);
    const list = await withDeadline(this.#listening.signal, (signal) =>
      this.#options.nextList(request, signal, replaced),
    );
    const entries = await readList(list, this.#options.own ?? {});
    this.#listening.signal.throwIfAborted();
    // A control viewer's app must stay as it was.
    this.#expected.kbps = list.strategy === 'as_sent' ? undefined : list.bandwidth?.kbps;
    if (entries.length > 0) this.#append(entries, outdated);
    else if (outdated.length === 0) this.#ended = true;
  }

  /**
   * @param {Entry<V>[]} entries
   * @param {Entry<V>[]} outdated Those that were begun while the list was on its way stay.
   */
  #append(entries, outdated) {
    const dropped = this.#notBegun().filter((entry) => outdated.includes(entry));
    const keptIds = outdated.filter((entry) => !dropped.includes(entry)).map(({ video }) => video.id);
    for (const entry of this.#queue.splice(this.#queue.length - dropped.length)) this.#discard(entry);
    for (const entry of entries) {
      if (entry.video.id === undefined || !keptIds.includes(entry.video.id)) this.#queue.push(entry);
      this.#reporter.ticket = entry.video.ticket || this.#reporter.ticket;
    }
    if (this.#place < 0) this.#show(0);
    else this.#moveWindow();
    this.#schedule();
  }

  /**
   * @param {Error} error
   * @param {Clip<V>} [clip]
   */
  #fail(error, clip) {
    (this.#options.onError ?? console.error)(error, clip);
  }
}

/**
 * Gives up on some work when the feed closes or a list is overdue, even if it ignores its signal.
 * `AbortSignal.any` would need iOS 17.4.
 * @template T
 * @param {AbortSignal} closed
 * @param {(signal: AbortSignal) => Promise<T>} work
 * @returns {Promise<T>}
 */
function withDeadline(closed, work) {
  closed.throwIfAborted();
  const abort = new AbortController();
  const done = new AbortController();
  for (const signal of [closed, AbortSignal.timeout(listTimeoutMs)]) {
    signal.addEventListener('abort', () => abort.abort(signal.reason), { signal: done.signal });
  }
  /** @type {Promise<never>} */
  const abandoned = new Promise((_, reject) =>
    abort.signal.addEventListener('abort', () => reject(abort.signal.reason)),
  );
  return Promise.race([abandoned, Promise.resolve(abort.signal).then(work)]).finally(() => done.abort());
}

/** @param {number} ms */
function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
