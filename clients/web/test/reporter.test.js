// The reporter alone, as another player would use it.

import Hls from 'hls.js';

import { Reporter } from '/feedfit/reporter.js';
import { between, bufferedSeconds, equal, newLink, newReportLog, newTickets, sleep, timed, until } from './helpers.js';

const isSegment = (url) => url.includes('.m4s');
const someDownload = { bytes: 100_000, duration_ms: 500, ttfb_ms: 40 };

async function newReporter(isMedia, ...failures) {
  const log = newReportLog(...failures);
  const reporter = new Reporter(log.url, isMedia);
  const tickets = await newTickets();
  reporter.ticket = tickets[0];
  return { reporter, log, tickets };
}

function newElement(muted) {
  return document.body.appendChild(Object.assign(document.createElement('video'), { muted }));
}

function load(element, url) {
  const hls = new Hls();
  hls.attachMedia(element);
  hls.loadSource(url);
  return hls;
}

export async function resourceTimingCountsOnlyWhatItKnows() {
  const [link, slow] = [await newLink(2000), await newLink(100)];
  const { reporter, log } = await newReporter(isSegment);
  const began = performance.now();
  const answer = await fetch(`${link}/long/medium-1.m4s`);
  const answeredMs = performance.now() - began;
  const bytes = (await answer.arrayBuffer()).byteLength;
  const wholeMs = performance.now() - began;

  const cut = new AbortController();
  await (await fetch(`${slow}/long/high-1.m4s`, { signal: cut.signal })).body.getReader().read();
  cut.abort();
  await (await fetch(`${link}/long/master.m3u8`)).text();
  const native = newElement(true);
  native.src = `${link}/long/low-1.m4s`;
  await until('the element has fetched', () => native.error);
  await sleep(200);

  equal('taken', await reporter.flush(), true);
  reporter.close();
  const downloads = await log.downloads();
  equal(
    'sizes',
    downloads.map((download) => download.bytes),
    [bytes],
  );
  // Each time is at least what the link takes, and at most what the page saw. The clocks are a little coarse.
  between('the first byte', downloads[0].ttfb_ms, 39, answeredMs + 1);
  between('the whole', downloads[0].duration_ms, 39 + (8 * bytes) / 2000, wholeMs + 1);
}

export async function aServiceWorkerHidesSizesButNotThePlayersOwnCounts() {
  // The worker's scope is one page, so that it serves no other test.
  const scope = `/test/?${crypto.randomUUID()}`;
  const registration = await navigator.serviceWorker.register('/test/worker.js', { scope });
  await until('the worker is active', () => registration.active?.state === 'activated');
  const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src: scope }));
  await new Promise((resolve) => frame.addEventListener('load', resolve));
  const page = frame.contentWindow;
  equal('controlled', page.navigator.serviceWorker.controller !== null, true);

  const [link, [ticket], log] = [await newLink(8000), await newTickets(), newReportLog()];
  const { Reporter: FrameReporter } = await page.eval("import('/feedfit/reporter.js')");
  const reporter = Object.assign(new FrameReporter(log.url, isSegment), { ticket });
  const [fetched, cached] = [`${link}/long/medium-1.m4s`, `${link}/long/low-1.m4s`];
  await (await caches.open('clips')).add(cached);
  const sizes = [];
  for (const url of [fetched, cached]) {
    const began = performance.now();
    sizes.push((await (await page.fetch(url)).arrayBuffer()).byteLength);
    reporter.download({ bytes: sizes.at(-1), duration_ms: performance.now() - began }, url);
  }
  await until(
    'both have timings',
    () => page.performance.getEntriesByType('resource').filter((e) => isSegment(e.name)).length === 2,
  );
  await reporter.flush();
  equal(
    'sizes',
    (await log.downloads()).map((download) => download.bytes),
    [sizes[0]],
  );
}

export async function aReusedElementIsNotReadyForItsNextClip() {
  const [fast, slow] = [await newLink(40_000), await newLink(500)];
  const { reporter, log, tickets } = await newReporter();
  const element = newElement(true);
  const hls = load(element, `${fast}/long/low.m3u8`);
  reporter.watch(element, tickets[0]);
  await element.play();
  await sleep(50);
  await until('it is well ahead', () => bufferedSeconds(element) > 5 && element.readyState >= element.HAVE_FUTURE_DATA);

  const shownAt = performance.now();
  const viewing = reporter.watch(element, tickets[1]);
  await sleep(300);
  hls.destroy();
  const next = load(element, `${slow}/long/low.m3u8`);
  element.play();
  await new Promise((resolve) => element.addEventListener('playing', resolve));
  const waitedMs = performance.now() - shownAt;
  // The link is slow, so a busy machine may keep the test here until the clip really stalls.
  let stalls = 0;
  element.addEventListener('waiting', () => stalls++);
  const stayedMs = await timed(() => sleep(200));
  viewing.leave();
  viewing.leave();
  const stallsSeen = stalls;
  next.destroy();

  await reporter.flush();
  const [first, second, ...more] = await log.plays();
  equal('plays', [first.ticket, second.ticket, second.stalls, more], [tickets[0], tickets[1], stallsSeen, []]);
  between('start-up', second.startup_ms, Math.max(1200, waitedMs - 100), waitedMs + 100);
  between('the time after that', second.watch_ms + second.stall_ms, stayedMs - 2, stayedMs + 100);
}

