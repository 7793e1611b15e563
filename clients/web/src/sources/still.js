import { FetchingSource, Unplayable } from './transfer.js';

/** @import { SourceSetup } from './index.js' */

/** Shows an image as the element's poster, so that an app handles it like any other clip. */
export class ImageSource extends FetchingSource {
  still = true;
  segmentMs = 0;
  kbps = 0;
  bestKbps = 0;
  /** An image is all or nothing. */
  fetchedMs = 0;

  #setup;
  #picture = new Image();
  #arrived = false;

  /** @param {SourceSetup} setup */
  constructor(setup) {
    super(setup);
    this.#setup = setup;
    this.#picture.onload = () => {
      setup.element.poster = this.#picture.src;
      this.fetchedMs = Infinity;
      setup.changed();
    };
    this.#picture.onerror = () => setup.failed(new Unplayable(`feedfit: ${setup.video.url} is not an image`));
  }

  get aheadMs() {
    return this.fetchedMs;
  }

  get wantsSegment() {
    return this.mayFetch && !this.#arrived;
  }

  fetchSegment() {
    this.transfer(String(this.#setup.video.url), {}, async (answer, chunks) => {
      const parts = [];
      for await (const chunk of chunks) parts.push(chunk);
      this.#arrived = true;
      this.#picture.src = URL.createObjectURL(new Blob(parts, { type: answer.headers.get('Content-Type') ?? '' }));
    });
  }

  destroy() {
    this.#picture.onload = this.#picture.onerror = null;
    URL.revokeObjectURL(this.#picture.src);
  }
}

/** Holds the place of something that the app fetches and shows itself, such as an ad. */
export class ExternalSource extends FetchingSource {
  still = true;
  wantsSegment = false;
  segmentMs = 0;
  kbps = 0;
  bestKbps = 0;
  fetchedMs = Infinity;
  aheadMs = Infinity;

  fetchSegment() {}
}
