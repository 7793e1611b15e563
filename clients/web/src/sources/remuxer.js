import { createFile, MP4BoxBuffer } from 'mp4box';

import { Unplayable } from './transfer.js';
import { applyTrim } from './trim.js';

/** @import { Sample } from 'mp4box' */

/** @typedef {{id: number, type: string, samples: Sample[], next: number}} Track `next` is its first sample not yet taken. */
/** @typedef {{type: string, data: ArrayBuffer}} Piece Part of a fragmented MP4, with its track's MIME type. */

/** Turns ranges of an MP4 file into the fragments that Media Source Extensions take. It does no I/O. */
export class Remuxer {
  /** The length by the file's index, or 0. */
  durationMs = 0;

  #file = createFile();
  /**
   * The ranges that hold samples not yet taken. mp4box's own store can drop a range too soon.
   * @type {{from: number, bytes: Uint8Array}[]}
   */
  #ranges = [];
  /** @type {Track[]} */
  #tracks = [];
  #fragmented = false;
  /** How much of the file's start has come. */
  #headBytes = 0;
  /** Where to look for the index, which may come after the media. */
  #indexAt = 0;
  #fileBytes = Infinity;

  constructor() {
    this.#file.onError = (_, message) => {
      throw new Error(message);
    };
  }

  get whole() {
    if (this.#tracks.length === 0 || this.#tracks.some(({ samples, next }) => next < samples.length)) return false;
    return !this.#fragmented || this.#headBytes >= this.#fileBytes;
  }

  /** How far every track has been taken. */
  get takenMs() {
    const endsMs = this.#tracks.map(({ samples, next }) => (next > 0 ? Math.max(0, endMs(samples[next - 1])) : 0));
    const openEndsMs = endsMs.filter(
      (_, i) => this.#fragmented || this.#tracks[i].next < this.#tracks[i].samples.length,
    );
    return this.whole || openEndsMs.length === 0 ? Math.max(0, ...endsMs) : Math.min(...openEndsMs);
  }

  /**
   * Gives the bytes to fetch next, the last not included.
   * @param {number} untilMs how far they should let the video play
   * @param {number} guessBytes how many to take where the index does not tell
   */
  nextRange(untilMs, guessBytes) {
    if (this.#tracks.length === 0) return { from: this.#indexAt, to: this.#indexAt + guessBytes };
    const from = this.#headBytes;
    let to = from;
    for (const { samples, next } of this.#tracks) {
      for (let i = next; i < samples.length && endMs(samples[i]) - lengthMs(samples[i]) < untilMs; i++) {
        to = Math.max(to, samples[i].offset + samples[i].size);
      }
    }
    // Each fragment brings its own index.
    return { from, to: this.#fragmented || to === from ? Math.max(to, from + guessBytes) : to };
  }

  /**
   * Takes some of the file, and gives what that makes playable.
   * @param {Uint8Array<ArrayBuffer>} bytes
   * @param {number} from
   * @param {boolean} last whether the file ends with them
   * @returns {Piece[]}
   */
  add(bytes, from, last) {
    if (from === 0 && new TextDecoder().decode(bytes.subarray(4, 8)) !== 'ftyp') throw new Unplayable('is not an MP4');
    const to = from + bytes.length;
    if (last) this.#fileBytes = to;
    if (from <= this.#headBytes) this.#headBytes = Math.max(this.#headBytes, to);
    if (bytes.length > 0) {
      this.#ranges.push({ from, bytes });
      this.#indexAt = Math.max(to, this.#file.appendBuffer(MP4BoxBuffer.fromArrayBuffer(bytes.buffer, from)) ?? 0);
    }
    const pieces = this.#tracks.length === 0 && this.#file.moov ? this.#readIndex() : [];
    for (const track of this.#tracks) pieces.push(...this.#takeSamples(track));
    this.#dropTakenRanges();
    const wantedAt = this.#tracks.length === 0 ? this.#indexAt : this.#headBytes;
    if (!this.whole && wantedAt >= this.#fileBytes) throw new Unplayable('is cut short');
    return pieces;
  }

  #readIndex() {
    const file = this.#file;
    const info = file.getInfo();
    if (info.videoTracks.length === 0) throw new Unplayable('has no video');
    this.#fragmented = info.isFragmented;
    this.durationMs = info.isFragmented ? 0 : (1000 * info.duration) / info.timescale;
    this.#tracks = [info.videoTracks[0], ...info.audioTracks.slice(0, 1)].map(({ id, type, codec }) => {
      const next = applyTrim(file.getTrackById(id), type === 'video');
      file.setSegmentOptions(id, undefined, {});
      return { id, type: `${type}/mp4; codecs="${codec}"`, samples: file.getTrackSamplesInfo(id), next };
    });
    return file
      .initializeSegmentation('per-track')
      .map(({ buffer }, i) => ({ type: this.#tracks[i].type, data: buffer }));
  }

  /** @param {Track} track */
  #takeSamples(track) {
    const { id, type, samples, next: first } = track;
    for (; track.next < samples.length; track.next++) {
      const sample = samples[track.next];
      if (sample.offset + sample.size > this.#headBytes) break;
      Object.assign(sample, { data: this.#read(sample.offset, sample.size), alreadyRead: sample.size });
    }
    if (track.next === first) return [];
    const { buffer } = this.#file.createFragment(id, first, track.next - 1, /** @type {never} */ (undefined));
    this.#file.releaseUsedSamples(id, track.next);
    return [{ type, data: buffer }];
  }

  /**
   * @param {number} offset
   * @param {number} size
   */
  #read(offset, size) {
    const data = new Uint8Array(size);
    for (const { from, bytes } of this.#ranges) {
      const [start, end] = [Math.max(offset, from), Math.min(offset + size, from + bytes.length)];
      if (start < end) data.set(bytes.subarray(start - from, end - from), start - offset);
    }
    return data;
  }

  #dropTakenRanges() {
    if (this.#tracks.length === 0) return;
    const neededFrom = Math.min(
      this.#headBytes,
      ...this.#tracks.map(({ samples, next }) => samples[next]?.offset ?? Infinity),
    );
    this.#ranges = this.#ranges.filter(({ from, bytes }) => from + bytes.length > neededFrom);
  }
}

/** @param {Sample} sample */
function lengthMs({ duration, timescale }) {
  return (1000 * duration) / timescale;
}

/** @param {Sample} sample */
function endMs({ dts, duration, timescale }) {
  return (1000 * (dts + duration)) / timescale;
}
