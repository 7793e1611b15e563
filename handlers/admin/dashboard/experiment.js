import { commandButton, run } from './commands.js';
import { card, code, el, empty, figure, note, table } from './dom.js';
import { number, percent, signed, when } from './format.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {{ratio: number, low: number, high: number, value: number, control: number} | null} Ratio */
/**
 * @typedef {object} Ratios
 * @property {Ratio} watch_time
 * @property {Ratio} waiting
 * @property {Ratio} data
 * @property {Ratio} bitrate
 * @property {Ratio} best_rendition
 * @property {Ratio} heavy_videos
 * @property {number} clients
 * @property {number} control_clients
 */
/** @typedef {Ratios & {verdict: string, since?: string, until?: string, sample_share: number}} Comparison */
/**
 * @typedef {Comparison & {
 *   control_share: number, running: boolean, mismatch: boolean, by_cluster: (Ratios & {network_cluster: string})[]
 * }} Ranking
 */

const measures = /** @type {const} */ ([
  { field: 'watch_time', name: 'Watch time', unit: 'per client', moreIsBetter: true },
  { field: 'waiting', name: 'Waiting', unit: 'per video', moreIsBetter: false },
  { field: 'data', name: 'Data', unit: 'per second watched', moreIsBetter: false },
  { field: 'bitrate', name: 'Bitrate', unit: 'watched', moreIsBetter: true },
]);

/** @param {number} ratio */
export const change = (ratio) => `${signed(100 * (ratio - 1), 1)}%`;

/** @param {NonNullable<Ratio>} ratio */
const interval = ({ low, high }) => `${change(low)} to ${change(high)}`;

/** Only a change that the interval is sure of has a colour. @param {Ratio} ratio @param {boolean} moreIsBetter */
function toneOf(ratio, moreIsBetter) {
  if (!ratio || (ratio.low <= 1 && ratio.high >= 1)) return '';
  return ratio.ratio > 1 === moreIsBetter ? 'good' : 'bad';
}

/** @param {Ratios} ratios */
const hasAny = (ratios) => measures.some(({ field }) => ratios[field]);

/** @param {Ratios} ratios @param {boolean} [trusted] */
const cellsOf = (ratios, trusted = true) => measures.map(({ field, moreIsBetter }) => {
  const ratio = ratios[field];
  return ratio ? el('span', {}, el('b', { class: trusted && toneOf(ratio, moreIsBetter) }, change(ratio.ratio)),
    el('span', { class: 'quiet' }, ` ${interval(ratio)}`)) : '–';
});

/** Gives each share's two values, which say more than their ratio. @param {Ratios} ratios */
function shares({ best_rendition: best, heavy_videos: heavy }) {
  const line = (/** @type {string} */ name, /** @type {Ratio} */ ratio) => ratio && el('p', { class: 'ratios' },
    `${name} `, el('span', {}, el('b', {}, percent(ratio.value)),
      el('span', { class: 'quiet' }, ` against ${percent(ratio.control)}`)));
  return [line('Time at the best rendition', best), line("Heavy videos' share of places", heavy)];
}

/** @param {Comparison} comparison */
const sampleNote = ({ sample_share: share }) => share < 1 && note(
  `These are a random ${percent(share, 1)} of the clients. Raise `, code('--experiment-clients'),
  ' for narrower intervals.');

/** @param {Status} status */
function restartButton(status) {
  const { running, since } = status.ranking;
  const [effect, done] = running
    ? ["The measured gains from planning and from tuning are erased, and every client's ranking arm is drawn afresh.",
      'The experiment has restarted.']
    : ['The measured gain from tuning is erased, and is measured afresh. No ranking experiment is running, so none '
      + `begins${since ? ", and the last one's figures stay" : ''}.`, 'The comparison with the holdout has restarted.'];
  const what = running ? 'restart the experiment' : 'restart the comparison with the holdout';
  const restart = () => run(status, { name: 'restart-experiment', what, done, effects: [effect] });
  return commandButton(running ? 'Restart experiment' : 'Restart comparison', restart, { class: 'end' });
}

/** @param {boolean} running */
const noFigures = (running) => (running
  ? empty('Have apps send plays with ', code('watch_ms'), ', ', code('stall_ms'), ', ', code('bytes'), ' and ',
    code('bitrate_kbps'), '. This shows once 50 clients in each arm have.')
  : empty('The last run ended before 50 clients in each arm had reported.'));

/** Gives nothing unless there is an experiment, or was one. @param {Status} status */
export function rankingCard(status) {
  const { ranking } = status;
  const { running, mismatch, clients, control_clients: controls, control_share: share } = ranking;
  if (!running && !ranking.since) return null;
  const headline = measures.map(({ field, name, unit, moreIsBetter }) => {
    const ratio = ranking[field];
    return figure(ratio ? change(ratio.ratio) : '–',
      `${name.toLowerCase()} ${unit}, ${ratio ? interval(ratio) : 'not yet known'}`,
      mismatch ? '' : toneOf(ratio, moreIsBetter));
  });
  const rows = ranking.by_cluster.filter(hasAny).map((own) => ({
    key: own.network_cluster,
    cells: [own.network_cluster, ...cellsOf(own, !mismatch), number(own.clients + own.control_clients)],
  }));
  const period = running ? `since ${when(ranking.since)}` : `in a run that ended ${when(ranking.until)}`;
  return card('Measured gain from planning',
    mismatch && el('p', { class: 'bad' }, el('b', {}, 'Do not trust these figures. '),
      `The control arm has ${percent(controls / (clients + controls), 1)} of the clients, and should have `
      + `${percent(share, 1)}. One arm's lists or reports may be getting lost.`),
    hasAny(ranking) && !mismatch && el('p', {}, ranking.verdict),
    hasAny(ranking) ? el('div', { class: 'columns figures' }, ...headline) : noFigures(running),
    ...shares(ranking),
    rows.length > 0 && table('Gain by network', ['Network at first', ...measures.map((m) => m.name), 'Clients'], rows),
    sampleNote(ranking),
    el('div', { class: 'row' }, ranking.since && note(
      `${number(clients)} planned clients against ${number(controls)} whose lists were served as sent, ${period}. `
      + 'The 95% intervals hold however often you look.'), running && restartButton(status)));
}

/** Gives nothing until there are figures. @param {Status} status */
export function holdoutCard(status) {
  const holdout = status.playback;
  const cells = cellsOf(holdout);
  return hasAny(holdout) && card('Measured gain from tuning', el('p', {}, holdout.verdict),
    ...measures.map(({ name }, i) => el('p', { class: 'ratios' }, `${name} `, cells[i])),
    ...shares(holdout),
    note(`${number(holdout.clients)} tuned clients against ${number(holdout.control_clients)} in the holdout, since `
      + `${when(holdout.since)}.`), sampleNote(holdout),
    !status.ranking.running && el('div', { class: 'row' }, restartButton(status)));
}
