import { get, loader, nameOf } from './api.js';
import { key, lines, ranges, shareBar, treatmentColour, treatmentKey } from './charts.js';
import { commandButton, run, warning } from './commands.js';
import { badge, card, code, el, empty, heading, isolated, note, paging, progress, select, table } from './dom.js';
import { counted, number, percent } from './format.js';
import { historyCard } from './history.js';
import { ban, bansAt, contains, doneText, pin, pinAt, scopeText, unban, unpin } from './rules.js';
import { settingsCard, treatmentName } from './settings.js';
import { stopBadge, stopName, stopsCard, stopText } from './stops.js';
import { redraw } from './view.js';

/** @typedef {import('./api.js').CohortDetail} Detail */
/** @typedef {import('./api.js').TreatmentDetail} TreatmentDetail */
/** @typedef {import('./api.js').Scope} Scope */
/** @typedef {import('./api.js').Status} Status */

/** @type {Record<string, string>} */
const meanings = {
  bootstrap: 'It is measuring the treatments that best tell devices apart.',
  guided: 'It is measuring the most promising treatment against a control.',
  'ready trial': 'Its set came from the trial. Traffic follows the best of the set.',
  'ready measured': 'It measured its own set. Traffic follows the best of the set.',
  'ready predicted': 'It had too little traffic to measure a set, so this one is predicted.',
  trial: 'Its trial clients get every treatment at random.',
};

/** @param {Detail} detail @param {boolean} paused */
function meaning({ phase, source, pinned, resumes_in: next }, paused) {
  if (paused) {
    return note('It gets the default treatment while tuning is paused.', next && ` It resumes in the ${next} phase.`);
  }
  if (pinned) return note('It is pinned, and learns nothing until you unpin it.');
  const text = meanings[[phase, source].join(' ').trim()];
  return text ? note(text) : empty('It gets the default treatment. Start a trial with ', code('--trial-share'), '.');
}

/** @param {Detail} detail @param {Status} status */
function phaseCard(detail, status) {
  const { paused } = status;
  const { phase, pin: rule, plays, progress: stage, holdout } = detail;
  return card('Phase',
    el('p', { class: 'row' }, badge(phase), rule && badge('pinned'), counted(plays, 'play')),
    meaning(detail, paused),
    stage && progress(stage.plays, stage.min_plays, 'plays in this stage'),
    stage && progress(stage.measured, stage.budget, 'treatments measured'),
    holdout && holdout.qoe !== null
      && note(`Its holdout, which gets the default treatment, has a QoE of ${number(holdout.qoe, 1)}.`),
    rule && el('p', { class: 'notice', key: 'pin' },
      el('span', {}, `Pinned to ${rule.treatment} for ${scopeText(rule)}.`, paused && ' It acts when tuning resumes.'),
      commandButton('Unpin', () => unpin(rule, status))));
}

/** @param {Detail} detail @param {Map<string, number>[]} history */
function sharesCard({ treatments }, history) {
  const ids = [...new Set([...treatments.map(({ id }) => id), ...history.flatMap((shares) => [...shares.keys()])])];
  const drawn = ids.slice(0, 16);
  const series = drawn.map((id) => (
    { colour: treatmentColour(id), values: history.map((shares) => shares.get(id) ?? 0) }
  ));
  return card('Share of traffic', shareBar(treatments),
    note('Since you opened this page, for up to two minutes, from 0 to 100%:'),
    lines('Shares over time', series, { top: 1, tall: true }),
    el('p', { class: 'legend quiet' }, ...drawn.map(treatmentKey),
      ids.length > drawn.length && `and ${number(ids.length - drawn.length)} more`));
}

/** @param {import('./api.js').Estimate} [estimate] */
function estimateText(estimate) {
  const interval = estimate?.low !== undefined && ` ${number(estimate.low, 1)} to ${number(estimate.high, 1)}`;
  return el('span', {}, number(estimate?.qoe, 1), el('span', { class: 'quiet' }, interval));
}

/**
 * Each button is for the chosen scope, and none turns into its opposite.
 * @param {TreatmentDetail} treatment
 * @param {Detail} detail
 * @param {Status} status
 * @param {Scope} scope
 */
function actions({ id, default: isDefault }, detail, status, scope) {
  const rule = { ...scope, treatment: id };
  const bans = bansAt(rule, status);
  const banned = bans.some((other) => contains(other, scope));
  const stop = detail.stopped?.find((s) => s.id === id);
  const button = (/** @type {string} */ verb, /** @type {() => void} */ act, off = false) => (
    commandButton(verb, act, { 'aria-label': `${verb} ${id}`, key: verb, off })
  );
  return el('span', { class: 'actions' },
    button('Pin', () => pin(rule, status, stop && stopText(stop)), banned || pinAt(rule, status)?.treatment === id),
    !isDefault && button('Ban', () => ban(rule, status), banned),
    bans.length > 0 && button('Unban', () => unban(rule, status, false)));
}

