/**
 * @typedef {object} PlayMetrics The fields of a play in `/report`, but for its ticket.
 * @property {number} startup_ms
 * @property {number} stalls
 * @property {number} stall_ms
 * @property {number} watch_ms
 * @property {number} large_switches
 * @property {number} degraded_share
 * @property {number} [bitrate_kbps] The mean of what was watched.
 * @property {number} [bytes]
 * @property {'played' | 'left_waiting' | 'error'} outcome
 */

/**
 * What the viewer sees. Time that is `idle` counts as neither waiting nor watching: the video is paused,
 * blocked by an autoplay policy, seeking, broken, or on a hidden page.
 * @typedef {'starting' | 'playing' | 'stalled' | 'idle'} State
 */

/** What a viewing adds up. States are in ms, as are `degraded`, and `rated`, the time watched at a known bitrate. */
const noTotals = {
  starting: 0,
  playing: 0,
  stalled: 0,
  idle: 0,
  degraded: 0,
  stalls: 0,
  switches: 0,
  bits: 0,
  rated: 0,
};

const mediaEvents = [
  'emptied',
  'loadstart',
  'suspend',
  'canplay',
  'play',
  'playing',
  'waiting',
  'pause',
  'seeking',
  'seeked',
  'error',
];

/** Measures one viewing of a video, from when it becomes visible. It fires `change` when `state` does. */
export class Viewing extends EventTarget {
  /**
   * All that was fetched for this video, if the player knows.
   * @type {number | undefined}
   */
  bytes;

  /** The bitrate of the best rendition that this device can play, whatever the treatment's cap. */
  bestKbps;

  #element;
  #onLeave;
  #listening = new AbortController();
  #visibleAt = performance.now();

  /** @type {State} */
  #state = 'starting';
  #stateSince = this.#visibleAt;
  #totals = { ...noTotals };
  #reported = noTotals;
  #kbps = 0;

  #started;
  #mayShowLastClip;
  /** Whether playing has been broken off by a stall or a seek. */
  #interrupted = false;
  /** Whether the events have told of a seek and not of its end. On a busy page, they come after it is over. */
  #inSeek = false;
  #starved = false;
  #held = false;
  #still = false;
  #paused = false;
  #failed = false;
  /** Whether the viewer was waiting when the page was last visible. */
  #waiting = false;

