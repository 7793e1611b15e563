// A minute of ordinary load.
import { arrivals, healthy } from './traffic.js';

export { visit as default } from './traffic.js';

/** @type {import('k6/options').Options} */
export const options = {
  scenarios: { steady: arrivals(Number(__ENV.RATE || 300), __ENV.DURATION || '1m') },
  thresholds: healthy,
};
