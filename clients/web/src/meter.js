/** @import { Download } from './timing.js' */

/** A longer wait for the first byte is an outage, and counts against the rate. */
const longestRoundTripMs = 500;

/** The weight of a rate that was measured before this page. */
const earlierMs = 3000;

/** The rate that a plan's ladder is written for: the lower of two averages by download time. */
export class Meter {
  #averages = [3000, 9000].map((halfLifeMs) => ({ halfLifeMs, sum: 0, weight: 0 }));
  #lastEndMs = -Infinity;

  /** How long the measured downloads took in all. */
  measuredMs = 0;

  /** @param {number} [earlierKbps] counts as one download */
  constructor(earlierKbps = 0) {
    if (earlierKbps > 0) this.add({ bytes: (earlierKbps * earlierMs) / 8, duration_ms: earlierMs, ttfb_ms: 0 }, 0);
  }

  /** The rate, once something has been measured. */
  get kbps() {
    return this.measuredMs > 0 ? Math.min(...this.#averages.map(({ sum, weight }) => sum / weight)) : undefined;
  }

  /**
   * Takes a download as it ends. Time that it shared with an earlier one counts once.
   * @param {Download} download
   * @param {number} endMs
   */
  add({ bytes, duration_ms, ttfb_ms = Infinity }, endMs) {
    const flowMs = duration_ms - Math.min(ttfb_ms, longestRoundTripMs);
    if (flowMs <= 0 && bytes === 0) return;
    const ms = Math.max(1, Math.min(flowMs, endMs - this.#lastEndMs));
    this.#lastEndMs = endMs;
    this.measuredMs += ms;
    for (const average of this.#averages) {
      const share = 1 - 0.5 ** (ms / average.halfLifeMs);
      average.sum += share * ((8 * bytes) / ms - average.sum);
      average.weight += share * (1 - average.weight);
    }
  }
}
