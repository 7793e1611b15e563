// The kinds of media that teams have, and those that cannot be played.

import {
  between,
  bufferedSeconds,
  encodeOf,
  equal,
  newLink,
  newReportLog,
  newTickets,
  playedTo,
  playList,
  sleep,
  stretchTimeouts,
  sum,
  until,
  videoOf,
} from './helpers.js';

const fileOf = (url, duration_ms = 4000) => ({ url, duration_ms, size_bytes: 200_000 });
const hasLoaded = (library) => performance.getEntriesByType('resource').some(({ name }) => name.includes(library));

export async function anMP4IsPreloadedInItsRenditionWithTrueByteCounts() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const plans = [{ rendition: 3, buffer_ms: 2000 }, { rendition: 2, preload_ms: 4000 }, { preload_ms: 0 }];
  const videos = await Promise.all(plans.map((plan, i) => encodeOf(link, 'mp4', { ...plan, ticket: tickets[i] })));
  const { feed, requests } = await playList(videos, { reportUrl: log.url });
  await playedTo(feed, 0.1);
  feed.pause();
  const [preloaded, untouched] = feed.upcoming;
  await until('all is fetched', () => bufferedSeconds(preloaded.element) > 3.8 && !feed.current.fetching);
  await sleep(300);
  between('the preload', preloaded.fetchedMs, 3950, 4600);
  between('the buffer', feed.current.aheadMs, 1900, 3600);
  equal('bytes with no preload', untouched.bytes, 0);
  equal('libraries', [hasLoaded('mp4box'), hasLoaded('hls')], [true, false]);

  feed.close();
  await until('both are reported', async () => (await log.plays()).length === 2);
  const asked = (name) => sum(requests.filter(({ rendition }) => rendition === name).map(({ bytes }) => bytes));
  const [play, preload] = await log.plays();
  equal('bytes', [play.bytes, preload.bytes, asked('high')], [asked('low'), asked('medium'), 0]);
  equal('downloads', sum((await log.downloads()).map(({ bytes }) => bytes)), play.bytes + preload.bytes);
  equal('quality', [play.bitrate_kbps, play.degraded_share], [videos[0].renditions[2].bitrate_kbps, 1]);
}

export async function otherFormsOfMP4PlayToTheirEndAndLoop() {
  const link = await newLink(40_000);
  const urls = ['index-last.mp4', 'fragmented.mp4', 'silent.mp4', 'trimmed.mp4', 'quicktime.mov'].map(
    (name) => `${link}/odd/${name}`,
  );
  // The last one's server ignores ranges.
  const { feed } = await playList([...urls, '/served/whole/odd/index-last.mp4'].map((url) => fileOf(url)));
  do {
    const { element, video } = feed.current;
    await until(`${video.url} is whole`, () => bufferedSeconds(element) > 3.9 && !feed.current.wantsSegment);
    await playedTo(feed, 0.01);
    between(`the start of ${video.url}`, element.buffered.start(0), 0, 0.1);
    element.currentTime = 3.8;
    await until(`${video.url} loops`, () => element.currentTime > 0 && element.currentTime < 3);
    const size = (await (await fetch(video.url)).arrayBuffer()).byteLength;
    between(`bytes of ${video.url}`, feed.current.bytes, 0.98 * size, 1.05 * size);
  } while (feed.next());
}

export async function anMP4WhoseStartTheBrowserDroppedIsFetchedAgain() {
  const buffers = [];
  let source;
  const { addSourceBuffer } = MediaSource.prototype;
  MediaSource.prototype.addSourceBuffer = function (type) {
    source = this;
    return buffers[buffers.push(addSourceBuffer.call(this, type)) - 1];
  };
  const { feed } = await playList([fileOf(`${await newLink(40_000)}/odd/index-last.mp4`)]);
  const { element } = feed.current;
  await until('it is whole', () => source?.readyState === 'ended');
  feed.pause();
  element.currentTime = 3;
  await until('it is there', () => !element.seeking);
  for (const buffer of buffers) buffer.remove(0, 1.9);
  await until('its start is gone', () => buffers.every(({ updating }) => !updating));
  element.currentTime = 0;
  feed.play();
  await playedTo(feed, 0.2);
}

export async function anMP4PlaysOnThroughAFailedRequest() {
  let requests = 0;
  const flaky = (url, init) => (++requests === 3 ? Promise.reject(new TypeError('Failed to fetch')) : fetch(url, init));
  const { feed } = await playList([fileOf(`${await newLink(40_000)}/odd/silent.mp4`)], { fetch: flaky });
  await until('it is whole', () => bufferedSeconds(feed.current.element) > 3.9);
}

