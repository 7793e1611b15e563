// Reports a page's video downloads and plays to feedfit. docs/apps.md shows its use.

/** @typedef {{bytes: number, duration_ms: number, ttfb_ms?: number, endedAt: number}} Download */
/** @typedef {{ticket: string, startup_ms: number, stalls: number, large_switches: number, degraded_share: number}} Play */

/**
 * @typedef {object} Viewing
 * @property {(kbps: number) => void} bitrate Call it with the first bitrate, and at every switch.
 * @property {() => void} leave Call it when the viewer moves on. Only the first call counts.
 */

// A page's beacons may hold 64 kB together.
const mostEntries = 100;

export class Reporter {
  /** Any ticket of the latest list. Nothing is sent until there is one. */
  ticket = '';

  #url;
  #isMedia;
  #observer = new PerformanceObserver((list) => this.#measure(list.getEntries()));
  /** @type {Download[]} */
  #downloads = [];
  /** @type {Play[]} */
  #plays = [];
  /** @type {Set<Viewing>} */
  #viewings = new Set();

  /**
   * @param {string} url of feedfit's /report
   * @param {(url: string) => boolean} isMedia picks the downloads that the player runs flat out, without pausing them
   */
  constructor(url, isMedia) {
    this.#url = url;
    this.#isMedia = isMedia;
    this.#observer.observe({ type: 'resource', buffered: true });
    document.addEventListener('visibilitychange', () => {
      if (!document.hidden) return;
      for (const viewing of this.#viewings) viewing.leave(); // the page may never run again
      this.flush();
    });
  }

  /** @param {PerformanceEntryList} entries */
  #measure(entries) {
    for (const entry of /** @type {PerformanceResourceTiming[]} */ (entries)) {
      // The size is 0 for a cache hit, and across origins without Timing-Allow-Origin.
      if (entry.transferSize === 0 || !this.#isMedia(entry.name)) continue;
      this.#downloads.push({
        bytes: entry.transferSize,
        duration_ms: entry.responseEnd - entry.requestStart,
        ttfb_ms: entry.responseStart - entry.requestStart,
        endedAt: entry.responseEnd,
      });
    }
    this.#downloads = this.#downloads.slice(-mostEntries);
  }

  /**
   * Follows one viewing, from when its video becomes visible.
   * @param {HTMLVideoElement} video
   * @param {string} ticket this video's
   * @param {number} [bestKbps] of the best rendition that this device can play, whatever the treatment's cap
   * @returns {Viewing}
   */
  watch(video, ticket, bestKbps = 0) {
    const listening = new AbortController();
    const visibleAt = performance.now();
    let startedAt = video.paused || video.readyState < video.HAVE_FUTURE_DATA ? 0 : visibleAt;
    let [stalls, switches, degradedMs, kbps, kbpsSince] = [0, 0, 0, 0, 0];
    const { signal } = listening;
    video.addEventListener('playing', () => { startedAt ||= performance.now(); }, { signal });
    video.addEventListener('waiting', () => { stalls += Number(startedAt > 0 && !video.seeking); }, { signal });

    const settle = () => {
      const now = performance.now();
      if (startedAt && kbps > 0 && kbps < bestKbps) degradedMs += now - Math.max(startedAt, kbpsSince);
      kbpsSince = now;
      return now;
    };
    /** @type {Viewing} */
    const viewing = {
      bitrate: (next) => {
        settle();
        switches += Number(kbps > 0 && (next >= 2 * kbps || 2 * next <= kbps));
        kbps = next;
      },
      leave: () => {
        if (!this.#viewings.delete(viewing)) return;
        listening.abort();
        const now = settle();
        const share = degradedMs > 0 ? Math.min(1, degradedMs / (now - startedAt)) : 0;
        const play = { ticket, startup_ms: (startedAt || now) - visibleAt, stalls, large_switches: switches, degraded_share: share };
        this.#plays = [...this.#plays, play].slice(-mostEntries);
      },
    };
    this.#viewings.add(viewing);
    this.ticket = ticket;
    return viewing;
  }

  /**
   * Sends what has been gathered. Call it a moment before asking for the next list.
   * @returns {boolean} whether the browser took a report to send; if not, all is kept for the next call
   */
  flush() {
    this.#measure(this.#observer.takeRecords());
    if (!this.ticket || this.#downloads.length + this.#plays.length === 0) return false;
    const now = performance.now();
    const queued = navigator.sendBeacon(this.#url, JSON.stringify({
      ticket: this.ticket,
      network: /** @type {{connection?: {type?: string}}} */ (navigator).connection?.type,
      downloads: this.#downloads.map(({ endedAt, ...download }) => ({ ...download, age_ms: Math.max(0, now - endedAt) })),
      plays: this.#plays,
    }));
    if (queued) [this.#downloads, this.#plays] = [[], []];
    return queued;
  }
}
