import { post } from './api.js';
import { card, el, empty, fill, note, number, percent, signed, table } from './dom.js';

/** @typedef {{id: string | number, rendition?: string | number, transmit_ms: number, fits: boolean, p_on_time: number}} Video */
/** @typedef {{id: string | number, reason: string, transmit_ms: number}} LeftOut */
/** @typedef {{plan: {expected_score: number}, left_out: LeftOut[], pending_ms?: number, renditions?: {id: string | number, passed_over: LeftOut[]}[]}} Explanation */
/** @typedef {{videos: Video[], strategy: string, shortened?: string, explain: Explanation}} Answer */

const example = `{"count": 4, "deadline_ms": 3000, "rtt_ms": 40,
 "candidates": [
  {"id": "concert", "score": 22, "size_bytes": 5200000},
  {"id": "recipe", "score": 17, "renditions": [
    {"id": "1080p", "size_bytes": 2600000,
     "bitrate_kbps": 2400},
    {"id": "540p", "size_bytes": 650000,
     "bitrate_kbps": 600, "score": 14}]},
  {"id": "goal", "score": 13, "size_bytes": 1900000},
  {"id": "cat", "score": 12, "size_bytes": 500000},
  {"id": "dance", "score": 9, "size_bytes": 450000},
  {"id": "news", "score": 8, "size_bytes": 1400000},
  {"id": "joke", "score": 6, "size_bytes": 300000}
 ]}`;

/** @type {Record<string, string>} */
const reasons = {
  too_big: 'It would miss the deadline even if it came first.',
  no_room: 'Its time is worth more spent on others.',
  outscored: 'What was chosen scores at least as much.',
  past_count: "The recommender's order was kept, and it came too late in it.",
  group_full: 'Its group has all the places that it may.',
  duplicate: 'Its id came earlier.',
  over_cap: "It is above the treatment's bitrate cap.",
  lower_bitrate: 'A higher bitrate scores the same.',
  not_first: 'This strategy takes the first rendition.',
};

/** @param {Video} video */
const titleOf = ({ id, rendition }) => (rendition === undefined ? `${id}` : `${id} ${rendition}`);

/** @param {string} title @param {Answer} answer @param {number} deadlineMs */
function timeline(title, { videos, explain }, deadlineMs) {
  /** The deadline is at 62.5% of the track. @param {number} ms */
  const width = (ms) => `width: ${Math.min(100, (62.5 * ms) / deadlineMs)}%`;
  const label = videos.map((v) => `${titleOf(v)}, ${number(v.transmit_ms)} ms, ${percent(v.p_on_time)} likely on time`).join('; ');
  const blocks = videos.map((v) => el('span', { class: v.fits ? '' : 'late', style: width(v.transmit_ms) }, `${titleOf(v)}\n${percent(v.p_on_time)}`));
  return card(title,
    el('div', { class: 'timeline', role: 'img', 'aria-label': label, title: label },
      el('div', { class: 'track' }, explain.pending_ms !== undefined && el('span', { class: 'pending', style: width(explain.pending_ms) }, 'pending'), ...blocks),
      el('div', { class: 'deadline' }, `deadline, ${number(deadlineMs / 1000, 1)} s`)),
    note(`${videos.filter((v) => v.fits).length} of ${videos.length} on time, for an expected score of ${number(explain.plan.expected_score, 1)}: ${videos.map(titleOf).join(', ')}.`));
}

/** @param {Answer} answer */
function reasonsCard({ explain: { left_out: leftOut, renditions = [] }, shortened }) {
  const passedOver = renditions.flatMap(({ id, passed_over: others }) => others.map((other) => ({ ...other, id: `${id} ${other.id}` })));
  const rows = [...leftOut, ...passedOver].slice(0, 200).map(({ id, reason, transmit_ms: ms }) => [`${id}`, `${number(ms)} ms`, reasons[reason] ?? reason]);
  return card('What was left out, and why', rows.length ? table('Left out', ['Video', 'Takes', 'Reason'], rows) : empty('Nothing. Add candidates, or lower the count.'),
    shortened && note('The list is short because of max_per_group.'));
}

/** @returns {import('./api.js').Page} */
export function playground() {
  const text = el('textarea', { spellcheck: 'false', 'aria-describedby': 'problem' }, example);
  const slider = el('input', { type: 'range', min: '-0.7', max: '2', step: '0.02', value: '0.78', 'aria-label': 'Bandwidth' });
  const [speed, problem, results] = [el('strong'), el('p', { id: 'problem', class: 'bad', role: 'status' }), el('div', { class: 'stack' })];
  let asked = 0;

  async function plan() {
    const own = ++asked;
    const mbps = Number((10 ** slider.valueAsNumber).toPrecision(2));
    speed.textContent = slider.ariaValueText = `${mbps} Mbit/s`;
    try {
      const request = { ...JSON.parse(text.value), bandwidth_kbps: 1000 * mbps, explain: true };
      /** @type {Answer[]} */
      const [top, planned] = await Promise.all([post('playground', { ...request, strategy: 'top' }), post('playground', request)]);
      if (own !== asked) return;
      const deadlineMs = request.deadline_ms ?? 3000;
      const gain = planned.explain.plan.expected_score - top.explain.plan.expected_score;
      problem.textContent = '';
      fill(results, timeline('The plain top M', top, deadlineMs),
        timeline(`The plan, by ${planned.strategy}: ${signed(gain, 1)} in expected score`, planned, deadlineMs), reasonsCard(planned));
    } catch (error) {
      if (own === asked) problem.textContent = /** @type {Error} */ (error).message;
    }
  }
  for (const control of [text, slider]) control.addEventListener('input', plan);
  plan();

  return {
    title: 'Playground',
    nodes: [
      el('div', { class: 'row' }, el('h1', {}, 'Playground'), note('The real planner answers, and nothing is remembered or counted. Each video shows its chance of arriving.')),
      el('div', { class: 'split' },
        el('section', { class: 'card' }, el('p', { class: 'row' }, 'Bandwidth', speed), slider, el('label', {}, 'Request', text), problem),
        results),
    ],
  };
}