export async function aHeldRequestForALongSegmentIsNotTakenForAStuckOne() {
  // A segment takes over 2 s, and is held until 1 s is left.
  const video = await encodeOf(await newLink(4000), 'hls-4', { rendition: 1, buffer_ms: 1000 });
  const { feed, requests } = await playList([video]);
  const { hls } = feed.current;
  let aborts = 0;
  hls.on('hlsFragLoadEmergencyAborted', () => aborts++);
  // hls.js measures a segment once it is buffered, which on a busy machine may be after it has begun to play.
  await new Promise((resolve) =>
    hls.on('hlsFragBuffered', (_, { frag }) => frag.type === 'main' && frag.sn === 0 && resolve()),
  );
  const estimate = hls.bandwidthEstimate;
  await until('the second is let go', () => requests.length === 2);
  equal("aborts, and hls.js's estimate", [aborts, hls.bandwidthEstimate], [0, estimate]);
}

export async function theSafeBufferGrowsWithTheSegment() {
  stretchTimeouts();
  const [link, other] = [await newLink(40_000), await newLink(40_000)];
  const videos = [await encodeOf(link, 'hls-6', { rendition: 3 }), await encodeOf(other, 'hls-6', { rendition: 3 })];
  const { feed, requests } = await playList(videos);
  feed.pause();
  await until('the next is preloaded', () => feed.upcoming[0].fetchedMs > 0);
  equal(
    'the order',
    requests.slice(0, 3).map(({ url }) => Number(url.includes(other))),
    [0, 0, 1],
  );
}

export async function soundIsPreloadedNoFurtherThanItsPicture() {
  const link = await newLink(40_000);
  const videos = [
    fileOf(`${link}/odd/muxed.m3u8`),
    await encodeOf(link, 'hls-2', { preload_ms: 4000 }),
    await encodeOf(await newLink(40_000), 'hls-2', { preload_ms: 0 }),
  ];
  const { feed } = await playList(videos);
  await playedTo(feed, 0.1);
  await until('the next is preloaded', () => bufferedSeconds(feed.upcoming[0].element) > 3.8);
  await sleep(300);
  const sounds = performance.getEntriesByType('resource').filter(({ name }) => /sound-\d/.test(name));
  equal('segments of sound', sounds.length, 2);
  equal('libraries', [hasLoaded('mp4box'), hasLoaded('hls')], [false, true]);
}

export async function soundDoesNotPlayOnUnderAFrozenPicture() {
  const link = await newLink(40_000);
  const video = await encodeOf(link, 'hls-2', { buffer_ms: 1000 });
  // The second segment of the picture takes long, and its sound does not.
  const slow = await newLink(100);
  const xhrSetup = (xhr, url) => xhr.open('GET', /(high|medium|low)-1/.test(url) ? url.replace(link, slow) : url);
  const { feed } = await playList([video], { hlsConfig: { xhrSetup } });
  const { element, viewing } = feed.current;
  await until('it stalls at the end of its picture', () => viewing.state === 'stalled' && element.currentTime > 1.5);
  between('its position', element.currentTime, 1.5, 2.2);
}

export async function aPlaylistThatStartsLatePlaysFromThereAndLoops() {
  const late = { ...fileOf('/served/late/hls-2/master.m3u8', 30_000), preload_ms: 2000, treatment: 't' };
  const treatments = { t: { start_buffer_ms: 1500, forward_buffer_ms: 10_000 } };
  const { feed, requests } = await playList([late, { ...late }], { treatments });
  await playedTo(feed, 25.1);
  await until('the next is preloaded', () => feed.upcoming[0].fetchedMs >= 2000);
  equal('the earliest segment', Math.min(...requests.map(({ number }) => number)), 12);
  feed.next();
  await playedTo(feed, 25.1);
  const { element } = feed.current;
  element.playbackRate = 4;
  await until('it loops', () => element.currentTime > 0.2 && element.currentTime < 20);
}

export async function aLiveStreamPlaysNearItsEdgeAndIsNotPreloaded() {
  const since = Date.now() - 4000;
  const url = `/served/live-${since}/long/master.m3u8`;
  // The second does not say that it is live.
  const videos = [{ kind: 'live', url }, fileOf(url, 20_000)].map((video) => ({ ...video, treatment: 't' }));
  const { feed, requests } = await playList(videos, {
    treatments: { t: { start_buffer_ms: 500, forward_buffer_ms: 2000 } },
  });
  for (const move of ['next', 'previous', 'close']) {
    const { viewing } = feed.current;
    await until('it plays', () => viewing.metrics().watch_ms > 1200);
    between('the first segment', requests[0].number, 4 + 2, 20);
    if (move === 'next') equal('preloaded', feed.upcoming[0].fetchedMs, 0);
    requests.length = 0;
    feed[move]();
  }
}

