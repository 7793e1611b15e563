import { key, lines, seriesColour } from './charts.js';
import { commandButton, run } from './commands.js';
import { card, code, el, empty, figure, note } from './dom.js';
import { number, percent, seconds } from './format.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {{mean_ms: number, leave_share: number}} Patience */
/**
 * @typedef {object} PatienceReport
 * @property {Patience} assumed
 * @property {'default' | 'operator' | 'learnt'} source
 * @property {number} give_ups
 * @property {(Patience & {low_ms: number, high_ms: number}) | null} measured
 * @property {{wait_ms: number, staying: number}[]} curve
 */

const sources = {
  default: 'the default, until it is known better',
  operator: 'as --viewer-patience says',
  learnt: 'as learnt',
};

/** Draws the measured curve, and the one that plans assume. @param {PatienceReport} report */
function chart({ curve, assumed }) {
  const steps = 60;
  const [graceMs, endMs] = [curve[1].wait_ms, curve[curve.length - 1].wait_ms];
  const times = Array.from({ length: steps + 1 }, (_, i) => (endMs * i) / steps);
  const measuredAt = (/** @type {number} */ ms) => {
    const next = Math.max(1, curve.findIndex((point) => point.wait_ms >= ms));
    const [from, to] = [curve[next - 1], curve[next]];
    const part = (ms - from.wait_ms) / (to.wait_ms - from.wait_ms);
    return from.staying && from.staying * (to.staying / from.staying) ** part;
  };
  const planned = times.map((ms) => Math.exp(-Math.max(0, ms - graceMs) / assumed.mean_ms));
  const series = [planned, times.map(measuredAt)].map((values, i) => ({ colour: seriesColour(i ? 0 : 5), values }));
  return [
    lines('The share of viewers who put up with each wait', series, { top: 1, tall: true }),
    el('p', { class: 'quiet axis' }, el('span', {}, '0 s'), el('span', {}, 'Viewers who wait so long'),
      el('span', {}, `${number(endMs / 1000, endMs < 2000 ? 1 : 0)} s`)),
    el('p', { class: 'quiet legend' }, key(series[1].colour, 'measured'), key(series[0].colour, 'assumed')),
  ];
}

/** @param {Status} status */
function resetButton(status) {
  const plans = status.patience.source === 'operator'
    ? 'Plans go on assuming what --viewer-patience says.'
    : 'Plans assume the default until it has been learnt again.';
  const effects = [`What viewers have shown so far, and their reported waiting, is forgotten. ${plans}`];
  const reset = { name: 'reset-patience', what: "reset viewers' patience", done: 'Patience has been reset.', effects };
  return el('div', { class: 'row' }, commandButton('Reset patience', () => run(status, reset), { class: 'end' }));
}

/** @param {Status} status */
export function patienceCard(status) {
  const report = status.patience;
  const { assumed, source, measured } = report;
  const title = "Viewers' patience";
  const plans = `Plans assume ${seconds(assumed.mean_ms)} and ${percent(assumed.leave_share)} leaving, `
    + `${sources[source]}.`;
  if (!measured) {
    return card(title, empty('Have apps send each play\'s ', code('outcome'),
      '. This shows once viewers have given up waiting 50 times.'), note(plans),
    source === 'learnt' && resetButton(status));
  }
  return card(title,
    figure(seconds(measured.mean_ms),
      `of waiting past the first 0.5 s, on average (${seconds(measured.low_ms)} to ${seconds(measured.high_ms)})`),
    ...chart(report),
    note(`${percent(measured.leave_share)} of ${number(report.give_ups)} recent give-ups ended the session. ${plans}`),
    resetButton(status));
}
