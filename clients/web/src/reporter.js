import { backoffMs } from './backoff.js';
import { networkType } from './device.js';
import { Parts } from './parts.js';
import { downloadOf, wasCached } from './timing.js';
import { Viewing } from './viewing.js';

/** @typedef {import('./timing.js').Download} Download */
/** @typedef {{download: Download, network?: string, endedAt: number, url?: string}} HeldDownload */
/** @typedef {import('./parts.js').Play} Play */

// The newest are kept. Two full reports fit in the 64 kB that may outlive a page.
const mostDownloads = 128;
const mostPlays = 50;
const timeoutMs = 10_000;

/** Reports a page's downloads and plays to feedfit. It works with any player, and never throws for a failed report. */
export class Reporter {
  /** Any ticket of the latest list. `watch` sets it. Nothing is sent until there is one. */
  ticket = '';

  #url;
  #isMedia;
  #observer = new PerformanceObserver((list) => this.#readTimings(list.getEntries()));
  #listening = new AbortController();

  /** @type {HeldDownload[]} */
  #downloads = [];
  /** @type {Play[]} */
  #plays = [];
  #parts = new Parts();
  /**
   * The viewings that have not been left.
   * @type {Map<HTMLVideoElement, {viewing: Viewing, ticket?: string}>}
   */
  #viewings = new Map();
  /**
   * The latest answers from a cache.
   * @type {PerformanceResourceTiming[]}
   */
  #cacheHits = [];

  #failures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #retry;

  /**
   * @param {string} url of feedfit's `/report`
   * @param {(url: string) => boolean} [isMedia] picks downloads to measure by Resource Timing. Leave it out if you
   *   can give the player's own counts to `download`.
   */
  constructor(url, isMedia) {
    this.#url = url;
    this.#isMedia = isMedia;
    this.#observer.observe({ type: 'resource', buffered: true });
    const { signal } = this.#listening;
    document.addEventListener('visibilitychange', () => document.hidden && this.#sendEverything(), { signal });
    addEventListener('pagehide', ({ persisted }) => (persisted ? this.#sendEverything() : this.close()), { signal });
  }

  /**
   * Follows one viewing, from when its video becomes visible. It ends any earlier one in the same element.
   * @param {HTMLVideoElement} element
   * @param {string | undefined} ticket this video's. Without one, the viewing is measured and not reported.
   * @param {number} [bestKbps] of the best rendition that this device can play, whatever the treatment's cap
   */
  watch(element, ticket, bestKbps = 0) {
    this.#viewings.get(element)?.viewing.leave();
    const viewing = new Viewing(element, bestKbps, () => {
      this.#viewings.delete(element);
      this.#holdViewing(viewing, ticket);
    });
    this.#viewings.set(element, { viewing, ticket });
    this.ticket = ticket || this.ticket;
    return viewing;
  }

  /**
   * Takes the player's own count of a transfer that has just ended, also if it failed or was cancelled.
   * @param {Download} download
   * @param {string} [url] lets the reporter leave the download out if it came from a cache
   * @returns {boolean} false if it is known to have
   */
  download(download, url) {
    const held = { download, endedAt: Date.now(), url: url && new URL(url, document.baseURI).href };
    this.#readTimings(this.#observer.takeRecords());
    this.#holdDownload(held);
    return !this.#cameFromCache(held);
  }

  /**
   * Counts the data of a preload that the viewer may never reach. The video can still be watched.
   * @param {string} ticket
   * @param {number} bytes all that has been fetched for it
   */
  unusedPreload(ticket, bytes) {
    this.#holdPlay(this.#parts.next(ticket, bytes));
  }

  /**
   * Sends what has been gathered. Call it just before asking for the next list.
   * @returns {Promise<boolean>} whether feedfit took a report. What is worth sending again is kept, and retried.
   */
  async flush() {
    return this.#retry === undefined && this.#send();
  }

  /** Sends what is left, once, and stops. */
  close() {
    for (const { viewing } of this.#viewings.values()) viewing.leave();
    this.#send();
    this.#listening.abort();
    this.#observer.disconnect();
    clearTimeout(this.#retry);
  }

  /** @param {PerformanceEntryList} entries */
  #readTimings(entries) {
    for (const entry of /** @type {PerformanceResourceTiming[]} */ (entries)) {
      if (wasCached(entry)) {
        this.#cacheHits = [...this.#cacheHits, entry].slice(-2 * mostDownloads);
        continue;
      }
      const download = this.#isMedia?.(entry.name) && downloadOf(entry);
      if (download) this.#holdDownload({ download, endedAt: wallClock(entry.responseEnd) });
    }
  }

  /** @param {HeldDownload} held */
  #holdDownload(held) {
    if (!(held.download.duration_ms > 0)) return;
    this.#downloads = [...this.#downloads, { ...held, network: networkType() }].slice(-mostDownloads);
    if (this.#downloads.length === mostDownloads) this.flush();
  }

  /**
   * Holds what has happened in a viewing since it was last reported.
   * @param {Viewing} viewing
   * @param {string | undefined} ticket
   */
  #holdViewing(viewing, ticket) {
    if (!ticket) return;
    const part = viewing.unreported();
    // A video that was blocked or hidden throughout would pass for a faultless play.
    const isNews = this.#parts.hasPlayed(ticket)
      ? part.startup_ms + part.stall_ms + part.watch_ms > 0
      : part.outcome !== 'played' || part.watch_ms > 0;
    if (!isNews) return;
    viewing.markReported();
    this.#holdPlay(this.#parts.next(ticket, viewing.bytes, part));
  }

  /** @param {Play | undefined} play */
  #holdPlay(play) {
    if (!play) return;
    this.#plays = [...this.#plays, play].slice(-mostPlays);
    if (this.#plays.length === mostPlays) this.flush();
  }

  /** A hidden page may never run again, so its plays are sent as they stand, even if a retry is not yet due. */
  #sendEverything() {
    for (const { viewing, ticket } of this.#viewings.values()) this.#holdViewing(viewing, ticket);
    this.#send();
  }

  /** @param {HeldDownload} held */
  #cameFromCache({ url, endedAt, download }) {
    const startedAt = endedAt - download.duration_ms;
    const slackMs = 50;
    return this.#cacheHits.some(
      (hit) =>
        hit.name === url &&
        wallClock(hit.responseEnd) >= startedAt - slackMs &&
        wallClock(hit.startTime) <= endedAt + slackMs,
    );
  }

  async #send() {
    this.#readTimings(this.#observer.takeRecords());
    if (!this.ticket) return false;
    const downloads = this.#downloads.splice(0).filter((held) => !this.#cameFromCache(held));
    const plays = this.#plays.splice(0);
    if (downloads.length + plays.length === 0) return false;

    const answer = await this.#post(downloads, plays);
    if (answer && answer.status !== 429 && answer.status < 500) {
      this.#failures = 0;
      return answer.ok;
    }
    this.#downloads = [...downloads, ...this.#downloads].slice(-mostDownloads);
    this.#plays = [...plays, ...this.#plays].slice(-mostPlays);
    this.#retryAfter(1000 * Number(answer?.headers.get('Retry-After')) || 0);
    return false;
  }

