import { Unplayable } from './transfer.js';

/** @import { Piece } from './remuxer.js' */

/** iPhones have only the managed kind. */
export function mediaSourceClass() {
  const scope = /** @type {{MediaSource?: typeof MediaSource, ManagedMediaSource?: typeof MediaSource}} */ (globalThis);
  return scope.MediaSource ?? scope.ManagedMediaSource;
}

/** Feeds an element through Media Source Extensions, one piece after another. */
export class Sink {
  #MediaSource = /** @type {typeof MediaSource} */ (mediaSourceClass());
  #source = new this.#MediaSource();
  #url = URL.createObjectURL(this.#source);
  /** @type {Map<string, SourceBuffer>} */
  #buffers = new Map();
  /** @type {Promise<unknown>} */
  #work = nextEvent(this.#source, 'sourceopen');

  /** @param {HTMLVideoElement} element */
  constructor(element) {
    // A managed source does not open while AirPlay could take the element.
    if (!globalThis.MediaSource) element.disableRemotePlayback = true;
    element.src = this.#url;
  }

  /**
   * Buffers some pieces after all earlier ones. The first call has one of each track.
   * @param {Piece[]} pieces
   * @param {number} durationMs
   * @param {boolean} last
   */
  append(pieces, durationMs, last) {
    return (this.#work = this.#work.then(async () => {
      if (this.#buffers.size === 0) this.#addTracks(pieces, durationMs);
      for (const { type, data } of pieces) {
        const buffer = /** @type {SourceBuffer} */ (this.#buffers.get(type));
        buffer.appendBuffer(data);
        await nextEvent(buffer, 'updateend');
      }
      if (last && this.#source.readyState === 'open') this.#source.endOfStream();
    }));
  }

  close() {
    URL.revokeObjectURL(this.#url);
  }

  /**
   * @param {Piece[]} pieces
   * @param {number} durationMs
   */
  #addTracks(pieces, durationMs) {
    this.#source.duration = durationMs / 1000;
    for (const type of new Set(pieces.map((piece) => piece.type))) {
      if (!this.#MediaSource.isTypeSupported(type)) throw new Unplayable(`is ${type}, which this browser cannot play`);
      this.#buffers.set(type, this.#source.addSourceBuffer(type));
    }
  }
}

/**
 * @param {EventTarget} target
 * @param {string} type
 */
function nextEvent(target, type) {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}
