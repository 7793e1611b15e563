import { backoffMs } from './backoff.js';
import { deviceModel, networkType } from './device.js';
import { describePlayer, describeQueue, readList } from './lists.js';

/** @import { FeedOptions } from './feed.js' */
/** @import { Entry } from './lists.js' */
/** @import { Video } from './video.js' */

/**
 * @template {Video} V
 * @typedef {object} RefillerSetup
 * @property {FeedOptions<V>} options
 * @property {import('./queue.js').Queue<V>} queue
 * @property {import('./meter.js').Meter} meter
 * @property {import('./reporter.js').Reporter} reporter
 * @property {AbortSignal} closed
 * @property {() => void} appended
 * @property {(error: Error) => void} failed
 */

/** The next list is asked for when this many videos are left, the playing one included. */
const askWithLeft = 2;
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
 * Asks the app's server for lists, so that the queue has enough videos, on a plan that suits the link.
 * @template {Video} V
 */
export class Refiller {
  /** Whether a list has come with no videos. */
  ended = false;

  /** Cuts short the pause after a failed list. */
  hurry = () => {};

  #setup;
  #asking = false;
  /**
   * The latest list's forecast, and what the meter said when it was asked for.
   * @type {{kbps?: number, meterKbps?: number, measuredMs: number}}
   */
  #expected = { measuredMs: 0 };

  /** @param {RefillerSetup<V>} setup */
  constructor(setup) {
    this.#setup = setup;
  }

  /** Asks, if there is need, until it has an answer. Meanwhile the videos that there are play on. */
  async refill() {
    if (this.#asking) return;
    this.#asking = true;
    const { closed, failed } = this.#setup;
    let failures = 0;
    while (!closed.aborted && (this.#isShort() || this.#outdated().length > 0)) {
      try {
        await this.#ask(this.#isShort() ? [] : this.#outdated());
        failures = 0;
      } catch (error) {
        if (closed.aborted) return;
        failed(/** @type {Error} */ (error));
        failures++;
        await this.#pause(backoffMs(failures));
      }
    }
    this.#asking = false;
  }

  /** @param {number} ms */
  #pause(ms) {
    const leastPause = sleep(leastPauseMs);
    return new Promise((resolve) => {
      this.hurry = () => leastPause.then(resolve);
      setTimeout(resolve, ms);
    });
  }

  #isShort() {
    return !this.ended && this.#setup.queue.left.length <= askWithLeft;
  }

  /** Gives the places to plan again, if the link has moved far. */
  #outdated() {
    const { options, meter, queue } = this.#setup;
    const { kbps, meterKbps = kbps, measuredMs } = this.#expected;
    const nowKbps = meter.kbps;
    if (!options.replan || !nowKbps || meter.measuredMs < measuredMs + replanAfterMs) return [];
    // feedfit's forecast may differ from the meter for good, so the meter must have moved too.
    const moved = [kbps, meterKbps].every((was) => was && Math.max(nowKbps / was, was / nowKbps) >= replanRatio);
    return moved ? queue.notBegun : [];
  }

  /** @param {Entry<V>[]} outdated */
  async #ask(outdated) {
    const { options, queue, meter, reporter, closed, appended } = this.#setup;
    this.#expected = { ...this.#expected, meterKbps: meter.kbps, measuredMs: meter.measuredMs };
    const [device] = await Promise.all([deviceModel(), Promise.race([reporter.flush(), sleep(reportWaitMs)])]);
    const request = {
      player: { ...describePlayer(queue.entries), ...options.player, preload_count: queue.preloadCount },
      queued: describeQueue(queue.left.filter((entry) => !outdated.includes(entry))),
      device,
      network: networkType(),
    };
    const replaced = outdated.map(({ video }) => video);
    const list = await withDeadline(closed, (signal) => options.nextList(request, signal, replaced));
    const entries = await readList(list, options.own ?? {});
    closed.throwIfAborted();
    // A control viewer's app must stay as it was.
    this.#expected.kbps = list.strategy === 'as_sent' ? undefined : list.bandwidth?.kbps;
    if (entries.length === 0) {
      this.ended ||= outdated.length === 0;
      return;
    }
    reporter.ticket = entries[0].video.ticket || reporter.ticket;
    queue.append(entries, outdated);
    appended();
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
