import { loader, nameOf } from './api.js';
import { card, el, empty, heading, note, table } from './dom.js';
import { when } from './format.js';
import { contains } from './rules.js';

/** @typedef {import('./api.js').Scope & {number: number, at: string, action: string, summary: string}} Change */

const byGuardrails = ['stop', 'lift-stop'];
const ofCohorts = [...byGuardrails, 'pin', 'unpin', 'ban', 'unban', 'restart', 'pause', 'resume'];

/** @param {Change[]} changes */
const changesTable = (changes) => table('History', ['When', 'Who', 'What happened'], changes.map((change) => ({
  key: `${change.number} ${change.action}`,
  cells: [when(change.at), byGuardrails.includes(change.action) ? 'guardrails' : 'an operator', change.summary],
})), 'history');

/** Gives the last few changes that bear on a cohort. @param {Change[]} changes @param {import('./api.js').Cohort} of */
export function historyCard(changes, of) {
  const own = changes.filter((change) => ofCohorts.includes(change.action) && contains(change, nameOf(of)));
  return own.length > 0 && card('History', changesTable(own.slice(0, 5)),
    own.length > 5 && note(el('a', { href: '#/history' }, 'See the whole history')));
}

/** @returns {import('./app.js').Page} */
export function history() {
  /** @type {Change[] | undefined} */
  let changes;
  return {
    title: 'History',
    loads: [loader('history', (answer) => ({ changes } = answer))],
    view: () => [
      heading('History', note('The last 100 commands, and the last 100 rulings of guardrails, on every replica.')),
      changes && el('section', { class: 'card' },
        changes.length ? changesTable(changes) : empty('No command has been given, and nothing has been stopped.')),
    ],
  };
}
