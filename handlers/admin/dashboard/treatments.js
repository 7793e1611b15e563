import { loader } from './api.js';
import { heading, note, paging } from './dom.js';
import { settingsCard } from './settings.js';

/** @returns {import('./app.js').Page} */
export function treatments() {
  /** @type {import('./api.js').Treatment[]} */
  let catalogue = [];
  const pageOf = paging(50);

  /** @param {import('./api.js').Status} [status] */
  function view(status) {
    const banned = new Set(status?.bans.map((id) => id.toLowerCase()));
    const [shown, pages] = pageOf(catalogue.map((t) => ({ ...t, banned: banned.has(t.id.toLowerCase()) })));
    return [
      heading('Treatments', note('Each is a set of player settings. Viewers get the default unless they are tuned.')),
      catalogue.length > 0 && settingsCard(catalogue, shown, pages),
    ];
  }

  return { title: 'Treatments', loads: [loader('treatments', (answer) => (catalogue = answer.treatments))], view };
}
