import { post } from './api.js';
import { button, el } from './dom.js';
import { when } from './format.js';
import { redraw, refresh, render } from './view.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {import('./view.js').Child} Child */

/**
 * @typedef {object} Command
 * @property {string} name its path under /api
 * @property {object} [body]
 * @property {string} what it does, in words that follow "the command to" and begin with its verb
 * @property {Child[]} effects what its operator is told before agreeing
 * @property {string | ((status: Status) => string)} done what to say once it has worked
 */

const dialog = /** @type {HTMLDialogElement} */ (document.querySelector('dialog'));
const toast = /** @type {HTMLElement} */ (document.getElementById('toast'));

/** @typedef {{text: string, tone: 'quiet' | 'good' | 'bad'}} Message */
/** @type {Message[]} Each command has its own, since several may be waiting at once. */
let messages = [];

/**
 * A command's button takes no second click of a double click, by when another command may be under the pointer.
 * @type {typeof button}
 */
export const commandButton = (label, action, attributes) => (
  button(label, (event) => event.detail > 1 || action(event), attributes)
);

// A held Enter is one press too.
addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter' && event.target instanceof HTMLButtonElement) event.preventDefault();
});

/** @param {Message[]} list */
function showMessages(list) {
  messages = list;
  render(toast, ...list.map((message) => el('p', { class: message.tone, key: message.text },
    el('span', {}, message.text), commandButton('Dismiss', () => dismiss(message)))));
}

/** @param {Message} message */
const dismiss = (message) => showMessages(messages.filter((other) => other !== message));

/**
 * A failure stays until it is dismissed, and is shown once however often it comes.
 * @param {string} text
 * @param {Message['tone']} tone
 */
export function say(text, tone) {
  const message = { text, tone };
  showMessages([...messages.filter((other) => other.text !== text), message]);
  if (tone === 'good') setTimeout(() => dismiss(message), 12000);
  return message;
}

/**
 * Asks before it carries out a command, since the page may have changed just before the click. The question does not
 * change, and the service refuses the command if the question is out of date.
 * @param {Status} seen what the question was made from
 * @param {Command} command
 */
export function run({ revision }, command) {
  const question = command.what[0].toUpperCase() + command.what.slice(1);
  const agree = () => { // The dialog's close event comes later, by when another question may be open.
    dialog.close();
    carryOut(revision, command);
  };
  render(dialog, el('h2', { id: 'question' }, `${question}?`),
    ...command.effects.map((effect) => (typeof effect === 'string' && effect ? el('p', {}, effect) : effect)),
    el('p', { class: 'row', key: 'answers' },
      commandButton('Cancel', () => dialog.close(), { class: 'end', autofocus: true }),
      commandButton(question.split(' ')[0], agree, { class: 'primary' })));
  dialog.showModal();
}

/** An effect that its operator may not expect. @param {string} text */
export const warning = (text) => el('p', { class: 'bad' }, text);

/** @param {string} what @param {import('./api.js').RequestError} error */
function failureText(what, { message, status }) {
  if (status === 0) return `The service did not answer, so the command to ${what} may not have acted.`;
  if (status !== 409) return `The command to ${what} failed: ${message}`;
  return `The command to ${what} was refused, since something changed after you looked: `
    + `${message.replace('if_revision: ', '')}.`;
}

/** It says what came of the command. @param {string} revision @param {Command} command */
async function carryOut(revision, { name, body, what, done }) {
  redraw();
  showMessages(messages.filter(({ tone }) => tone !== 'good'));
  const waiting = say(`Waiting for the service to ${what}…`, 'quiet');
  try {
    const status = await post(name, { ...body, if_revision: revision });
    say(typeof done === 'string' ? done : done(status), 'good');
  } catch (error) {
    say(failureText(what, /** @type {import('./api.js').RequestError} */ (error)), 'bad');
  }
  dismiss(waiting);
  refresh();
}

/** It never turns into Resume, which is in another place. @param {Status} status */
export function pauseButton(status) {
  const effects = ['Everyone gets the default treatment, pinned or not, until you resume. Nothing learnt is lost.'];
  const pause = { name: 'pause', what: 'pause tuning', done: 'Tuning is now paused.', effects };
  return commandButton('Pause tuning', () => run(status, pause), { off: status.paused });
}

/** @param {Status} status */
export function pausedBanner(status) {
  const since = status.paused_at ? `It was paused on ${when(status.paused_at)}. ` : '';
  const effects = [`${since}Cohorts get their tuned and pinned treatments again from their next list on.`];
  const resume = { name: 'resume', what: 'resume tuning', done: 'Tuning has resumed.', effects };
  return el('p', { class: 'warn', key: 'paused' },
    el('span', {}, 'Tuning is paused. Everyone gets the default treatment. ', since,
      'Pins, bans and restarts are kept, and take effect when it resumes.'),
    commandButton('Resume tuning', () => run(status, resume)));
}
