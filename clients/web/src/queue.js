/** @import { Clip } from './clip.js' */
/** @import { Entry } from './lists.js' */
/** @import { Video } from './video.js' */

/**
 * @template {Video} V
 * @typedef {object} QueueHooks
 * @property {(entry: Entry<V>) => Clip<V>} newClip
 * @property {(element: HTMLVideoElement) => void} release
 * @property {(entry: Entry<V>) => void} discarded It has left the feed.
 */

/** How far back the viewer can go. */
const mostBehind = 50;

/**
 * The feed's places, and which of them have a clip: the playing one, those that may be preloaded, and the one just
 * left, which may still be in sight.
 * @template {Video} V
 */
export class Queue {
  /** @type {Entry<V>[]} */
  entries = [];
  /** That of the video on screen, or -1 before the first. */
  place = -1;
  preloadCount;

  #hooks;

  /**
   * @param {number} preloadCount
   * @param {QueueHooks<V>} hooks
   */
  constructor(preloadCount, hooks) {
    this.preloadCount = preloadCount;
    this.#hooks = hooks;
  }

  /** The places that the viewer has yet to leave, the playing one first. */
  get left() {
    return this.entries.slice(Math.max(0, this.place));
  }

  /** The last places, of which nothing has been seen or fetched. The next video is never among them. */
  get notBegun() {
    const begun = this.entries.findLastIndex(({ reached, clip }) => reached || clip?.fetching || clip?.fetchedMs);
    return this.entries.slice(Math.max(begun, this.place + 1) + 1);
  }

  /**
   * Moves to a place that there is. A video that failed gets a new clip.
   * @param {number} place
   */
  moveTo(place) {
    const entry = this.entries[place];
    if (entry.clip?.error) this.#dropClip(entry);
    entry.reached = true;
    this.place = Math.min(place, mostBehind);
    this.#discard(this.entries.splice(0, place - this.place));
    this.#moveWindow();
    return entry;
  }

  /**
   * Adds a list, in place of some outdated places. Those that were begun while it was on its way stay.
   * @param {Entry<V>[]} entries
   * @param {Entry<V>[]} outdated
   */
  append(entries, outdated) {
    const dropped = this.notBegun.filter((entry) => outdated.includes(entry));
    const keptIds = outdated.filter((entry) => !dropped.includes(entry)).map(({ video }) => video.id);
    this.#discard(this.entries.splice(this.entries.length - dropped.length));
    this.entries.push(...entries.filter(({ video }) => video.id === undefined || !keptIds.includes(video.id)));
    if (this.place >= 0) this.#moveWindow();
  }

  clear() {
    this.#discard(this.entries.splice(0));
  }

  #moveWindow() {
    const end = this.place + 1 + this.preloadCount;
    for (const [place, entry] of this.entries.entries())
      if (place < this.place - 1 || place >= end) this.#dropClip(entry);
    for (const entry of this.entries.slice(this.place, end)) {
      entry.clip ??= Object.assign(this.#hooks.newClip(entry), { bytes: entry.bytes });
      entry.clip.resumeLoading();
    }
  }

  /** @param {Entry<V>} entry */
  #dropClip(entry) {
    if (!entry.clip) return;
    entry.clip.destroy();
    this.#hooks.release(entry.clip.element);
    entry.bytes = entry.clip.bytes;
    entry.clip = undefined;
  }

  /** @param {Entry<V>[]} entries */
  #discard(entries) {
    for (const entry of entries) {
      this.#dropClip(entry);
      this.#hooks.discarded(entry);
    }
  }
}
