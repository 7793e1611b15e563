// Pins and bans: their scopes in words, and the commands that set and remove them.

import { run, say, warning } from './commands.js';
import { el } from './dom.js';
import { counted } from './format.js';

/** @typedef {import('./api.js').Rule} Rule */
/** @typedef {import('./api.js').Scope} Scope */
/** @typedef {import('./api.js').Status} Status */

const fields = /** @type {const} */ (['device', 'network_cluster', 'content']);

/** @param {Scope} rule @returns {Scope} */
const scopeOf = ({ device, network_cluster, content }) => ({ device, network_cluster, content });

/** @param {Scope} scope */
export const isOneCohort = (scope) => fields.every((field) => scope[field]);

/** @param {Scope} outer @param {Scope} inner */
export const contains = (outer, inner) => fields.every((field) => !outer[field] || outer[field] === inner[field]);

/** @param {Scope} scope */
export function scopeText({ device, network_cluster: cluster, content }) {
  if (!device && !cluster && !content) return 'every cohort';
  const name = device ? `\u2068${device}\u2069` : 'every device'; // The marks isolate right-to-left text.
  return [name, cluster ? `${cluster} network` : 'any network', content ? `${content} content` : 'any content']
    .join(', ');
}

/** @param {Status} status @returns {Rule[]} */
export const bansOf = ({ bans, scoped_bans: scoped }) => [...bans.map((treatment) => ({ treatment })), ...scoped];

/** Says what was done, and when it acts. @param {string} text */
export const doneText = (text) => (/** @type {Status} */ { paused }) => (
  paused ? `${text} It takes effect when tuning resumes.` : text
);

/** @param {Status} status */
function removedText({ removed_pins: removed = [] }) {
  const named = removed.slice(0, 3).map(scopeText).join('; ') + (removed.length > 3 ? '; and more' : '');
  return removed.length ? ` It removed ${counted(removed.length, 'pin')}: ${named}.` : '';
}

/** @param {Rule} rule */
const ruleText = (rule) => `${rule.treatment} for ${scopeText(rule)}`;

/** @param {Rule[]} rules */
const listOf = (rules) => el('ul', {}, ...rules.map((rule) => el('li', {}, ruleText(rule))));

/** @param {Rule} rule @returns {(other: Rule) => boolean} */
const ofSameTreatment = (rule) => (other) => other.treatment.toLowerCase() === rule.treatment.toLowerCase();

/** @param {Scope} a @param {Scope} b */
const overlap = (a, b) => fields.every((field) => !a[field] || !b[field] || a[field] === b[field]);

/** Gives the pin of a rule's very scope. @param {Rule} rule @param {Status} status */
export const pinAt = (rule, { pins }) => pins.find((other) => contains(other, rule) && contains(rule, other));

/** Gives the bans of a rule's treatment that reach into its scope. @param {Rule} rule @param {Status} status */
export const bansAt = (rule, status) => bansOf(status).filter(ofSameTreatment(rule)).filter((b) => overlap(b, rule));

/** @param {Rule} rule @param {Status} status @param {string} [stop] what is known of its treatment's stop there */
export function pin(rule, status, stop) {
  const replaced = pinAt(rule, status);
  const stops = status.stopped.filter(({ id }) => id === rule.treatment).reduce((all, own) => all + own.cohorts, 0);
  const stopped = stop ?? (stops > 0 && `They have stopped ${rule.treatment} in ${counted(stops, 'cohort')}.`);
  const effects = [
    isOneCohort(rule)
      ? 'The cohort learns nothing until you unpin it.'
      : 'This covers cohorts that appear later too. They learn nothing until you unpin them, and guardrails do not '
        + 'stop a pin. Their holdouts, narrower pins and bans stay as they are.',
    replaced && !ofSameTreatment(rule)(replaced) && warning(`It replaces the pin of ${replaced.treatment} there.`),
    stopped && warning(`A pin overrides the guardrails. ${stopped}`),
  ];
  const done = (/** @type {Status} */ after) => doneText(
    `Pinned ${ruleText(rule)}${after.removed_pins ? `, in place of ${after.removed_pins[0].treatment}` : ''}.`)(after);
  run(status, { name: 'pin', body: rule, what: `pin ${ruleText(rule)}`, done, effects });
}

/** @param {Rule} rule @param {Status} status */
export function unpin(rule, status) {
  const others = status.pins.filter((other) => contains(other, rule) && !contains(rule, other));
  const effects = others.length > 0
    ? ['A wider pin then holds there, unless it is banned:', listOf(others)]
    : ['Every cohort that this pin holds goes on from where it was. Other pins stay.'];
  const [body, done] = [{ ...scopeOf(rule), exact: true }, doneText(`Unpinned ${ruleText(rule)}.`)];
  run(status, { name: 'unpin', body, what: `unpin ${ruleText(rule)}`, done, effects });
}

/** @param {Rule} rule @param {Status} status */
export function ban(rule, status) {
  const lost = status.pins.filter(ofSameTreatment(rule)).filter((p) => contains(rule, p));
  const effects = [
    'Nobody there gets it from their next list on. That includes cohorts that appear later.',
    ...lost.length > 0
      ? [warning(`It also removes ${counted(lost.length, 'pin')}, which an unban will not bring back:`), listOf(lost)]
      : [],
  ];
  const done = (/** @type {Status} */ after) => doneText(`Banned ${ruleText(rule)}.${removedText(after)}`)(after);
  run(status, { name: 'ban', body: rule, what: `ban ${ruleText(rule)}`, done, effects });
}

/** @param {Rule} rule @param {Status} status @param {boolean} [exact] leaves the bans within its scope */
export function unban(rule, status, exact = true) {
  const bans = bansAt(rule, status);
  const removed = bans.filter((other) => contains(rule, other) && (!exact || contains(other, rule)));
  const kept = bans.filter((other) => !removed.includes(other));
  if (removed.length === 0) {
    say(`Nothing was unbanned, since the ban of ${ruleText(kept[0])} is wider than the chosen scope. `
      + 'Choose its scope, or remove it under Pins and bans.', 'bad');
    return;
  }
  const effects = [
    `It removes ${counted(removed.length, 'ban')}:`, listOf(removed),
    ...kept.length > 0
      ? [warning('These bans of it stay, and hold there:'), listOf(kept)]
      : ['It may then be chosen there again.'],
  ];
  const done = doneText(`Unbanned ${ruleText(rule)}.`);
  run(status, { name: 'unban', body: { ...rule, exact }, what: `unban ${ruleText(rule)}`, done, effects });
}
