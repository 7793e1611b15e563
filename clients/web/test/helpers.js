// `go test ./examples/swipe` runs every export of the test files in Chromium, against a real feedfit.
// Its server has the example's routes, with this media behind each viewer's link:
//   long/, short/   HLS of 20 s and 2 s, in segments of 1 s, at a steady 500, 1,000 and 2,000 kbit/s
//   mp4/, hls-2/, hls-4/, hls-6/   one ordinary encode of 30 s, of variable bitrate and with sound
//   odd/            other forms of its first seconds, and an image
// And these:
//   /FORMAT/viewers/…      lists of the ordinary encode
//   /served/MANNER/FILE    the media, as `serveInAManner` says
//   /catalogue             the built-in treatments
//   /reports/NAME          a /report that keeps a log. Each ?fail=STATUS fails one request first.

import { Feed } from 'feedfit';

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Says how long some work took, in milliseconds. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Runs a test, which also fails on any uncaught error or past a time limit. It may return a note. */
export async function run(test, limitMs = 120_000) {
  const faults = new Promise((_, reject) => {
    addEventListener('error', (event) => reject(event.error));
    addEventListener('unhandledrejection', (event) => reject(event.reason));
    setTimeout(() => reject(new Error('timed out')), limitMs);
  });
  return (await Promise.race([faults, test()])) ?? '';
}

export function equal(what, got, want) {
  if (JSON.stringify(got) !== JSON.stringify(want)) {
    throw new Error(`${what}: got ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
  }
}

export function between(what, got, low, high) {
  if (!(got >= low && got <= high)) throw new Error(`${what}: got ${got}, want ${low} to ${high}`);
}

/** A condition that is a promise asks a server, and so is tried less often. */
export async function until(what, condition) {
  for (const end = performance.now() + 30_000; performance.now() < end; ) {
    const answer = condition();
    const value = await answer;
    if (value) return value;
    await sleep(answer instanceof Promise ? 100 : 25);
  }
  throw new Error(`never saw that ${what}`);
}

/** The feed keeps the link for a player only briefly, and a busy machine may need longer. */
export function stretchTimeouts() {
  const { setTimeout } = window;
  window.setTimeout = (callback, ms) => setTimeout(callback, ms >= 300 ? 20 * ms : ms);
}

export async function post(path, body, signal) {
  const answer = await fetch(path, { method: 'POST', body: JSON.stringify(body), signal });
  if (!answer.ok) throw new Error(await answer.text());
  return answer.json();
}

/** Gives the path of a new viewer, on a steady link. */
export async function newViewer(kbps) {
  const viewer = `/viewers/${crypto.randomUUID()}`;
  await post(`${viewer}/link`, { kbps });
  return viewer;
}

/** Gives real tickets, of one new client. */
export async function newTickets() {
  return (await post(`${await newViewer(1)}/list`, {})).videos.map((video) => video.ticket);
}

export function newReportLog(...failures) {
  const path = `/reports/${crypto.randomUUID()}`;
  const read = async () => (await fetch(path)).json();
  const taken = async (field) =>
    (await read()).filter(({ status }) => status === 200).flatMap(({ body }) => body[field]);
  return {
    url: `${path}?${failures.map((status) => `fail=${status}`).join('&')}`,
    read,
    plays: () => taken('plays'),
    downloads: () => taken('downloads'),
    skippedPlays: async () =>
      (await read()).flatMap(({ receipt }) => receipt.skipped).filter(({ field }) => field.startsWith('plays')),
  };
}

/** Gives the folder of the fixed clips, behind a new link. */
export async function newLink(kbps) {
  return `${await newViewer(kbps)}/media`;
}

export const setLink = (link, kbps) => post(link.replace(/media$/, 'link'), { kbps });

/** Lists the ordinary encode, with its renditions and no plan. Their ids are 1 to 3, from the best. */
export async function encodeOf(link, format, fields = {}) {
  const [{ url, duration_ms, renditions }] = (await post(`/${format}${link.replace(/media$/, 'list')}`, {})).videos;
  return { url, duration_ms, renditions, ...fields };
}

/** Lists a fixed clip, in its lowest rendition unless a bitrate is given. */
export function videoOf(link, clip, fields = {}) {
  const seconds = { long: 20, short: 2 }[clip];
  const kbps = fields.bitrate_kbps ?? 500;
  const rendition = { 500: 'low', 1000: 'medium', 2000: 'high' }[kbps];
  return {
    url: `${link}/${clip}/master.m3u8`,
    duration_ms: 1000 * seconds,
    size_bytes: 125 * kbps * seconds,
    rendition,
    ...fields,
  };
}

export function openFeed(options) {
  return new Feed({
    reportUrl: '/report',
    onShow: (clip) => document.body.replaceChildren(clip.element),
    onError: (error) => reportError(error),
    ...options,
  });
}

/** Plays one list. `requests` has each request for a segment, or for a range of an MP4, as the browser saw it. */
export async function playList(videos, { treatments, strategy, ...options } = {}) {
  const lists = [{ videos, treatments, strategy }];
  const requests = [];
  const note = (url, fields) => {
    const { currentTime: position, buffered } = feed.current?.element ?? {};
    const ahead = buffered && bufferedSeconds({ buffered }) - position;
    requests.push({ url, startedAt: performance.now(), position, ahead, ...fields });
    return requests.at(-1);
  };
  const xhrSetup = (xhr, url) => {
    const [, rendition, number] = /(high|medium|low)-(\d+)\.m4s/.exec(url) ?? [];
    if (!rendition) return;
    const request = note(url, { rendition, number: Number(number) });
    xhr.addEventListener('progress', ({ loaded }) => {
      request.bytes = loaded;
    });
    xhr.addEventListener('abort', () => {
      request.cancelled = true;
    });
    xhr.addEventListener('readystatechange', () => {
      if (xhr.readyState === xhr.DONE) request.endedAt = performance.now();
    });
  };
  const feed = openFeed({
    nextList: async () => lists.shift() ?? { videos: [] },
    fetch(url, init) {
      const [from, to] = init.headers.Range?.match(/\d+/g).map(Number) ?? [];
      note(url, { rendition: /(\w+)\.\w+$/.exec(url)?.[1], from, bytes: to + 1 - from });
      return fetch(url, init);
    },
    ...options,
    hlsConfig: { xhrSetup, ...options.hlsConfig },
  });
  await until('a video is shown', () => feed.current);
  return { feed, requests };
}

export const initials = (requests) => requests.map(({ rendition }) => rendition[0]).join('');

/** It also waits for the viewing to have seen the video play, since the element's events may come late. */
export const playedTo = (feed, seconds) =>
  until(`${seconds} s played`, () => {
    const { element, viewing } = feed.current;
    return element.currentTime >= seconds && viewing.metrics().watch_ms > 0;
  });

export const bufferedSeconds = ({ buffered }) => (buffered.length > 0 ? buffered.end(buffered.length - 1) : 0);
