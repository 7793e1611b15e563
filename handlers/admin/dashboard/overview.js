import { loader } from './api.js';
import { key, lines, seriesColour, shareBar } from './charts.js';
import { cohortTable, noCohorts } from './cohorts.js';
import { card, code, el, empty, figure, heading, note } from './dom.js';
import { counted, number, percent, signed } from './format.js';
import { measuredCards } from './measured.js';
import { scrape, sum } from './metrics.js';
import { stopCountsCard } from './stops.js';
import { warningCards } from './warnings.js';

/** @typedef {import('./metrics.js').Sample} Sample */
/** @typedef {{at: number, samples: Sample[]}} Scrape */

/**
 * Gives a counter's rate a second, from each scrape to the next.
 * @param {Scrape[]} scrapes
 * @param {string} name
 * @param {Record<string, string>} labels
 */
function rates(scrapes, name, labels) {
  const totals = scrapes.map(({ samples }) => sum(samples, name, labels));
  return totals.slice(1).map((total, i) => (1000 * (total - totals[i])) / (scrapes[i + 1].at - scrapes[i].at));
}

/** @param {Sample[]} samples @param {Scrape[]} scrapes */
function traffic(samples, scrapes) {
  const all = sum(samples, 'requests_total');
  if (all === 0) {
    return card('Traffic', empty('No lists yet. Have your recommender call ', code('POST /rerank'), ', or try ',
      el('a', { href: '#/playground' }, 'the playground'), '.'));
  }
  const [lists, reports] = ['rerank', 'report'].map((route, place) => {
    const served = { route, status: '200' };
    const total = sum(samples, 'requests_total', served);
    return { total, colour: seriesColour(place), values: rates(scrapes, 'requests_total', served) };
  });
  const refusals = samples.filter((s) => s.name === 'requests_total' && s.labels.status !== '200');
  const byStatus = [...new Set(refusals.map((s) => s.labels.status))]
    .map((status) => `${number(sum(refusals, 'requests_total', { status }))} with ${status}`);
  return card('Traffic', figure(number(lists.values.at(-1)), 'lists a second'),
    lines('Lists and reports a second', [reports, lists]),
    el('p', { class: 'quiet legend' },
      key(lists.colour, counted(lists.total, 'list')), key(reports.colour, counted(reports.total, 'report'))),
    refusals.length > 0
      && el('p', { class: 'bad' }, `${number(sum(refusals, 'requests_total'))} refused: ${byStatus.join(', ')}.`));
}

/** @param {Sample[]} samples @param {Scrape[]} scrapes */
function latency(samples, scrapes) {
  const route = { route: 'rerank' };
  const buckets = samples.filter((s) => s.name === 'request_seconds_bucket' && s.labels.route === route.route);
  const total = buckets.at(-1)?.value;
  if (!total) return card('Latency', empty('It shows with the first list.'));
  const quantile = (/** @type {number} */ share) => {
    const ms = 1000 * Number(buckets.find((s) => s.value >= share * total)?.labels.le);
    if (Number.isFinite(ms)) return `≤ ${number(ms, ms < 0.1 ? 2 : 1)} ms`;
    return `> ${number(1000 * Number(buckets.at(-2)?.labels.le))} ms`;
  };
  const counts = rates(scrapes, 'request_seconds_count', route);
  const values = rates(scrapes, 'request_seconds_sum', route).map((seconds, i) => seconds / (counts[i] || 1));
  return card('Latency', figure(quantile(0.99), 'for 99% of calls to /rerank'),
    lines('Mean latency', [{ colour: seriesColour(0), values }]),
    note(`Half take ${quantile(0.5)}. The line is the mean.`));
}

/** Gives the planned lists' total, and their requests' under top. @param {Sample[]} samples @param {string} name */
function planAndTop(samples, name) {
  const planned = samples.filter(({ labels }) => !['top', 'as_sent'].includes(labels.strategy));
  return ['plan', 'top'].map((list) => sum(planned, name, { list }));
}

