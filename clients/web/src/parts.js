/** @typedef {Partial<import('./viewing.js').PlayMetrics> & {ticket: string, part?: number}} Play */

/** More than a viewer can go back through. */
const mostTickets = 200;

/** Numbers the reports of each ticket, so that feedfit counts each once, and no byte twice. */
export class Parts {
  /** @type {Map<string, {played: boolean, preloaded: boolean, part: number, bytes: number}>} */
  #sent = new Map();

  /** @param {string} ticket */
  hasPlayed(ticket) {
    return this.#sent.get(ticket)?.played ?? false;
  }

  /**
   * Gives the next report of a ticket, or nothing if it would say nothing.
   * @param {string} ticket
   * @param {number | undefined} allBytes fetched for its video so far
   * @param {import('./viewing.js').PlayMetrics} [metrics] since its last report, if it was viewed
   * @returns {Play | undefined}
   */
  next(ticket, allBytes, metrics) {
    const sent = this.#sent.get(ticket) ?? { played: false, preloaded: false, part: 1, bytes: 0 };
    const bytes = allBytes === undefined ? undefined : Math.max(0, allBytes - sent.bytes);
    if (!metrics && !bytes) return undefined;

    // A first report of only bytes does not use up the play's own number.
    const isFirst = !sent.played && (metrics !== undefined || !sent.preloaded);
    if (!isFirst) sent.part++;
    sent.played ||= metrics !== undefined;
    sent.preloaded = true;
    sent.bytes += bytes ?? 0;
    this.#sent.delete(ticket);
    this.#sent.set(ticket, sent);
    if (this.#sent.size > mostTickets) this.#sent.delete([...this.#sent.keys()][0]);
    return { ticket, part: isFirst ? undefined : sent.part, ...metrics, bytes };
  }
}
