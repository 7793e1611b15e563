// The traffic that every script sends. Settings are given with `k6 run -e NAME=value`.
import { check } from 'k6';
import http from 'k6/http';

/** @typedef {{duration_ms: number, watch_ms: number, size_bytes: number, cached_bytes?: number}} Clip */
/** @typedef {{id: string, size_bytes: number, bitrate_kbps: number, score: number}} Rendition */
/** @typedef {{id: string, score: number, duration_ms?: number, watch_ms?: number, size_bytes?: number, renditions?: Rendition[], group?: string, pin?: number}} Candidate */
/** @typedef {{segment_ms: number, preload_count: number, picks: string}} Player */
/** @typedef {{client_id: string, device: string, network: string, count: number, player?: Player, keep?: string, max_per_group?: number, min_group_gap?: number, max_bitrate_kbps?: number, allowed_treatments?: string[], queued?: Clip[], candidates: Candidate[]}} Request */
/** @typedef {{id: string, index: number, rendition?: string, p_on_time: number, treatment: string, ticket: string}} Listed */
/** @typedef {{preload_ms: number, preload_bytes: number, wait_ms: number, buffer_ms?: number, ladder?: {id: string, min_kbps: number}[]}} Streamed */
/** @typedef {{transmit_ms: number, ready_ms: number, fits: boolean}} Batched */
/** @typedef {Listed & Streamed & Batched} Video It has the fields of one mode. */
/** @typedef {{videos: Video[], mode: string, treatments: Record<string, {max_bitrate_kbps?: number, start_bitrate_kbps?: number}>}} Answer */

const urls = (__ENV.URL || 'http://127.0.0.1:8080').split(',');
const clients = Number(__ENV.CLIENTS || 100000);
const devices = ['Pixel 8', 'Galaxy A14', 'iPhone15,2', 'Redmi Note 12', 'moto g54'];
const deadlineMs = 3000;

/** @type {(Player | undefined)[]} HLS, MP4, and an app that does not say */
const players = [{ segment_ms: 2000, preload_count: 3, picks: 'each_segment' }, { segment_ms: 1000, preload_count: 3, picks: 'at_start' }, undefined];

// A refusal for overload is an answer, which the scripts' own thresholds judge.
const refusals = [429, 503];
http.setResponseCallback(http.expectedStatuses(200, ...refusals));

/** @param {number} below */
const whole = (below) => Math.floor(Math.random() * below);

/** @param {number} median @param {number} sigma */
function logNormal(median, sigma) {
  return median * Math.exp(sigma * Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random()));
}

/** @returns {Clip} of 5 to 30 s, at about 1 Mbit/s */
function drawClip() {
  const ms = 5000 + whole(25000);
  return { duration_ms: ms, watch_ms: Math.round(logNormal(0.55 * ms, 0.4)), size_bytes: Math.round((logNormal(1000, 0.5) * ms) / 8) };
}

/**
 * Most requests are for a stream, from 12 candidates. A fifth are for a batch, a fifth have 100
 * candidates, a tenth keep their list, and a tenth have renditions, groups and a pin. One viewer in ten has a
 * data saver, and one in twenty has an app that can apply only the default treatment.
 * @param {number} client
 * @returns {Request}
 */
function drawRequest(client) {
  const stream = Math.random() >= 0.2;
  /** @type {Candidate[]} */
  const candidates = Array.from({ length: Math.random() < 0.2 ? 100 : 12 }, (_, i) => {
    const clip = drawClip();
    return { id: `v${i}-${whole(1e6)}`, score: clip.watch_ms / 1000, ...(stream ? clip : { size_bytes: clip.size_bytes }) };
  }).sort((a, b) => b.score - a.score);
  /** @type {Request} */
  const request = { client_id: `k6-${client}`, device: devices[client % devices.length], network: client % 3 ? 'cellular' : 'wifi', count: 6, candidates };
  if (stream) request.player = players[Math.floor(client / 3) % players.length];
  if (stream && Math.random() < 0.8) request.queued = [{ ...drawClip(), cached_bytes: 400000 }, drawClip()];
  if (client % 10 === 1) request.max_bitrate_kbps = 1200;
  if (client % 20 === 2) request.allowed_treatments = [];
  const surface = Math.random();
  if (surface >= 0.2) return request;
  if (surface >= 0.1) return { ...request, keep: 'list' };
  candidates.forEach((candidate, i) => {
    const { score, size_bytes: size = 0 } = candidate;
    delete candidate.size_bytes;
    candidate.group = `creator-${i % 5}`;
    candidate.renditions = [1, 2, 4].map((n) => ({ id: `${1080 / n}p`, size_bytes: Math.round(size / n), bitrate_kbps: 2400 / n, score: score / n ** 0.15 }));
  });
  candidates[candidates.length - 1].pin = 2;
  return { ...request, max_per_group: 2, min_group_gap: 1 };
}

/** @param {string} path @param {object} body */
function post(path, body) {
  const headers = { 'Content-Type': 'application/json', ...(path === 'rerank' && __ENV.API_KEY ? { Authorization: `Bearer ${__ENV.API_KEY}` } : {}) };
  const response = http.post(`${urls[whole(urls.length)]}/${path}`, JSON.stringify(body), { headers, tags: { route: path }, timeout: '5s' });
  check(response, { served: (r) => r.status === 200 }, { kind: 'served', route: path });
  if (refusals.includes(response.status)) {
    check(response, { 'a refusal says when to retry': (r) => Number(r.headers['Retry-After']) > 0 }, { kind: 'content' });
  }
  return response.status === 200 ? JSON.parse(String(response.body)) : null;
}

