// What the guardrails have stopped, and why.

import { treatmentKey } from './charts.js';
import { badge, card, el, note, table } from './dom.js';
import { number, percent, seconds, when } from './format.js';
import { scopeText } from './rules.js';

/** @typedef {import('./api.js').Cohort} Cohort */
/** @typedef {import('./api.js').Stop} Stop */

const share = (/** @type {number} */ value) => percent(value, value < 0.1 ? 1 : 0);

/** @type {Record<string, {why: string, what: string, show: (value: number) => string}>} */
const reasons = {
  failed_starts: { why: 'Too many failed starts', what: 'failed starts', show: share },
  slow_starts: { why: 'Too many slow starts', what: 'slow starts', show: share },
  errors: { why: 'Too many errors', what: 'errors', show: share },
  degraded: { why: 'Too much degraded quality', what: 'degraded quality', show: share },
  watch_time: { why: 'Less watch time', what: 'watched per play', show: seconds },
  data: { why: 'Too much data', what: 'of data per play', show: (bytes) => `${number(bytes / 1000)} kB` },
};

/** @param {Stop} stop */
export const stopName = ({ id, reason }) => `${id} (${reasons[reason].why.toLowerCase()})`;

/** A borrowed stop has its source's dates, of which it keeps neither. @param {Stop} stop */
export function stopText(stop) {
  const { what, show } = reasons[stop.reason];
  const other = stop.against === 'default' ? 'the default' : 'the other treatments';
  const evidence = `It had ${show(stop.value)} ${what}, against ${show(stop.reference)} for ${other} and a limit of `
    + `${show(stop.limit)}. That compares ${number(stop.plays)} plays with ${number(stop.reference_plays)}.`;
  if (stop.from) {
    return `${stop.id} is stopped on the evidence of another cohort (${scopeText(stop.from)}), since this one has too `
      + `little traffic to judge. ${evidence} The stop ends when that cohort's does, or when this one can judge.`;
  }
  const next = stop.probation
    ? 'It is on probation, and gets only a small share until it proves cured.'
    : `It may be tried again from ${when(stop.until)}.`;
  return `${stop.id} was stopped on ${when(stop.since)}. ${evidence} ${next}`;
}

/** @param {Stop} [stop] */
export const stopBadge = (stop) => stop && badge(stop.probation ? 'probation' : 'stopped');

/** @param {Cohort} cohort */
export const stopBadges = ({ stopped = [] }) => stopped.map((stop) => badge(
  `${stop.id} ${stop.probation ? 'on probation' : 'stopped'}: ${reasons[stop.reason].why.toLowerCase()}`,
  stop.probation ? 'probation' : 'stopped'));

/** @param {Cohort} cohort */
export const stopsCard = ({ stopped }) => stopped && card('Stopped by guardrails',
  ...stopped.map((stop) => el('p', { key: stop.id }, stopText(stop))));

/** @param {import('./api.js').Status} status */
export function stopCountsCard({ stopped }) {
  const most = 10;
  const rows = stopped.slice(0, most).map(({ id, reason, cohorts }) => (
    { key: `${id} ${reason}`, cells: [treatmentKey(id), reasons[reason].why, number(cohorts)] }
  ));
  return rows.length > 0 && card('Stopped by guardrails',
    note('These treatments harmed viewers in some cohorts. Only a pin or a later retry serves them there. ',
      stopped.length > most && `Only the ${most} commonest are listed. `,
      el('a', { href: '#/cohorts?stopped=true' }, 'See those cohorts')),
    table('Stopped by guardrails', ['Treatment', 'Why', 'Cohorts'], rows));
}