/** @param {Detail} detail @param {Status} status @param {TreatmentDetail[]} shown @param {Scope} scope */
function treatmentsTable(detail, status, shown, scope) {
  const shares = new Map(detail.treatments.map(({ id, share }) => [id, percent(share)]));
  const figures = shown.flatMap((t) => [t.measured?.qoe ?? [], t.predicted?.qoe ?? []].flat());
  const [from, to] = [Math.min(...figures) - 2, Math.max(...figures) + 2];
  const trailed = (/** @type {string} */ id) => detail.measured?.some((m) => m.id === id && m.stopped);
  const rows = shown.map((t) => ({
    key: t.id,
    cells: [
      treatmentName(t, detail.pin?.treatment === t.id && badge('pinned'),
        stopBadge(detail.stopped?.find((s) => s.id === t.id)) || trailed(t.id) && badge('trailed', 'quiet')),
      shares.get(t.id) ?? '–', estimateText(t.measured), estimateText(t.predicted),
      ranges([t.measured, t.predicted], from, to), actions(t, detail, status, scope),
    ],
  }));
  const estimates = [key('var(--accent)', 'Measured QoE'), key('var(--quiet)', 'Predicted QoE')];
  return table('Treatments', ['Treatment', 'Share', ...estimates, 'Worse to better', 'Actions'], rows, 'treatments');
}

/** Those being served come first, and then the rest from the best. @param {Detail} detail */
function orderOf({ catalogue, treatments }) {
  const qoe = (/** @type {TreatmentDetail} */ t) => (t.measured ?? t.predicted)?.qoe ?? 0;
  return [...new Set([...treatments, ...catalogue.toSorted((a, b) => qoe(b) - qoe(a))].map(({ id }) => id))];
}

/** @param {Detail} detail @param {Status} status */
function restartButton(detail, status) {
  const name = nameOf(detail);
  const own = (detail.stopped ?? []).filter((stop) => !stop.from).map(stopName).join(', ');
  const effects = [
    'It forgets its set of treatments, and explores again from the bootstrap phase.',
    own && warning(`It also lifts the guardrails' stops of ${own}. Viewers may get those again, here and in any `
      + 'cohort that borrowed the stop, until the guardrails find the harm anew. To keep one out, ban it first.'),
  ];
  const done = doneText(own ? `Restarted onboarding, and lifted the stops of ${own}.` : 'Restarted onboarding.');
  const restart = { name: 'restart', body: name, what: `restart onboarding for ${scopeText(name)}`, done, effects };
  return commandButton('Restart onboarding', () => run(status, restart), { class: 'end' });
}

/** @param {URLSearchParams} query @returns {import('./app.js').Page} */
export function cohort(query) {
  const name = nameOf({ device: '', network_cluster: '', content: '', ...Object.fromEntries(query) });
  /** @type {Detail | undefined} */
  let detail;
  /** @type {Map<string, number>[]} */
  let shares = [];
  /** @type {import('./history.js').Change[]} */
  let changes = [];
  /** @type {{detail: Detail, status: Status} | undefined} The last two answers that were of one revision. */
  let seen;
  /** @type {string[]} The rows keep this order for a whole phase, so that they do not move under the pointer. */
  let order = [];
  let [orderedFor, unknown, scopeName] = ['', '', 'This cohort'];
  const pageOf = paging(50);

  /** @param {Detail} answer */
  function keep(answer) {
    [detail, unknown] = [answer, ''];
    shares = [...shares.slice(-120), new Map(detail.treatments.map(({ id, share }) => [id, share]))];
    const layout = JSON.stringify([detail.phase, detail.catalogue.map(({ id }) => id)]);
    if (layout !== orderedFor) [order, orderedFor] = [orderOf(detail), layout];
  }

  async function load() {
    try {
      const answer = await get('cohort', name);
      return () => keep(answer);
    } catch (error) {
      const { status, message } = /** @type {import('./api.js').RequestError} */ (error);
      if (status !== 404 && status !== 400) throw error;
      return () => {
        [detail, seen, unknown] = [undefined, undefined, message];
      };
    }
  }

  /** @param {Detail} known @param {Status} status */
  function cards(known, status) {
    /** @type {Record<string, Scope>} */
    const scopes = { 'This cohort': nameOf(known), 'All of this device': { device: known.device }, 'Every cohort': {} };
    const byID = new Map(known.catalogue.map((t) => [t.id, t]));
    const [shown, pages] = pageOf(order.flatMap((id) => byID.get(id) ?? []));
    const scopeSelect = select('Scope', Object.keys(scopes).map((text) => [text, text]), scopeName, (text) => {
      scopeName = text;
      redraw();
    });
    return [
      el('div', { class: 'split even' }, phaseCard(known, status), sharesCard(known, shares)),
      stopsCard(known),
      card('Treatments',
        el('div', { class: 'row' },
          note('QoE, or quality of experience, scores playback from 0 to 100. The ranges are 95% intervals.'),
          el('label', { class: 'end' }, 'Pin and ban for ', scopeSelect)),
        treatmentsTable(known, status, shown, scopes[scopeName]), pages),
      historyCard(changes, known),
      settingsCard(known.catalogue, shown),
    ];
  }

  /** @param {Status} [status] */
  function view(status) {
    if (detail && detail.revision === status?.revision) seen = { detail, status };
    return [
      heading(isolated(name.device), note(`${name.network_cluster} network, ${name.content} content`),
        seen && restartButton(seen.detail, seen.status)),
      unknown && empty(`There is no such cohort (${unknown}). `, el('a', { href: '#/cohorts' }, 'See all cohorts.')),
      ...(seen ? cards(seen.detail, seen.status) : []),
    ];
  }

  return { title: name.device, loads: [load, loader('history', (answer) => ({ changes } = answer))], view };
}
