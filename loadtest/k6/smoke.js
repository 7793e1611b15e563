// Checks the answers, and not their speed, so that it can run on any machine.
import { arrivals, correct } from './traffic.js';

export { visit as default } from './traffic.js';

/** @type {import('k6/options').Options} */
export const options = {
  scenarios: { smoke: arrivals(40, '3s') },
  thresholds: { ...correct, 'checks{kind:served,route:rerank}': ['rate>0.9'], iterations: ['count>50'] },
};