  /**
   * Gives feedfit's answer, or nothing if none came. The body goes as plain text, which needs no preflight.
   * @param {HeldDownload[]} downloads
   * @param {Play[]} plays
   */
  #post(downloads, plays) {
    const now = Date.now();
    const body = JSON.stringify({
      ticket: this.ticket,
      network: networkType(),
      downloads: downloads.map(({ download, network, endedAt }) => ({
        bytes: download.bytes,
        duration_ms: tenths(download.duration_ms),
        ttfb_ms: download.ttfb_ms === undefined ? undefined : tenths(download.ttfb_ms),
        age_ms: tenths(Math.max(0, now - endedAt)),
        network,
      })),
      plays,
    });
    const signal = AbortSignal.timeout(timeoutMs);
    return fetch(this.#url, { method: 'POST', body, keepalive: true, signal })
      .then(async (answer) => {
        await answer.arrayBuffer(); // An unread answer would stay charged to the page's 64 kB.
        return answer;
      })
      .catch(() => undefined);
  }

  /** @param {number} leastMs */
  #retryAfter(leastMs) {
    if (this.#listening.signal.aborted) return;
    this.#failures++;
    clearTimeout(this.#retry);
    this.#retry = setTimeout(
      () => {
        this.#retry = undefined;
        this.#send();
      },
      Math.max(leastMs, backoffMs(this.#failures)),
    );
  }
}

/**
 * Ages go by the wall clock, since the page's own may stop while a phone sleeps.
 * @param {DOMHighResTimeStamp} time
 */
function wallClock(time) {
  return Date.now() - (performance.now() - time);
}

/** @param {number} ms */
function tenths(ms) {
  return Math.round(10 * ms) / 10;
}