/** @param {string} title @param {string} baseline @param {number[]} worths @param {string} text */
function gainCard(title, baseline, [plan, top], text) {
  const parts = [
    { id: baseline, share: Math.min(1, top / plan), colour: seriesColour(5) },
    { id: 'gained', share: Math.max(0, 1 - top / plan), colour: seriesColour(0) },
  ];
  return card(title, figure(`${signed(100 * (plan / top - 1))}%`, 'expected watch time'), shareBar(parts, false),
    note(`${text} This is predicted from your scores and our forecasts, not measured.`));
}

/** Gives a card for each mode in use. @param {Sample[]} samples */
function predictedGains(samples) {
  const [stream, batch, wait] = ['stream_worth_total', 'expected_worth_total', 'stream_wait_seconds_total']
    .map((name) => planAndTop(samples, name));
  if (stream[1] <= 0 && batch[1] <= 0) {
    return [card('Predicted gain', empty('It shows with the first list that is served as planned.'))];
  }
  const waiting = wait[1] > 0 ? ` Waiting changes by ${signed(100 * (wait[0] / wait[1] - 1))}%.` : '';
  return [
    stream[1] > 0 && gainCard('Predicted gain', 'stock app', stream,
      `A stock app keeps the recommender's order, and preloads 3 s.${waiting}`),
    batch[1] > 0 && gainCard('Predicted gain in batch', 'top M', batch,
      "Top M is the recommender's first M videos, whatever the link."),
  ];
}

/** @param {Sample[]} samples */
function forecasts(samples) {
  const title = 'Bandwidth forecasts';
  const counts = ['within', 'below', 'above']
    .map((outcome) => sum(samples, 'forecasts_total', { source: 'measured', outcome }));
  const total = counts[0] + counts[1] + counts[2];
  if (total === 0) {
    return card(title, empty('Have apps send their downloads to ', code('POST /report'),
      ". This shows from a client's second report."));
  }
  const parts = ['within', 'slower', 'faster'].map((id, i) => (
    { id, share: counts[i] / total, colour: seriesColour(i) }
  ));
  const [within, slower, faster] = parts.map(({ share }) => percent(share));
  return card(title, figure(within, 'of measurements in the 80% range'), shareBar(parts, false),
    note(`${slower} of ${number(total)} links were slower, and ${faster} faster. About 10% each is right.`));
}

/** @returns {import('./app.js').Page} */
export function overview() {
  /** @type {Scrape[]} The last minute's. */
  let scrapes = [];
  /** @type {import('./api.js').CohortList | undefined} */
  let busiest;

  async function loadMetrics() {
    const samples = await scrape();
    return () => {
      const restarted = sum(samples, 'requests_total') < sum(scrapes.at(-1)?.samples ?? [], 'requests_total');
      scrapes = [...(restarted ? [] : scrapes.slice(-60)), { at: performance.now(), samples }];
    };
  }

  const loadCohorts = loader('cohorts', (answer) => (busiest = answer), () => ({ sort: 'plays', limit: '6' }));

  /** @param {import('./api.js').Status} [status] */
  function view(status) {
    const samples = scrapes.at(-1)?.samples;
    return [
      heading('Overview', note('Requests are those of this replica, since it started.')),
      el('div', { class: 'columns warnings', key: 'warnings' }, ...warningCards(samples ?? [], status)),
      el('div', { class: 'columns', key: 'measured' }, ...(status ? measuredCards(status, samples ?? []) : [])),
      samples && el('div', { class: 'columns', key: 'requests' },
        ...predictedGains(samples), forecasts(samples), traffic(samples, scrapes), latency(samples, scrapes)),
      status && stopCountsCard(status),
      busiest && card('Busiest cohorts', busiest.total ? cohortTable(busiest.cohorts) : noCohorts()),
    ];
  }

  return { title: 'Overview', loads: [loadMetrics, loadCohorts], view };
}
