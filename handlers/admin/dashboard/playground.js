import { send } from './api.js';
import { card, code, el, empty, heading, isolated, note, paging, select, table } from './dom.js';
import { chooseDraft, chosenName, chosenText, draftNames, editDraft } from './drafts.js';
import { counted, number, signed } from './format.js';
import { batchTimeline, streamTimelines } from './timelines.js';
import { redraw } from './view.js';

/** @typedef {import('./timelines.js').Answer} Answer */
/** @typedef {{top: Answer, planned: Answer, deadlineMs: number, keep?: string}} Result */

/** @type {Record<string, string>} */
const reasons = {
  too_big: 'It would miss the deadline even if it came first.',
  no_room: 'Its time is worth more spent on others.',
  too_heavy: 'Its bitrate is above what the link usually gives.',
  would_wait: 'Its risk of waiting costs more than its score adds.',
  data_cost: 'Its data costs more than its score adds.',
  under_floor: "It is under the request's min_bitrate_kbps.",
  over_start: "Nothing is measured, and it is above the treatment's start bitrate.",
  over_meter: 'It is above 0.7 of the measured rate.',
  outscored: 'What was chosen scores at least as much.',
  past_count: "The recommender's order was kept, and it came too late in it.",
  group_full: 'Its group has all the places that it may.',
  group_gap: 'It would be too close to another video of its group.',
  duplicate: 'Another candidate with its id is used.',
  over_cap: "It is above the viewer's or the treatment's bitrate cap.",
  lower_bitrate: 'A higher bitrate was chosen, and scores no less.',
  not_first: 'This strategy takes the first rendition.',
};

/** @type {Record<string, string>} */
const sources = {
  caller: "from the request's bandwidth_kbps",
  measured: 'forecast from measured downloads',
  prior: 'assumed, since nothing has been measured',
};

/**
 * Reads JSON without rounding its numbers, of which JavaScript keeps only 53 bits.
 * @param {string} text
 * @param {(name: string, digits: string) => unknown} convert gives a number's value from the digits as written
 */
const parse = (text, convert) => JSON.parse(text, (name, value, /** @type {any} */ context = undefined) => (
  typeof value === 'number' ? convert(name, context.source) : value
));

/** @param {object} request @returns {Promise<Answer>} */
async function ask(request) {
  const text = await send('api/playground', JSON.stringify({ ...request, explain: true }));
  return parse(text, (name, digits) => (['id', 'rendition'].includes(name) ? digits : Number(digits)));
}

/** Every field goes to the planner as it was written. @param {string} text @returns {Promise<Result>} */
async function plan(text) {
  const request = parse(text, (_, digits) => /** @type {any} */ (JSON).rawJSON(digits));
  if (!text.trimStart().startsWith('{')) throw new Error('The request must be a JSON object.');
  let planned = await ask(request);
  // A control or shadow client gets no plan, so ask for the one that it would get.
  if (planned.strategy === 'as_sent' && !request.strategy) {
    planned = { ...await ask({ ...request, strategy: 'expected' }), arm: planned.arm };
  }
  const top = await ask({ ...request, strategy: 'top' });
  const { deadline_ms: snake, deadlineMs: camel, keep } = JSON.parse(text);
  return { top, planned, deadlineMs: Number(snake ?? camel ?? 3000), keep };
}

const bandwidthField = /"bandwidth(?:_k|K)bps"\s*:\s*"?([^",}\s]*)"?/;

/** Sets the request's bandwidth, and leaves the rest of its text alone. @param {string} text @param {number} kbps */
function withBandwidth(text, kbps) {
  const wanted = `"bandwidth_kbps": ${kbps}`;
  return bandwidthField.test(text) ? text.replace(bandwidthField, wanted) : text.replace('{', `{${wanted},\n `);
}

/** @type {Record<string, string>} */
const unplanned = { control: 'is in the control arm', shadow: 'is served in shadow mode' };

/** @type {Record<string, string>} */
const kept = {
  order: 'It keeps your order, and may leave videos out.',
  list: 'It keeps your list, and plans only its fetching.',
};

/** @param {Result} result */
function timelines({ top, planned, deadlineMs, keep }) {
  const { plan: worth, costs } = planned.explain;
  const gain = signed(worth.expected_score - top.explain.plan.expected_score, 1);
  const unserved = unplanned[planned.arm?.ranking ?? ''];
  const price = (/** @type {number} */ value) => Number(value.toPrecision(2));
  const about = [
    unserved && `This client ${unserved}, so it gets your list as sent. This is the plan that it would otherwise get.`,
    `The strategy named “${planned.strategy}” chose it. It changes the expected score by ${gain}.`,
    keep && kept[keep.toLowerCase()],
    costs && `A second of waiting costs ${price(costs.wait_second)}, and a megabyte ${price(costs.megabyte)}.`,
  ].filter(Boolean).join(' ');
  const ours = { title: unserved ? 'The plan, which is not served' : 'The plan', about, answer: planned };
  if (planned.mode === 'stream') {
    const stock = "It keeps the recommender's order, and preloads 3 s of each video.";
    return streamTimelines([{ title: 'The stock app', about: stock, answer: top }, ours]);
  }
  const plain = "These are the first M videos as sent, whatever the link. M is the request's count.";
  return [{ title: 'The plain top M', about: plain, answer: top }, ours].map((c) => batchTimeline(c, deadlineMs));
}

