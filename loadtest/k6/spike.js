// Ten times the load for ten seconds. Requests may be refused then, but not soon after.
import { arrivals, correct } from './traffic.js';

export { visit as default } from './traffic.js';

const rate = Number(__ENV.RATE || 200);

/** @type {import('k6/options').Options} */
export const options = {
  scenarios: { before: arrivals(rate, '10s'), spike: arrivals(10 * rate, '10s', '10s'), after: arrivals(rate, '10s', '23s') },
  thresholds: {
    ...correct,
    'checks{kind:served,scenario:after}': ['rate>0.999'],
    'http_req_duration{route:rerank,scenario:after}': ['p(99)<25'],
  },
};