/** Gives an element that is playing, and a way to fire events at it as a busy page would get them: after the fact. */
async function playingElement() {
  const element = newElement(true);
  load(element, `${await newLink(40_000)}/long/low.m3u8`);
  element.play();
  await until('it plays', () => element.currentTime > 0 && element.readyState >= element.HAVE_FUTURE_DATA);
  return { element, fire: (...types) => types.forEach((type) => element.dispatchEvent(new Event(type))) };
}

const eventsOfALoop = ['seeking', 'waiting', 'seeked', 'playing'];

export async function aSeekWhoseEventsComeLateIsNoStall() {
  const { reporter } = await newReporter();
  const { element, fire } = await playingElement();
  const viewing = reporter.watch(element, undefined);
  fire(...eventsOfALoop);
  equal('stalls after the seek', viewing.metrics().stalls, 0);
  fire('waiting');
  equal('a stall after that', [viewing.metrics().stalls, viewing.state], [1, 'stalled']);
}

export async function theLastClipDoesNotStartTheNextByPlayingOn() {
  const { reporter } = await newReporter();
  const { element, fire } = await playingElement();
  for (const events of [['waiting', 'playing'], eventsOfALoop]) {
    const viewing = reporter.watch(element, undefined);
    fire(...events, 'emptied');
    equal(`after ${events}`, [viewing.state, viewing.metrics().stalls], ['starting', 0]);
  }
}

export async function aBlockedElementIsNotStartingUp() {
  const { reporter, tickets } = await newReporter();
  const element = newElement(false);
  const link = await newLink(40_000);
  const shownAt = performance.now();
  const viewing = reporter.watch(element, tickets[0]);
  const hls = load(element, `${link}/long/low.m3u8`);
  equal('refused', await element.play().catch((error) => error.name), 'NotAllowedError');
  await until('it could play', () => element.readyState >= element.HAVE_FUTURE_DATA);
  await until('the viewing has seen that', () => viewing.state === 'idle');
  const blockedMs = await timed(() => sleep(1000));
  element.muted = true;
  await element.play();
  // The playlist and then a segment each take a round trip of 40 ms.
  between('start-up', viewing.metrics().startup_ms, 80, performance.now() - shownAt - blockedMs + 1);
  hls.destroy();
}

export async function aVideoThatNeverPlayedOrKeptAnyoneWaitingIsNoPlay() {
  const { reporter, tickets } = await newReporter();
  const element = newElement(false);
  load(element, `${await newLink(40_000)}/short/low.m3u8`);
  await until('it could play', () => element.readyState >= element.HAVE_FUTURE_DATA);
  reporter.watch(element, tickets[0]).leave();
  equal('sent', await reporter.flush(), false);
}

export async function retriesAsTheAPISays() {
  const { reporter, log, tickets } = await newReporter(undefined, 429, 0);
  reporter.download(someDownload);
  reporter.watch(newElement(true), tickets[1]).leave();
  equal('taken', [await reporter.flush(), await reporter.flush()], [false, false]);
  const tries = await until('the third try', async () => (await log.read()).length === 3 && log.read());
  between('the wait after Retry-After: 3', tries[1].atMs - tries[0].atMs, 3000, 30_000);
  between('the wait after no answer', tries[2].atMs - tries[1].atMs, 2000, 30_000);
  between('the age', tries[2].body.downloads[0].age_ms, 5000, 60_000);
  equal('the last', [tries[2].body.plays.length, tries[2].receipt], [1, { skipped: [] }]);
  equal('what is left', await reporter.flush(), false);
}

export async function dropsAReportThatIsRefused() {
  const { reporter, log } = await newReporter();
  reporter.ticket = 'forged';
  reporter.download(someDownload);
  equal('taken', [await reporter.flush(), await reporter.flush()], [false, false]);
  await sleep(2200);
  equal(
    'statuses',
    (await log.read()).map(({ status }) => status),
    [401],
  );
}

export async function keepsOnlyTheNewestWhileItCannotSend() {
  const { reporter, log, tickets } = await newReporter(undefined, 503);
  reporter.download(someDownload);
  await reporter.flush();
  const element = newElement(true);
  for (let i = 1; i <= 1000; i++) {
    reporter.download({ ...someDownload, bytes: 100_000 + i });
    reporter.watch(element, `${tickets[1]}${i}`).leave();
  }
  reporter.ticket = tickets[0];
  const [, { body }] = await until('the retry', async () => (await log.read()).length === 2 && log.read());
  equal('kept', [body.downloads.length, body.downloads.at(-1).bytes, body.plays.length], [128, 101_000, 50]);
  between("a report's size", JSON.stringify(body).length, 1, 32_000);
}

export async function reportsFromAPageThatIsClosing() {
  const [[ticket], log] = [await newTickets(), newReportLog()];
  const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src: '/test/' }));
  await new Promise((resolve) => frame.addEventListener('load', resolve));
  const { Reporter: FrameReporter } = await frame.contentWindow.eval("import('/feedfit/reporter.js')");
  new FrameReporter(log.url).watch(frame.contentDocument.createElement('video'), ticket);
  frame.src = 'about:blank';
  await until('the play arrives', async () => (await log.plays()).length === 1);
}
