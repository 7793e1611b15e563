import { get, nameOf } from './api.js';
import { shareBar } from './charts.js';
import { badge, card, code, el, empty, heading, isolated, note, pager, select, table } from './dom.js';
import { number, percent } from './format.js';
import { stopBadges } from './stops.js';
import { redraw, refresh } from './view.js';

/** @typedef {import('./api.js').Cohort} Cohort */

const pageSize = 20;
const mostColumns = 60;
const phases = ['default', 'trial', 'bootstrap', 'guided', 'ready'];

/** @param {import('./api.js').CohortName} cohort */
export const addressOf = (cohort) => `#/cohort?${new URLSearchParams(nameOf(cohort))}`;

/** @param {Cohort[]} cohorts */
export function cohortTable(cohorts) {
  const rows = cohorts.map((c) => ({
    key: addressOf(c),
    cells: [
      el('a', { href: addressOf(c) }, isolated(c.device)), c.network_cluster, c.content,
      el('span', { class: 'badges' }, badge(c.phase), c.pinned && badge('pinned'), ...stopBadges(c)),
      number(c.plays), shareBar(c.treatments),
    ],
  }));
  const headings = ['Device', 'Network', 'Content', 'Phase', 'Plays', 'Share of each treatment'];
  return table('Cohorts', headings, rows, 'cohorts');
}

export const noCohorts = () => (
  empty('A cohort appears with its first play. Have apps send plays to ', code('POST /report'), '.')
);

/**
 * @param {Cohort} cohort
 * @param {string} measure
 * @returns {Map<string, {heat: number, text: string}>} by treatment
 */
function heats({ treatments, measured = [] }, measure) {
  if (measure === 'share') return new Map(treatments.map((t) => [t.id, { heat: t.share, text: percent(t.share) }]));
  const known = new Map([...measured, ...treatments].flatMap(({ id, qoe }) => (qoe === null ? [] : [[id, qoe]])));
  const [worst, best] = [Math.min(...known.values()), Math.max(...known.values())];
  return new Map([...known].map(([id, qoe]) => (
    [id, { heat: best > worst ? (qoe - worst) / (best - worst) : 1, text: `QoE ${number(qoe, 1)}` }]
  )));
}

/** @param {Cohort[]} cohorts @param {string} measure */
function heatMap(cohorts, measure) {
  const values = cohorts.map((cohort) => heats(cohort, measure));
  const all = [...new Set(values.flatMap((row) => [...row.keys()]))];
  const ids = all.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })).slice(0, mostColumns);
  /** @param {string} id @param {{heat: number, text: string}} [value] */
  const cell = (id, value) => (
    el('td', value ? { style: `--heat: ${15 + 85 * value.heat}%`, title: `${id}: ${value.text}` } : {},
      value && el('span', { class: 'unseen' }, value.text))
  );
  const rows = cohorts.map((c, i) => el('tr', { key: addressOf(c) },
    el('th', { scope: 'row' }, isolated(c.device), ` · ${c.network_cluster} · ${c.content}`),
    ...ids.map((id) => cell(id, values[i].get(id)))));
  const headings = ['Cohort', ...ids].map((text) => el('th', { scope: 'col' }, el('span', {}, text)));
  return el('div', { class: 'scroll', key: 'heat', tabindex: '0', role: 'group', 'aria-label': 'Heat map' },
    el('table', { class: 'heat' }, el('thead', {}, el('tr', {}, ...headings)), el('tbody', {}, ...rows)),
    all.length > ids.length && note(`These are the first ${ids.length} of ${number(all.length)} treatments.`));
}

/** The address holds the choices, so Back and a reload keep them. @param {URLSearchParams} query */
export function cohorts(query) {
  const defaults = { search: '', phase: '', stopped: '', sort: 'plays', offset: '0', measure: 'qoe' };
  const choices = () => ({ ...defaults, ...Object.fromEntries(query) });
  /** @type {import('./api.js').CohortList | undefined} */
  let list;
  let sortedBy = ''; // A new order gets a new table, since rows that are in use do not move.
  let filtered = false; // of the list that is shown, which may be older than the choices.

  /** @param {Partial<typeof defaults>} changes */
  function choose(changes) {
    for (const [name, value] of Object.entries(changes)) query.set(name, value);
    history.replaceState(null, '', `#/cohorts?${query}`);
    redraw();
    refresh();
  }

  async function load() {
    const { search, phase, stopped, sort, offset } = choices();
    const answer = await get('cohorts', { search, phase, stopped, sort, offset, limit: `${pageSize}` });
    return () => {
      [list, sortedBy, filtered] = [answer, sort, Boolean(search || phase || stopped || answer.total)];
    };
  }

  function filters() {
    const { search, phase, stopped, sort } = choices();
    const file = `api/cohorts.csv?${new URLSearchParams({ search, phase, stopped, sort })}`;
    const oninput = (/** @type {any} */ event) => choose({ search: event.target.value, offset: '0' });
    const label = 'Search devices';
    return heading('Cohorts',
      el('input', { type: 'search', placeholder: label, 'aria-label': label, value: search, oninput }),
      select('Phase', [['', 'All phases'], ...phases.map((p) => /** @type {[string, string]} */ ([p, p]))], phase,
        (value) => choose({ phase: value, offset: '0' })),
      select('Order', [['plays', 'Busiest first'], ['name', 'By name']], sort,
        (value) => choose({ sort: value, offset: '0' })),
      el('label', {}, el('input', {
        type: 'checkbox', checked: stopped === 'true', 'aria-label': 'With a stopped treatment',
        onchange: (event) => choose({ stopped: event.target.checked ? 'true' : '', offset: '0' }),
      }), ' With a stopped treatment'),
      el('a', { class: 'end', href: file, download: '' }, 'Export CSV'));
  }

  function view() {
    const { offset, measure } = choices();
    if (!list) return [filters()];
    const shown = list.cohorts;
    const none = filtered ? empty('No cohort matches. Clear the search or the filters.') : noCohorts();
    return [
      filters(),
      el('section', { class: 'card' },
        note('A cohort is one device model, on one class of network, with one quality of video.'),
        el('div', { key: sortedBy }, shown.length ? cohortTable(shown) : none),
        pager(Number(offset), pageSize, list.total, (to) => choose({ offset: `${to}` }))),
      shown.length > 0 && card('These cohorts by treatment',
        el('div', { class: 'row' },
          select('Colour by', [['qoe', 'QoE'], ['share', 'Share of traffic']], measure,
            (value) => choose({ measure: value })),
          note(measure === 'qoe'
            ? "The strongest colour is a cohort's best QoE (quality of experience). A blank was not measured."
            : 'A stronger colour is a larger share. A blank is not served.')),
        heatMap(shown, measure)),
    ];
  }

  return { title: 'Cohorts', loads: [load], view };
}
