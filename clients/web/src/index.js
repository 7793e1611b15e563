export { Clip } from './clip.js';
export { Feed } from './feed.js';
export { Reporter } from './reporter.js';
export { Viewing } from './viewing.js';

/** @typedef {import('./video.js').Video} Video */
/** @typedef {import('./video.js').Rendition} Rendition */
/** @typedef {import('./lists.js').ListRequest} ListRequest */
/** @typedef {import('./treatment.js').Treatment} Treatment */
/** @typedef {import('./viewing.js').PlayMetrics} PlayMetrics */

/**
 * @template {Video} [V=Video]
 * @typedef {import('./lists.js').List<V>} List
 */
