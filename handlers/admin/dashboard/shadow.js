import { card, code, el, empty, figure, note, table } from './dom.js';
import { change } from './experiment.js';
import { number, percent } from './format.js';
import { sum } from './metrics.js';

/** @typedef {import('./metrics.js').Sample} Sample */
/** @typedef {{network_cluster: string, plays: number, predicted_ms?: number, reported_ms: number}} Waits */

const clusters = ['poor', 'fair', 'good', 'great', 'unknown'];

/**
 * Gives the plans' figures against the served lists'.
 * @param {Sample[]} samples
 * @param {Record<string, string>} labels
 */
function figuresOf(samples, labels) {
  const lists = sum(samples, 'shadow_lists_total', labels);
  const share = (/** @type {string[]} */ ...differences) => percent(differences.reduce(
    (all, difference) => all + sum(samples, 'shadow_lists_total', { ...labels, difference }), 0) / lists);
  const [score, worth, waiting] = ['score', 'worth', 'wait_seconds'].map((name) => {
    const [plan, top] = ['plan', 'top'].map((list) => sum(samples, `shadow_${name}_total`, { ...labels, list }));
    return top > 0 ? change(plan / top) : '–';
  });
  return {
    lists, score, worth, waiting,
    differs: share('videos', 'order'),
    kinds: [share('videos'), share('order')],
  };
}

/** @param {Sample[]} samples */
export function shadowCard(samples) {
  const all = figuresOf(samples, {});
  const rows = clusters.flatMap((cluster) => {
    const { lists, kinds, score, worth, waiting } = figuresOf(samples, { network_cluster: cluster });
    return lists > 0 ? [{ key: cluster, cells: [cluster, number(lists), ...kinds, score, worth, waiting] }] : [];
  });
  const headings = [
    'Network', 'Lists', 'Other videos', 'Other order', 'Score', 'Predicted watch time',
    'Predicted waiting',
  ];
  if (all.lists === 0) {
    return card('Shadow mode', empty('Shadow mode is on, and this replica has made no plan yet. Have your recommender '
      + 'call ', code('POST /rerank'), ' with no ', code('strategy'), '. Each list is served as sent, and its plan is '
      + 'compared here.'));
  }
  return card('Shadow mode',
    el('div', { class: 'columns' }, figure(all.differs, 'of lists would have other videos, or another order'),
      figure(all.score, 'in your own scores, as if nobody waited'), figure(all.worth, 'predicted watch time')),
    table('What plans would change', headings, rows),
    note("Every list is served as sent. These are the plans that this replica made and did not serve, so "
      + 'their gain is predicted, not measured.'));
}

/** Gives nothing until viewers have reported. @param {Waits[]} planned @param {Waits[]} asSent */
export function waitsCard(planned, asSent) {
  const total = (/** @type {Waits[]} */ waits, /** @type {(own: Waits) => number | undefined} */ field) => (
    waits.reduce((all, own) => all + own.plays * (field(own) ?? 0), 0)
  );
  const reported = (/** @type {Waits} */ own) => own.reported_ms;
  const predictedMs = total(planned, (own) => own.predicted_ms);
  const ms = (/** @type {number | undefined} */ value) => (value === undefined ? '–' : `${number(value)} ms`);
  const rows = clusters.flatMap((cluster) => {
    const [plan, own] = [planned, asSent].map((waits) => waits.find((w) => w.network_cluster === cluster));
    const cells = [cluster, ms(plan?.predicted_ms), ms(plan?.reported_ms), ms(own?.reported_ms)];
    return plan || own ? [{ key: cluster, cells }] : [];
  });
  return rows.length > 0 && card('Waiting, predicted and reported',
    predictedMs > 0
      ? figure(change(total(planned, reported) / predictedMs), 'reported on planned videos, against the prediction')
      : figure(ms(total(asSent, reported) / total(asSent, () => 1)), 'on a video of your own lists'),
    table('Waiting on a video', ['Network', 'Predicted', 'Planned', 'As sent'], rows),
    note("A client's network can change with its lists, so compare the arms in the experiment, and not here."));
}
