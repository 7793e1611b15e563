import { loader } from './api.js';
import { cohort } from './cohort.js';
import { cohorts } from './cohorts.js';
import { pauseButton, pausedBanner } from './commands.js';
import { controls } from './controls.js';
import { history } from './history.js';
import { overview } from './overview.js';
import { playground } from './playground.js';
import { regions } from './regions.js';
import { treatments } from './treatments.js';
import { el, render } from './view.js';

/** @typedef {import('./api.js').Status} Status */

/**
 * A load fetches some data, and gives a function that keeps it. That is not called if a newer refresh has begun.
 * @typedef {() => Promise<() => void>} Load
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {(status?: Status) => import('./view.js').Child[]} view has no status until the service has given one
 * @property {Load[]} [loads] each is called at once, and then every second
 */

/** @type {Map<string, (query: URLSearchParams) => Page>} */
const pages = new Map(Object.entries({
  overview, cohorts, cohort, regions, treatments, controls, history, playground,
}));

const refreshMs = 1000;
const slowMs = 3000;

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {Page} */
let page;
/** @type {Status | undefined} */
let status;
/** @type {import('./api.js').RequestError | undefined} The failure of the last refresh. */
let failure;
/** @type {Date | undefined} When the last refresh worked. */
let updatedAt;
let slow = false;
let timer = 0;
let latest = 0;

function fault() {
  const age = updatedAt ? ` What is shown may be from ${updatedAt.toLocaleTimeString('en-GB')}.` : '';
  if (failure?.status === 0) return failure.message + age;
  if (slow) return `The service has not answered for over ${slowMs / 1000} seconds.${age}`;
  if (failure?.status === 503) {
    return `Tuning cannot be read or changed. Lists are still served, with the last treatments.${age} `
      + `The cause: ${failure.message}`;
  }
  return failure && failure.message + age;
}

function draw() {
  const problem = fault();
  render(find('#pause'), status && pauseButton(status));
  render(find('#banners'),
    problem && el('p', { class: 'bad', key: 'fault' }, problem),
    status?.paused && pausedBanner(status));
  find('main').classList.toggle('stale', slow || failure?.status === 0);
  render(find('main'), ...page.view(status));
}

/** New data must not move a control between the press and the release of a click. */
function drawUnlessPressed() {
  if (failure || !document.querySelector(':is(a, button, summary):active')) draw();
}

const loadStatus = loader('status', (answer) => (status = answer));

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const own = ++latest;
  timer = setTimeout(() => {
    slow = true;
    draw();
  }, slowMs);
  const results = await Promise.allSettled([loadStatus, ...page.loads ?? []].map(async (load) => {
    const keep = await load();
    if (own !== latest) return;
    keep();
    drawUnlessPressed();
  }));
  if (own !== latest) return;
  clearTimeout(timer);
  timer = setTimeout(refresh, refreshMs);
  slow = false;
  failure = results.find((result) => result.status === 'rejected')?.reason;
  if (!failure) updatedAt = new Date();
  drawUnlessPressed();
}

function show() {
  const [, asked = '', query = ''] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const name = pages.has(asked) ? asked : 'overview';
  page = (pages.get(name) ?? overview)(new URLSearchParams(query));
  document.title = `${page.title} · feedfit`;
  for (const link of document.querySelectorAll('nav a')) {
    link.ariaCurrent = link.getAttribute('href')?.startsWith(`#/${name}`) ? 'page' : null;
  }
  render(find('main'));
  draw();
  refresh();
}

addEventListener('hashchange', () => {
  show();
  find('main').focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener('redraw', draw);
addEventListener('refresh', refresh);
document.addEventListener('visibilitychange', refresh);
document.addEventListener('selectionchange', () => {
  const selection = getSelection();
  find('#selected').hidden = !selection || selection.isCollapsed;
});
show();