/** @param {Answer} answer */
function viewerCard({ cohort, arm, treatments, degraded, shortened, unmet = [], skipped = [], warnings = [] }) {
  const warning = (/** @type {string} */ text) => el('p', { class: 'warn' }, text);
  const who = arm
    ? `This client's ranking arm is ${arm.ranking}, and its playback arm is ${arm.playback}.`
    : 'With no client_id, it has no history and gets the default treatment.';
  const skips = [...new Set(skipped.map(({ reason }) => reason))].join(', ');
  return card('The viewer',
    note('The device is ', isolated(cohort.device), `, and the network is ${cohort.network_cluster}. ${who}`),
    ...Object.entries(treatments).map(([id, settings]) => el('p', { class: 'legend' },
      el('strong', {}, id), ...Object.entries(settings).map((pair) => code(pair.join(' '))))),
    degraded && warning("Valkey did not answer, so this client's history may be out of date."),
    skips && warning(`${counted(skipped.length, 'download')} skipped: ${skips}.`),
    ...warnings.map(({ field, detail }) => warning(`${field}: ${detail}.`)),
    shortened && warning(`The list is short because of ${shortened}.`),
    ...unmet.map(({ id, rule }) => warning(`The rule ${rule} does not hold for the pinned video ${id}.`)));
}

/** @param {Answer} answer @param {ReturnType<typeof paging>} pageOf */
function reasonsCard({ explain: { left_out: leftOut, renditions = [] }, mode }, pageOf) {
  const passedOver = renditions.flatMap(({ id, passed_over: others }) => (
    others.map((other) => ({ ...other, id: `${id} ${other.id}` }))
  ));
  const [shown, pages] = pageOf([...leftOut, ...passedOver]);
  const rows = shown.map(({ id, reason, transmit_ms: ms, bitrate_kbps: kbps }) => (
    { cells: [id, mode === 'stream' ? `${number(kbps)} kbit/s` : `${number(ms)} ms`, reasons[reason] ?? reason] }
  ));
  return card('What was left out, and why', pages,
    rows.length === 0
      ? empty('Nothing. Add candidates, or lower the count.')
      : table('Left out', ['Video', mode === 'stream' ? 'Bitrate' : 'Takes', 'Reason'], rows, 'reasons'));
}

/** It plans at each refresh, so it follows a pause, a pin or a new download. @returns {import('./app.js').Page} */
export function playground() {
  /** @type {Result | undefined} */
  let result;
  let problem = '';
  const pageOf = paging(100);

  async function load() {
    const text = chosenText();
    const [outcome] = await Promise.allSettled([plan(text)]);
    return () => {
      if (text !== chosenText()) return;
      [result, problem] = outcome.status === 'fulfilled' ? [outcome.value, ''] : [undefined, outcome.reason.message];
    };
  }

  /** @param {(text: string) => void} setDraft @param {string} text */
  async function change(setDraft, text) {
    setDraft(text);
    redraw();
    const keep = await load();
    keep();
    redraw();
  }

  function bandwidth() {
    const link = result?.planned.bandwidth;
    const kbps = Number(chosenText().match(bandwidthField)?.[1]) || (link?.kbps ?? 1500);
    const slide = (/** @type {any} */ event) => (
      change(editDraft, withBandwidth(chosenText(), Number((10 ** event.target.valueAsNumber).toPrecision(2))))
    );
    const mbps = (/** @type {number} */ value) => `${Number((value / 1000).toPrecision(3))} Mbit/s`;
    return [
      el('p', {}, 'Bandwidth ', link && el('strong', {}, mbps(link.kbps)),
        link && el('span', { class: 'quiet' }, `, ${sources[link.source] ?? link.source}`)),
      el('input', {
        type: 'range', min: '2.3', max: '5', step: '0.05', value: `${Math.log10(kbps)}`, oninput: slide,
        'aria-label': 'Bandwidth', 'aria-valuetext': mbps(kbps),
      }),
    ];
  }

  const editor = () => el('section', { class: 'card' }, ...bandwidth(),
    el('label', {}, 'Request', el('textarea', {
      spellcheck: 'false', 'aria-describedby': 'problem', 'aria-invalid': problem !== '', value: chosenText(),
      oninput: (event) => change(editDraft, event.target.value),
    })),
    el('p', { id: 'problem', key: 'problem', class: 'bad', role: 'status' }, problem),
    note('Any body of POST /rerank will do. The slider writes its bandwidth_kbps.'));

  function view() {
    const names = draftNames().map((name) => /** @type {[string, string]} */ ([name, name]));
    return [
      heading('Playground', note('The real planner answers, and nothing is remembered or counted.'),
        el('span', { class: 'end' }, select('Example', names, chosenName(), (name) => change(chooseDraft, name)))),
      el('div', { class: 'split' },
        el('div', { class: 'stack' }, editor(), result && viewerCard(result.planned)),
        el('div', { class: 'stack' },
          problem && empty('There is no plan for this request. The cause is shown under it.'),
          ...(result ? [...timelines(result), reasonsCard(result.planned, pageOf)] : []))),
    ];
  }

  return { title: 'Playground', loads: [load], view };
}
