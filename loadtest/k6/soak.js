// Half an hour of ordinary load, in which to watch memory and the store.
import { arrivals, healthy } from './traffic.js';

export { visit as default } from './traffic.js';

/** @type {import('k6/options').Options} */
export const options = {
  scenarios: { soak: arrivals(Number(__ENV.RATE || 300), __ENV.DURATION || '30m') },
  thresholds: healthy,
};
