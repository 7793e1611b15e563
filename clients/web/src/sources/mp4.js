import { chooseLevel, plannedKbps, renditionsOf } from '../video.js';
import { Remuxer } from './remuxer.js';
import { Sink } from './sink.js';
import { FetchingSource, Unplayable } from './transfer.js';

/** @import { SourceSetup } from './index.js' */

/** A browser has room for only so much. */
const mostAheadMs = 60_000;

/** About what an index takes for each second of video with sound. */
const indexBytesPerSecond = 1200;
const leastRangeBytes = 16_000;

/**
 * Plays an ordinary MP4, fetching a second at a time by range requests. A `<video src>` would fetch as much as it
 * liked, and not say how much.
 */
export class Mp4Source extends FetchingSource {
  segmentMs = 1000;

  #setup;
  #files;
  #file;
  /** Whether some of that file has come, so that it cannot change. */
  #settled = false;
  #remuxer = new Remuxer();
  #sink;
  #listening = new AbortController();

  /** @param {SourceSetup} setup */
  constructor(setup) {
    super(setup);
    const { video, element } = setup;
    const renditions = renditionsOf(video).filter(({ url }) => url);
    this.#setup = setup;
    this.#files = renditions.length > 0 ? renditions : [{ ...video, bitrate_kbps: plannedKbps(video) }];
    this.#file = this.#choose();
    this.#sink = new Sink(element);
    element.addEventListener('seeking', () => this.#refetchIfDropped(), { signal: this.#listening.signal });
  }

  get wantsSegment() {
    return this.mayFetch && !this.#remuxer.whole && this.aheadMs < mostAheadMs;
  }

  get fetchedMs() {
    return this.#remuxer.takenMs;
  }

  get aheadMs() {
    return this.fetchedMs - 1000 * this.#setup.element.currentTime;
  }

  get kbps() {
    return this.#file.bitrate_kbps;
  }

  get bestKbps() {
    return Math.max(this.kbps, renditionsOf(this.#setup.video).at(-1)?.bitrate_kbps ?? 0);
  }

  fetchSegment() {
    if (!this.#settled) this.#file = this.#choose();
    const untilMs = this.segmentMs * Math.round(this.fetchedMs / this.segmentMs + 1);
    const { from, to } = this.#remuxer.nextRange(untilMs, this.#guessBytes());
    this.transfer(String(this.#file.url), { Range: `bytes=${from}-${to - 1}` }, async ({ status }, chunks) => {
      // A server that ignores ranges sends the whole file, which then plays as it comes.
      const ranged = status !== 200;
      let at = ranged ? from : 0;
      /** @type {Uint8Array[]} */
      let pending = [];
      let pendingBytes = 0;
      for await (const chunk of chunks) {
        pending.push(chunk);
        pendingBytes += chunk.length;
        if (ranged || pendingBytes < to - from) continue;
        this.#take(join(pending, pendingBytes), at, false);
        [at, pending, pendingBytes] = [at + pendingBytes, [], 0];
      }
      this.#take(join(pending, pendingBytes), at, !ranged || at + pendingBytes < to);
    });
  }

  show() {
    if (this.#setup.element.currentTime > 0) this.#setup.element.currentTime = 0;
  }

  destroy() {
    this.#listening.abort();
    this.#sink.close();
  }

  #choose() {
    const { video, treatment, meter } = this.#setup;
    const ladderKbps = this.#files.map((file) => file.bitrate_kbps);
    return this.#files[chooseLevel(ladderKbps, video, treatment, meter.kbps)];
  }

  /** Says how much to fetch before the index tells: a segment at the mean rate, and at first the index too. */
  #guessBytes() {
    const segmentBytes = (this.kbps * this.segmentMs) / 8;
    const indexBytes = (indexBytesPerSecond * Number(this.#setup.video.duration_ms)) / 1000;
    const bytes = this.#settled ? segmentBytes : (this.#file.start_bytes ?? segmentBytes + indexBytes);
    return Math.ceil(Math.max(leastRangeBytes, bytes || 0));
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} bytes
   * @param {number} from
   * @param {boolean} last
   */
  #take(bytes, from, last) {
    const remuxer = this.#remuxer;
    const { video, changed, failed } = this.#setup;
    this.#settled = true;
    try {
      const pieces = remuxer.add(bytes, from, last);
      if (pieces.length === 0 && !remuxer.whole) return;
      this.#sink
        .append(pieces, remuxer.durationMs || Number(video.duration_ms), remuxer.whole)
        .then(changed, (error) => failed(this.#describe(error)));
    } catch (error) {
      throw this.#describe(/** @type {Error} */ (error));
    }
  }

  /** @param {Error} cause */
  #describe(cause) {
    const fault = cause instanceof Unplayable ? cause.message : `cannot be played: ${cause.message}`;
    return new Unplayable(`feedfit: ${this.#file.url} ${fault}`, { cause });
  }

  /** A browser drops what has been played when it needs room, and a loop then finds nothing. */
  #refetchIfDropped() {
    const { buffered, currentTime } = this.#setup.element;
    // A video's first frame may come a little after 0.
    if (buffered.length === 0 || currentTime > buffered.start(0) - 0.5) return;
    this.stop();
    this.#remuxer = new Remuxer();
  }
}

/**
 * @param {Uint8Array[]} chunks
 * @param {number} size
 */
function join(chunks, size) {
  const bytes = new Uint8Array(size);
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
  }
  return bytes;
}