export async function anImageIsShownAndAnExternalPlaceIsKept() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const image = {
    kind: 'image',
    url: `${link}/odd/image.png`,
    size_bytes: 20_000,
    preload_ms: 0,
    preload_bytes: 20_000,
  };
  const videos = [image, { kind: 'external' }, image, videoOf(link, 'short')].map((v, i) => ({
    ...v,
    ticket: tickets[i],
  }));
  const { feed } = await playList(videos, { reportUrl: log.url });
  const { element, viewing } = feed.current;
  await until('it is watched', () => viewing.metrics().watch_ms > 100);
  const size = (await (await fetch(element.poster)).blob()).size;
  await until('the other is preloaded', () => feed.upcoming[1].fetchedMs > 0);
  const states = [0, 1].map(() => feed.next() && feed.current.viewing.state);
  equal('states on arrival', states, ['playing', 'playing']);
  await sleep(20);
  feed.next();
  await playedTo(feed, 0.1);
  feed.close();
  await until('all are reported', async () => (await log.plays()).length === 3);
  const plays = await log.plays();
  equal('tickets', plays.map(({ ticket }) => tickets.indexOf(ticket)).sort(), [0, 2, 3]);
  const first = plays.find(({ ticket }) => ticket === tickets[0]);
  equal('the first', [first.bytes, first.outcome, first.startup_ms >= 40], [size, 'played', true]);
}

/** Shows each video in a feed of its own. Each must give one error that matches, and be reported as one. */
async function checkFailures(cases) {
  const notes = await Promise.all(
    cases.map(async ([video, cause]) => {
      const [[ticket], log, errors] = [await newTickets(), newReportLog(), []];
      const options = {
        reportUrl: log.url,
        onShow: (clip) => document.body.append(clip.element),
        onError: (e) => errors.push(e),
      };
      const { feed } = await playList([{ ...video, ticket }], options);
      await until(`${video.url} fails`, () => errors.length > 0);
      const { bytes } = feed.current;
      feed.close();
      const [play] = await until('it is reported', async () => (await log.plays()).length > 0 && log.plays());
      const note = `${video.url} after ${play.startup_ms + play.stall_ms} ms: ${errors.map((error) => error.message)}`;
      equal(note, [errors.length, cause.test(errors[0].message), play.outcome], [1, true, 'error']);
      between(`bytes of ${video.url}`, bytes, 0, 2_000_000);
      if (/\/\d{3}\//.test(video.url)) equal(`downloads of error pages`, await log.downloads(), []);
      return note;
    }),
  );
  return notes.join('\n');
}

export const anMP4OrImageThatCannotBePlayedIsAnError = () =>
  checkFailures([
    [fileOf('/served/404/mp4/low.mp4'), /HTTP 404/],
    [fileOf('/served/503/mp4/low.mp4'), /HTTP 503/],
    [fileOf('/served/junk/mp4/low.mp4'), /is not an MP4/],
    [fileOf('/served/cut/mp4/low.mp4'), /is cut short/],
    [fileOf('/served/plainly/odd/sound.mp4'), /has no video/],
    [fileOf('/served/plainly/odd/unsupported.mp4'), /mp4v.*cannot play/],
    [fileOf('/served/blank/odd/silent.mp4'), /cannot (be )?play/],
    [{ kind: 'image', url: '/served/junk/odd/image.png' }, /not an image/],
  ]);

export async function aRetryCancelledAfterAnErrorPageIsNoDownload() {
  const [[ticket], log] = [await newTickets(), newReportLog()];
  let tries = 0;
  const { feed } = await playList([{ ...fileOf('/busy.mp4'), ticket }], {
    reportUrl: log.url,
    onError() {},
    fetch: async () => (++tries === 1 ? new Response('', { status: 503 }) : new Promise(() => {})),
  });
  await until('it tries again', () => tries > 1);
  await sleep(20);
  feed.close();
  await until('it is reported', async () => (await log.plays()).length > 0);
  equal('downloads', await log.downloads(), []);
}

export const aPlaylistThatCannotBePlayedIsAnError = () =>
  checkFailures([
    [fileOf('/served/403/short/master.m3u8'), /403/],
    [fileOf('/served/503/short/low.m3u8'), /503/],
    [fileOf('/served/junk/odd/muxed.m3u8'), /./],
    [fileOf('/served/blank/short/low.m3u8'), /./],
    [fileOf('/served/nameless/7'), /format: 'mp4'/],
  ]);

export async function anMP4WithNoExtensionPlaysByItsFormat() {
  const { feed } = await playList([{ ...fileOf('/served/nameless/7', 30_000), format: 'mp4' }]);
  await playedTo(feed, 0.1);
}