/** @param {Request} request @param {Video[]} videos */
function checkPlayerRules({ player, candidates }, videos) {
  const inSegments = (/** @type {number} */ ms) => ms % Number(player?.segment_ms) === 0;
  const falls = (/** @type {number[]} */ rates) => rates.at(-1) === 0 && rates.slice(1).every((kbps, i) => kbps < rates[i]);
  check(videos, {
    'preloads are whole segments or whole clips': () => videos.every((v) => inSegments(v.preload_ms) || v.preload_ms === candidates[v.index].duration_ms),
    'buffers are whole segments': () => videos.every((v) => Number(v.buffer_ms) > 0 && inSegments(Number(v.buffer_ms))),
    'ladders fall to 0': () => videos.every((v) => !v.rendition || falls(v.ladder?.map((rung) => rung.min_kbps) ?? [])),
  }, { kind: 'content' });
}

/** @param {Request} request @param {Answer} answer */
function checkAnswer({ count, candidates, keep, max_per_group: most = count, min_group_gap: gap = 0, max_bitrate_kbps: cap }, { videos, mode, treatments }) {
  const stream = candidates[0].duration_ms !== undefined;
  const sent = videos.map((video) => candidates[video.index]);
  check(videos, {
    'lists count distinct candidates': () => new Set(sent).size === count && videos.every((v, i) => v.id === sent[i].id),
    'the mode follows the candidates': () => mode === (stream ? 'stream' : 'batch'),
    'preloads are within their clips': () => !stream || videos.every((v, i) => v.preload_ms > 0 && v.preload_ms <= Number(sent[i].duration_ms) && v.preload_bytes > 0 && v.wait_ms >= 0),
    'times add up': () => stream || videos.every((v, i) => v.ready_ms === (videos[i - 1]?.ready_ms ?? 0) + v.transmit_ms && v.fits === v.ready_ms <= deadlineMs),
    'each has a treatment and a ticket': () => videos.every((v) => v.treatment in treatments && Boolean(v.ticket)),
    'a kept list is as sent': () => !keep || videos.every((v, i) => v.index === i),
    'pins hold': () => candidates.every((c) => c.pin === undefined || sent[c.pin] === c),
    'groups hold': () => sent.every((c) => !c.group || sent.filter((other) => other.group === c.group).length <= most),
    'gaps hold': () => sent.every((c, i) => !c.group || sent.slice(i + 1, i + 1 + gap).every((next) => next.group !== c.group)),
    'caps bound treatments': () => !cap || Object.values(treatments).every((t) => Number(t.max_bitrate_kbps) <= cap && (t.start_bitrate_kbps ?? 0) <= cap),
    'caps bound renditions': () => !cap || videos.every((v, i) => (sent[i].renditions?.find((r) => r.id === v.rendition)?.bitrate_kbps ?? 0) <= cap),
    'renditions are those offered': () => videos.every((v, i) => sent[i].renditions?.some((r) => r.id === v.rendition) ?? !v.rendition),
  }, { kind: 'content' });
}

/** @param {string} ticket */
function drawPlay(ticket) {
  const stalls = Number(Math.random() < 0.05);
  return {
    ticket, startup_ms: logNormal(400, 0.6), stalls, large_switches: Number(Math.random() < 0.1), degraded_share: Math.random() ** 4,
    watch_ms: logNormal(8000, 1), stall_ms: stalls * logNormal(1500, 0.8), bytes: Math.round(logNormal(1.2e6, 0.7)),
    outcome: stalls && Math.random() < 0.3 ? 'left_waiting' : 'played',
  };
}

/** One viewer asks for a list, and usually reports on the first few videos. */
export function visit() {
  const client = whole(clients);
  const request = drawRequest(client);
  /** @type {Answer | null} */
  const answer = post('rerank', request);
  if (!answer) return;
  checkAnswer(request, answer);
  if (request.player) checkPlayerRules(request, answer.videos);
  if (Math.random() < 0.2) return;

  const kbps = 800 * 40 ** ((client % 97) / 96);
  const watched = answer.videos.slice(0, 1 + whole(3));
  const receipt = post('report', {
    ticket: watched[0].ticket,
    network: request.network,
    downloads: watched.map(() => {
      const bytes = Math.round(logNormal(8e5, 0.5));
      return { bytes, duration_ms: 40 + (8 * bytes) / logNormal(kbps, 0.3), ttfb_ms: 40 };
    }),
    plays: watched.map(({ ticket }) => drawPlay(ticket)),
  });
  // A long run fills the store's marks, which is no fault.
  if (receipt) check(receipt, { 'every entry is used': (r) => r.skipped.every((/** @type {{reason: string}} */ s) => s.reason === 'store_full') }, { kind: 'content' });
}

/**
 * A scenario in which viewers arrive at a steady rate, however slowly they are served.
 * @param {number} rate a second
 * @param {string} duration
 * @param {string} [startTime]
 * @returns {import('k6/options').ConstantArrivalRateScenario}
 */
export function arrivals(rate, duration, startTime = '0s') {
  return { executor: 'constant-arrival-rate', rate, duration, startTime, preAllocatedVUs: Math.ceil(Math.min(10 + rate / 10, 300)), maxVUs: 1000, gracefulStop: '5s' };
}

/** What must hold at any load. */
export const correct = { http_req_failed: ['rate==0'], 'checks{kind:content}': ['rate==1'] };

/** What must hold within capacity. */
export const healthy = {
  ...correct,
  'checks{kind:served}': ['rate>0.999'],
  'http_req_duration{route:rerank}': ['p(99)<25'],
  'http_req_duration{route:report}': ['p(99)<100'],
  dropped_iterations: ['rate<1'],
};
