import { backoffMs } from '../backoff.js';

/** @import { SourceSetup } from './index.js' */

// As hls.js has for a segment.
export const firstByteTimeoutMs = 10_000;
const timeoutMs = 120_000;

/** A failure that another try would not mend. */
export class Unplayable extends Error {}

/** The base of a source that does its own fetching. It makes one request at a time, and pauses after a failure. */
export class FetchingSource {
  /** @type {Error | undefined} */
  setback;

  #setup;
  /** @type {((cause?: Error) => void) | undefined} */
  #cancel;
  #failures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #pause;

  /** @param {SourceSetup} setup */
  constructor(setup) {
    this.#setup = setup;
  }

  get fetching() {
    return this.#cancel !== undefined;
  }

  get mayFetch() {
    return !this.fetching && this.#pause === undefined;
  }

  get hopeful() {
    return this.fetching && !this.setback;
  }

  stop() {
    this.#cancel?.();
    this.#endPause();
  }

  /**
   * Fetches a file or a range of it, and counts what comes.
   * @param {string} url
   * @param {Record<string, string>} headers
   * @param {(answer: Response, chunks: AsyncIterable<Uint8Array<ArrayBuffer>>) => Promise<void>} read
   */
  async transfer(url, headers, read) {
    const abort = new AbortController();
    const began = performance.now();
    /** @type {import('../timing.js').Download} */
    const download = { bytes: 0, duration_ms: 0 };
    /**
     * While requests fail, one that is cut short before its answer may be an error page too.
     * @type {(cause?: Error, measured?: boolean) => void}
     */
    const end = (cause, measured = !this.setback) => {
      if (abort.signal.aborted) return;
      abort.abort();
      clearTimeout(timeout);
      this.#cancel = undefined;
      if (measured) this.#setup.downloaded({ ...download, duration_ms: performance.now() - began }, url, true);
      if (cause) this.#hearFailure(cause);
      this.#setup.changed();
    };
    const timeOut = () => end(new Error(`feedfit: ${url} took too long to come`));
    let timeout = setTimeout(timeOut, firstByteTimeoutMs);
    this.#cancel = end;

    try {
      const answer = await this.#setup.fetch(url, { headers, signal: abort.signal }).catch((cause) => {
        throw new Error(`feedfit: ${url} cannot be reached, or does not allow CORS`, { cause });
      });
      abort.signal.throwIfAborted();
      clearTimeout(timeout);
      timeout = setTimeout(timeOut, timeoutMs);
      download.ttfb_ms = performance.now() - began;
      checkStatus(answer, url);
      this.setback = undefined;
      await read(answer, chunksOf(answer, download, abort.signal));
      this.#failures = 0;
      end();
    } catch (error) {
      // An error page, or a connection that is reset before any bytes, says nothing of the link's rate.
      end(/** @type {Error} */ (error), download.bytes > 0);
    }
  }

  /** @param {Error} cause */
  #hearFailure(cause) {
    if (cause instanceof Unplayable) {
      this.#setup.failed(cause);
      return;
    }
    this.setback = cause;
    this.#failures++;
    this.#pause = setTimeout(() => this.#endPause(), backoffMs(this.#failures));
  }

  #endPause() {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    this.#setup.changed();
  }
}

/**
 * Lets through 416, which says that a range begins past the end of the file.
 * @param {Response} answer
 * @param {string} url
 */
function checkStatus({ ok, status }, url) {
  if (ok || status === 416) return;
  const message = `feedfit: ${url} gave HTTP ${status}`;
  throw status >= 500 || status === 408 || status === 429 ? new Error(message) : new Unplayable(message);
}

/**
 * Safari cannot iterate a body itself.
 * @param {Response} answer
 * @param {{bytes: number}} count
 * @param {AbortSignal} signal
 */
async function* chunksOf(answer, count, signal) {
  const reader = answer.ok && answer.body?.getReader();
  while (reader) {
    const { done, value } = await reader.read();
    signal.throwIfAborted();
    if (done) return;
    count.bytes += value.length;
    yield value;
  }
}
