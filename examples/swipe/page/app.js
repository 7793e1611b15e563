import { listenForGestures } from './gestures.js';
import { Lane } from './lane.js';

const link = /** @type {HTMLSelectElement} */ (document.getElementById('link'));
const compare = /** @type {HTMLInputElement} */ (document.getElementById('compare'));
const mute = /** @type {HTMLElement} */ (document.getElementById('mute'));
const hint = /** @type {HTMLElement} */ (document.getElementById('hint'));

const hints = {
  alone: 'Swipe up for the next video. Change the link to see the plan adapt.',
  compared: 'Same link and swipes. Waiting is start-up plus stalls. The tuned app adapts, and preloads 20 s.',
  unreachable: "Can't reach the example's server. Trying again…",
};

/** Swipes beyond these are dropped while a list is on its way. */
const mostOwedSwipes = 2;

/**
 * The one with feedfit is last.
 * @type {Lane[]}
 */
let lanes = [];
let owedSwipes = 0;
let muted = true;
let reachable = true;

/** Starts a session. Both apps get the same recommender, and each has its own copy of the same link. */
function restart() {
  for (const lane of lanes) lane.close();
  const seed = Number(new URLSearchParams(location.search).get('seed')) || Math.floor(2 ** 31 * Math.random());
  lanes = (compare.checked ? [true, false] : [false]).map((tuned) => new Lane(seed, tuned, () => Number(link.value)));
  owedSwipes = 0;
  applySound();
}

/** Tells the server of the link again and again, since it forgets when it restarts. */
async function sendLinks() {
  const wasReachable = reachable;
  reachable = await Promise.all(lanes.map((lane) => lane.sendLink())).then(Boolean, () => false);
  if (reachable && !wasReachable) for (const lane of lanes) lane.recover();
}

/** Keeps the settings in the address, so that a reload or Back shows those that are in force. */
function saveSettings() {
  const url = new URL(location.href);
  url.searchParams.set('link', link.value);
  url.searchParams.set('compare', String(compare.checked));
  history.replaceState(null, '', url);
}

function showSettings() {
  const saved = new URLSearchParams(location.search);
  link.value = saved.get('link') ?? '0';
  link.selectedIndex = Math.max(0, link.selectedIndex);
  compare.checked = saved.get('compare') === 'true';
}

/** @param {1 | -1} direction */
function swipe(direction) {
  if (direction > 0) owedSwipes = Math.min(mostOwedSwipes, owedSwipes + 1);
  else if (owedSwipes > 0) owedSwipes = 0;
  else for (const lane of lanes) lane.swipe(direction);
  update();
}

/** The lanes move together, when each has a next video. */
function update() {
  for (; owedSwipes > 0 && lanes.every((lane) => lane.hasNext); owedSwipes--) for (const lane of lanes) lane.swipe(1);
  for (const lane of lanes) lane.draw();
  const text = reachable ? (compare.checked ? hints.compared : hints.alone) : hints.unreachable;
  if (hint.textContent !== text) hint.textContent = text;
  hint.classList.toggle('trouble', !reachable);
}

function togglePause() {
  const pause = !lanes.some((lane) => lane.awaitsTap);
  for (const lane of lanes) lane.setPaused(pause);
  update();
}

function toggleSound() {
  muted = !muted;
  applySound();
}

function applySound() {
  mute.ariaPressed = String(!muted);
  for (const lane of lanes) lane.feed.muted = muted || lane !== lanes.at(-1);
}

listenForGestures(/** @type {HTMLElement} */ (document.querySelector('main')), { swipe, togglePause, toggleSound });
document.getElementById('next')?.addEventListener('click', () => swipe(1));
document.getElementById('previous')?.addEventListener('click', () => swipe(-1));
mute.addEventListener('click', toggleSound);
link.addEventListener('change', () => {
  saveSettings();
  sendLinks();
});
compare.addEventListener('change', () => {
  saveSettings();
  // A fair comparison starts both apps afresh.
  if (compare.checked) restart();
  else for (const lane of lanes.splice(0, lanes.length - 1)) lane.close();
});
addEventListener('pageshow', showSettings);

showSettings();
restart();
setInterval(update, 100);
setInterval(sendLinks, 1000);
