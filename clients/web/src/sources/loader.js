/** @import { Fragment, HlsConfig, Loader, LoaderCallbacks, LoaderConfiguration, LoaderContext, LoaderStats } from 'hls.js' */
/** @import { Download } from '../timing.js' */

/**
 * @typedef {object} HeldRequest
 * @property {string} url
 * @property {Fragment | undefined} segment A playlist has none.
 * @property {LoaderStats} stats
 * @property {() => void} start Lets the request go to the network.
 */

/**
 * @typedef {object} LoaderHooks
 * @property {(request: HeldRequest) => void} asked
 * @property {(request: HeldRequest, download: Download | undefined, whole: boolean) => void} ended
 *   Called once for each request. There is no download if it never started, or failed with no bytes of media.
 */

/** @typedef {new (config: HlsConfig) => Loader<LoaderContext>} LoaderClass */

/**
 * Wraps an hls.js loader, so that each request waits until it is started, and its bytes are counted.
 * @param {LoaderClass} Base
 * @param {LoaderHooks} hooks
 * @returns {LoaderClass}
 */
export function holdingLoader(Base, hooks) {
  return class {
    /** @type {LoaderContext | null} */
    context = null;

    /** @type {Loader<LoaderContext>} */
    #inner;
    /** @type {((result: 'whole' | 'cut' | 'useless') => void) | undefined} */
    #end;
    /**
     * The inner loader cannot tell hls.js of an abort before it has been started.
     * @type {(() => void) | undefined}
     */
    #abortHeld;

    /** @param {HlsConfig} config */
    constructor(config) {
      this.#inner = new Base(config);
      this.stats = this.#inner.stats;
      this.getCacheAge = this.#inner.getCacheAge?.bind(this.#inner);
      this.getResponseHeader = this.#inner.getResponseHeader?.bind(this.#inner);
    }

    /**
     * @param {LoaderContext & {frag?: Fragment}} context
     * @param {LoaderConfiguration} config
     * @param {LoaderCallbacks<LoaderContext>} callbacks
     */
    load(context, config, callbacks) {
      const { stats } = this;
      /** @type {LoaderCallbacks<LoaderContext>} */
      const watched = {
        ...callbacks,
        onSuccess: (...result) => {
          this.#end?.('whole');
          callbacks.onSuccess(...result);
        },
        onTimeout: (...result) => {
          this.#end?.('cut');
          callbacks.onTimeout(...result);
        },
        onError: (error, ...rest) => {
          // An error page, or a connection that is reset before any bytes, says nothing of the link's rate.
          this.#end?.(error.code < 400 && stats.loaded > 0 ? 'cut' : 'useless');
          callbacks.onError(error, ...rest);
        },
      };
      const start = () => {
        this.#abortHeld = undefined;
        stats.loading.start = 0;
        this.#inner.load(context, config, watched);
      };
      const request = { url: context.url, segment: context.frag, stats, start };

      this.context = context;
      this.#abortHeld = () => {
        stats.aborted = true;
        callbacks.onAbort?.(stats, context, null);
      };
      this.#end = (result) => {
        this.#end = this.#abortHeld = undefined;
        const measured = result !== 'useless' && Number.isFinite(stats.loading.start);
        hooks.ended(request, measured ? downloadOf(stats) : undefined, result === 'whole');
      };
      // hls.js times a request from here. Left at 0, it would take the wait for a stuck download, and switch down.
      stats.loading.start = Infinity;
      hooks.asked(request);
    }

    abort() {
      const abortHeld = this.#abortHeld;
      this.#end?.('cut');
      if (abortHeld) abortHeld();
      else this.#inner.abort();
    }

    destroy() {
      this.#end?.('cut');
      this.#inner.destroy();
    }
  };
}

/**
 * @param {LoaderStats} stats
 * @returns {Download}
 */
function downloadOf({ loaded, loading: { start, first, end } }) {
  return { bytes: loaded, duration_ms: (end || performance.now()) - start, ttfb_ms: first ? first - start : undefined };
}
