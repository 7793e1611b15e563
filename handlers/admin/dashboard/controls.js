import { get, loader } from './api.js';
import { addressOf } from './cohorts.js';
import { commandButton } from './commands.js';
import { badge, card, el, empty, heading, isolated, note, paging, select, table } from './dom.js';
import { ban, bansOf, isOneCohort, pin, scopeText, unban, unpin } from './rules.js';
import { treatmentName } from './settings.js';
import { redraw, refresh } from './view.js';

/** @typedef {import('./api.js').Rule} Rule */
/** @typedef {import('./api.js').Status} Status */

const choices = { network_cluster: ['poor', 'fair', 'good', 'great', 'unknown'], content: ['sd', 'hd', 'uhd'] };

/** The service spells a device so too, and the pins that a ban removes are found by that spelling. */
const spelling = (/** @type {string} */ device) => device.trim().toLowerCase().replace(/\s+/g, ' ').normalize();

/** @param {Rule} rule */
function deviceCell(rule) {
  if (!rule.device) return 'every device';
  const href = isOneCohort(rule)
    ? addressOf(/** @type {import('./api.js').CohortName} */ (rule))
    : `#/cohorts?${new URLSearchParams({ search: rule.device })}`;
  return el('a', { href }, isolated(rule.device));
}

/** @returns {import('./app.js').Page} */
export function controls() {
  /** @type {import('./api.js').Treatment[]} */
  let catalogue = [];
  /** @type {string[]} The busiest devices whose names have what has been typed. */
  let devices = [];
  let unknownDevice = ''; // the last search, if its answer shows that no device has that name.
  const form = { treatment: '', device: '', network_cluster: '', content: '' };
  const pageOf = { Pins: paging(50), Bans: paging(50) };

  async function loadDevices() {
    const search = spelling(form.device);
    /** @type {import('./api.js').CohortList} */
    const { cohorts, total } = await get('cohorts', { search, sort: 'plays', limit: search ? '50' : '0' });
    return () => {
      devices = [...new Set(cohorts.map((cohort) => cohort.device))];
      unknownDevice = total === cohorts.length && !devices.includes(search) ? search : '';
    };
  }

  /** @param {keyof typeof form} name @param {string} value */
  function set(name, value) {
    form[name] = value;
    redraw();
    if (name === 'device') refresh();
  }

  /** @param {Status} status */
  function formCard(status) {
    const device = spelling(form.device);
    const rule = {
      treatment: form.treatment, device: device || undefined,
      network_cluster: form.network_cluster || undefined, content: form.content || undefined,
    };
    /** @param {string} label @param {keyof typeof form} name @param {string} none @param {string[]} values */
    const field = (label, name, none, values) => el('label', {}, label,
      select(label, ['', ...values].map((value) => [value, value || none]), form[name], (value) => set(name, value)));
    return card('Add a pin or a ban',
      note('It also covers cohorts that appear later. A ban beats a pin, and a narrower pin beats a wider one.'),
      el('div', { class: 'row fields' },
        field('Treatment', 'treatment', 'Choose one', catalogue.map(({ id }) => id)),
        el('label', {}, 'Device', el('input', {
          type: 'text', list: 'devices', placeholder: 'Every device', value: form.device,
          oninput: (event) => set('device', event.target.value),
        })),
        field('Network', 'network_cluster', 'Any', choices.network_cluster),
        field('Content', 'content', 'Any', choices.content),
        el('span', { class: 'actions' },
          commandButton('Add pin', () => pin(rule, status), { off: !form.treatment }),
          commandButton('Add ban', () => ban(rule, status), { off: !form.treatment }))),
      el('datalist', { id: 'devices' }, ...devices.map((value) => el('option', { value }))),
      el('p', { class: 'warn hint', key: 'hint' },
        device && device === unknownDevice && 'No device of exactly that name has reported a play yet.'));
  }

  /** @param {'Pins' | 'Bans'} title @param {Rule[]} rules @param {string} verb @param {(rule: Rule) => void} remove */
  function rulesCard(title, rules, verb, remove) {
    if (rules.length === 0) return card(title, empty('There are none.'));
    const [shown, pages] = pageOf[title](rules);
    const known = new Map(catalogue.map((treatment) => [treatment.id.toLowerCase(), treatment]));
    const rows = shown.map((rule) => {
      const treatment = known.get(rule.treatment.toLowerCase());
      const name = `${verb} ${rule.treatment} for ${scopeText(rule)}`;
      const cells = [
        treatmentName(treatment ?? { id: rule.treatment, settings: {} },
          known.size > 0 && !treatment && badge('not in the catalogue', 'warn')),
        deviceCell(rule), rule.network_cluster ?? 'any', rule.content ?? 'any',
        el('span', { class: 'actions' }, commandButton(verb, () => remove(rule), { 'aria-label': name })),
      ];
      return { key: name, cells };
    });
    return card(title, table(title, ['Treatment', 'Device', 'Network', 'Content', ''], rows, 'rules'), pages);
  }

  return {
    title: 'Pins and bans',
    loads: [loader('treatments', (answer) => (catalogue = answer.treatments)), loadDevices],
    view: (status) => [
      heading('Pins and bans', note('A pin gives cohorts one treatment only. A ban keeps one from them.')),
      status ? formCard(status) : empty('Pins and bans cannot be shown until the service gives its status.'),
      status && rulesCard('Pins', status.pins, 'Unpin', (rule) => unpin(rule, status)),
      status && rulesCard('Bans', bansOf(status), 'Unban', (rule) => unban(rule, status)),
    ],
  };
}