  /**
   * Use `Reporter.watch` to make one.
   * @param {HTMLVideoElement} element
   * @param {number} bestKbps
   * @param {() => void} onLeave
   */
  constructor(element, bestKbps, onLeave) {
    super();
    this.#element = element;
    this.bestKbps = bestKbps;
    this.#onLeave = onLeave;
    this.#mayShowLastClip = element.readyState > element.HAVE_NOTHING;
    this.#started = !element.paused && element.readyState >= element.HAVE_FUTURE_DATA;
    const { signal } = this.#listening;
    for (const type of mediaEvents) element.addEventListener(type, () => this.#observe(type), { signal });
    document.addEventListener('visibilitychange', () => this.#update(), { signal });
    this.#update();
  }

  get state() {
    return this.#state;
  }

  /**
   * Call it with the first bitrate that plays, and at every switch.
   * @param {number} kbps
   */
  bitrate(kbps) {
    this.#update();
    const ratio = Math.max(kbps / this.#kbps, this.#kbps / kbps);
    // A ladder's steps of two are seldom exact.
    if (this.#kbps > 0 && ratio >= 1.95) this.#totals.switches++;
    this.#kbps = kbps;
  }

  /**
   * Says whether the player itself keeps the video paused, to fill its buffer. That time is start-up.
   * @param {boolean} held
   */
  hold(held) {
    this.#held = held;
    this.#update();
  }

  /**
   * Says whether the viewer has paused. An element that has yet to start does not tell.
   * @param {boolean} paused
   */
  pause(paused) {
    this.#paused = paused;
    this.#update();
  }

  /** Says that an image is in sight in place of a video. That ends start-up, and the time on it is watch time. */
  showStill() {
    this.#still = true;
    this.#update();
  }

  /** Says that the player has given up on the video. The element's own errors are seen without this. */
  fail() {
    this.#failed = true;
    this.#update();
  }

  /** Call it when the viewer moves on, before the element gets another clip. Only the first call counts. */
  leave() {
    if (this.#listening.signal.aborted) return;
    this.#update();
    this.#listening.abort();
    this.#onLeave();
  }

  /** Gives the figures so far. */
  metrics() {
    return this.#metricsSince(noTotals);
  }

  /** Gives the reporter the figures since `markReported`. */
  unreported() {
    return this.#metricsSince(this.#reported);
  }

  markReported() {
    this.#reported = { ...this.#totals };
  }

  /**
   * @param {typeof noTotals} earlier
   * @returns {PlayMetrics}
   */
  #metricsSince(earlier) {
    this.#accrue();
    const added = (/** @type {keyof typeof noTotals} */ name) => this.#totals[name] - earlier[name];
    return {
      startup_ms: Math.round(added('starting')),
      stalls: added('stalls'),
      stall_ms: Math.round(added('stalled')),
      watch_ms: Math.round(added('playing')),
      large_switches: added('switches'),
      degraded_share: Math.round((1000 * added('degraded')) / added('playing')) / 1000 || 0,
      bitrate_kbps: Math.round(added('bits') / added('rated')) || undefined,
      bytes: this.bytes,
      outcome: this.#failed ? 'error' : this.#waiting ? 'left_waiting' : 'played',
    };
  }

  /** @param {string} type of the element's event */
  #observe(type) {
    if (type === 'seeking' || type === 'seeked') {
      this.#inSeek = type === 'seeking';
    } else if (type === 'emptied') {
      this.#inSeek = false;
      if (this.#mayShowLastClip) this.#forgetLastClip();
    } else if (type === 'playing') {
      this.#started = true;
      this.#starved = false;
      // A clip that only plays on may still be the last one.
      if (!this.#interrupted) this.#mayShowLastClip = false;
    } else if (type === 'waiting' && this.#started) {
      this.#interrupted = true;
      if (!this.#starved && !this.#inSeek && !this.#element.seeking) {
        this.#starved = true;
        this.#totals.stalls++;
      }
    } else if (type === 'error') {
      this.#failed = true;
    }
    this.#update();
  }

  /** A reused element is ready from its last clip until it is emptied. All that time was this video's start-up. */
  #forgetLastClip() {
    this.#totals = { ...this.#reported };
    this.#started = this.#starved = this.#mayShowLastClip = false;
    this.#state = 'starting';
    this.#stateSince = this.#visibleAt;
  }

  #accrue() {
    if (this.#listening.signal.aborted) return;
    const now = performance.now();
    const ms = now - this.#stateSince;
    this.#stateSince = now;
    this.#totals[this.#state] += ms;
    if (this.#state !== 'playing' || this.#kbps === 0) return;
    this.#totals.rated += ms;
    this.#totals.bits += ms * this.#kbps;
    if (this.#kbps < this.bestKbps) this.#totals.degraded += ms;
  }

  #update() {
    if (this.#listening.signal.aborted) return;
    this.#accrue();
    const before = this.#state;
    this.#state = this.#currentState();
    if (!document.hidden) this.#waiting = this.#state === 'starting' || this.#state === 'stalled';
    if (this.#state !== before) this.dispatchEvent(new Event('change'));
  }

  /** @returns {State} */
  #currentState() {
    const element = this.#element;
    if (this.#failed || this.#paused || document.hidden) return 'idle';
    if (this.#still) return 'playing';
    if (!this.#started) {
      // A paused video that could play, or that the browser has stopped loading, waits for the viewer's tap.
      const needsTap = element.readyState >= element.HAVE_FUTURE_DATA || element.networkState === element.NETWORK_IDLE;
      return element.paused && needsTap && !this.#held ? 'idle' : 'starting';
    }
    if (element.paused || element.seeking) return 'idle';
    return this.#starved ? 'stalled' : 'playing';
  }
}
