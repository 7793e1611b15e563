import { loader } from './api.js';
import { card, code, el, empty, heading, isolated, note, pager, table } from './dom.js';
import { number } from './format.js';
import { refresh } from './view.js';

/**
 * @typedef {{
 *   network: string, viewers: number, low_kbps: number, kbps: number, high_kbps: number, prior_kbps: number,
 * }} Rates
 * @typedef {{service: Rates[], regions: {region: string, networks: Rates[]}[], total: number}} RegionList
 */

const pageSize = 20;
const headings = ['Network', 'Viewers sampled', 'Median', 'Middle 80%', 'A newcomer starts at'];

const mbps = (/** @type {number} */ kbps) => number(kbps / 1000, kbps < 1000 ? 2 : 1);

/** @param {Rates} rates */
const cellsOf = (rates) => [
  rates.network, number(rates.viewers), `${mbps(rates.kbps)} Mbit/s`,
  `${mbps(rates.low_kbps)} to ${mbps(rates.high_kbps)}`, `${mbps(rates.prior_kbps)} Mbit/s`,
];

/** @returns {import('./app.js').Page} */
export function regions() {
  /** @type {RegionList | undefined} */
  let list;
  let search = '';
  let offset = 0;

  /** @param {string} text @param {number} from */
  function choose(text, from) {
    [search, offset] = [text, from];
    refresh();
  }

  const query = () => ({ search, offset: `${offset}`, limit: `${pageSize}` });

  /** @param {RegionList} shown */
  function regionsCard(shown) {
    const rows = shown.regions.flatMap(({ region, networks }) => networks.map((rates) => (
      { cells: [region ? isolated(region) : '(name not yet known)', ...cellsOf(rates)] }
    )));
    const none = search ? empty('No region matches.')
      : empty('Send ', code('region'), ' and ', code('client_id'), ' to ', code('POST /rerank'),
        '. A region appears once one of its viewers is measured.');
    return card('By region', rows.length ? table('Regions', ['Region', ...headings], rows) : none,
      shown.total > pageSize && pager(offset, pageSize, shown.total, (to) => choose(search, to)));
  }

  function view() {
    const label = 'Search regions';
    const oninput = (/** @type {any} */ event) => choose(event.target.value, 0);
    const service = list?.service.map((rates) => ({ key: rates.network, cells: cellsOf(rates) })) ?? [];
    return [
      heading('Regions',
        el('input', { type: 'search', placeholder: label, 'aria-label': label, value: search, oninput }),
        note("An unmeasured viewer starts from their region's rates, then the service's, then a built-in guess.")),
      list && regionsCard(list),
      service.length > 0 && card('The whole service', table('The whole service', headings, service)),
    ];
  }

  return { title: 'Regions', loads: [loader('regions', (answer) => (list = answer), query)], view };
}
