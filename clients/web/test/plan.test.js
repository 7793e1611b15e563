// The package's side of /rerank's contract, against lists that are written here.

import { Meter } from '/feedfit/meter.js';
import {
  between,
  bufferedSeconds,
  encodeOf,
  equal,
  initials,
  newLink,
  newReportLog,
  newTickets,
  newViewer,
  openFeed,
  playedTo,
  playList,
  post,
  setLink,
  sleep,
  until,
  videoOf,
} from './helpers.js';

const renditions = Object.entries({ high: 2000, medium: 1000, low: 500 }).map(([id, bitrate_kbps]) => ({
  id,
  bitrate_kbps,
}));
const ladderOf = (...thresholds) => thresholds.map((min_kbps, i) => ({ id: renditions[i].id, min_kbps }));

export function theMeterTakesTheLowerOfTwoAverages() {
  const meter = new Meter();
  let nowMs = 0;
  const flow = (kbps, ms) =>
    meter.add({ bytes: (kbps * ms) / 8, duration_ms: ms + 40, ttfb_ms: 40 }, (nowMs += ms + 40));
  meter.add({ bytes: 0, duration_ms: 30 }, nowMs);
  equal('after a request that was cancelled at once', meter.kbps, undefined);
  flow(4000, 900_000);
  flow(1000, 3000);
  between('after a fall', meter.kbps, 2499, 2501);
  flow(1000, 900_000);
  flow(5000, 9000);
  between('after a rise', meter.kbps, 2999, 3001);

  between('from an earlier feed', new Meter(700).kbps, 699, 701);

  const shared = new Meter();
  shared.add({ bytes: 25_000, duration_ms: 400, ttfb_ms: 0 }, 400);
  shared.add({ bytes: 100_000, duration_ms: 1000, ttfb_ms: 0 }, 1000);
  between('two downloads on one link', shared.kbps, 980, 1060);
}

export async function eachSegmentIsPickedByTheLadderWhenItIsFetched() {
  const link = await newLink(40_000);
  const video = videoOf(link, 'long', {
    renditions,
    rendition: 'medium',
    ladder: ladderOf(1e9, 600, 0),
    buffer_ms: 2000,
  });
  const { feed, requests } = await playList([video]);
  await until('three are fetched', () => requests.length >= 3);
  // hls.js would rise on this link.
  equal('on a fast link', initials(requests.slice(0, 3)), 'mmm');
  await setLink(link, 400);
  await until('it falls', () => requests.at(-1).rendition === 'low');
  between('the rate', feed.measuredKbps, 0, 600);
}

export async function aHeldRequestIsPickedAgainIfTheRateHasMoved() {
  const [slow, fast] = [await newLink(40_000), await newLink(800)];
  const plan = { renditions, rendition: 'high', ladder: ladderOf(1e9, 1, 0), preload_ms: 1000 };
  // Both ask for their first segment before anything is measured.
  const { feed, requests } = await playList([
    videoOf(fast, 'short', { ...plan, rendition: 'low' }),
    videoOf(slow, 'long', plan),
  ]);
  await until('the next is preloaded', () => feed.upcoming[0].fetchedMs > 0);
  equal('the renditions', initials(requests.slice(0, 3)), 'lmm');
  await playedTo(feed, 1.5);
  const { large_switches, degraded_share, bitrate_kbps } = feed.current.viewing.metrics();
  equal('switches, and time below the best', [large_switches >= 1, degraded_share], [true, 1]);
  between('the mean bitrate', bitrate_kbps, 501, 999);
}

export async function anMP4IsPickedOnceAtItsFirstFetch() {
  const link = await newLink(40_000);
  const ladder = [
    { id: '1', min_kbps: 1e9 },
    { id: '2', min_kbps: 1 },
    { id: '3', min_kbps: 0 },
  ];
  const video = await encodeOf(link, 'mp4', { rendition: '3', ladder, buffer_ms: 4000, preload_ms: 2000 });
  const { feed, requests } = await playList([video, { ...video }]);
  await until('the next is preloaded', () => feed.upcoming[0].fetchedMs >= 1950);
  equal(initials(requests), /^lll+m/.test(initials(requests)), true);
  equal(
    'bitrates',
    [feed.current.kbps, feed.upcoming[0].kbps],
    [2, 1].map((i) => video.renditions[i].bitrate_kbps),
  );
}

export async function variantsThatStateOnlyPeaksAreMatchedByRank() {
  const means = renditions.map(({ id, bitrate_kbps }) => ({ id, bitrate_kbps: bitrate_kbps / 2 }));
  const { requests } = await playList([
    videoOf(await newLink(40_000), 'long', { renditions: means, rendition: 'high' }),
  ]);
  equal('the first', (await until('one is fetched', () => requests[0])).rendition, 'high');
}

export async function aLadderWithNoRenditionsLeavesTheChoiceToHlsJs() {
  const video = videoOf(await newLink(40_000), 'long', { ladder: ladderOf(1e9, 1e9, 0) });
  const { requests } = await playList([video]);
  await until('the quality rises', () => /^l+[mh]/.test(initials(requests)));
}

export async function aVariantThatFailsGivesWayToAnother() {
  const video = videoOf(await newLink(40_000), 'short', { renditions, rendition: 'high', ladder: ladderOf(1, 1, 0) });
  const xhrSetup = (xhr, url) => xhr.open('GET', url.replace(/high-\d/, 'gone'));
  const { feed } = await playList([video], { hlsConfig: { xhrSetup } });
  await until('it is whole', () => bufferedSeconds(feed.current.element) > 1.9);
}

export async function thePlansBufferComesBeforeTheTreatments() {
  const video = videoOf(await newLink(40_000), 'long', { buffer_ms: 2000, treatment: 't' });
  const { feed, requests } = await playList([video], { treatments: { t: { forward_buffer_ms: 20_000 } } });
  await playedTo(feed, 1.5);
  await until('it has fetched more', () => requests.length >= 4);
  between('the furthest that a request began ahead', Math.max(...requests.map((r) => r.number - r.position)), 1, 2);
}

export async function aShortBufferStillLetsTheQualityRise() {
  const plan = { renditions, ladder: ladderOf(1, 1, 0), buffer_ms: 2000, treatment: 't' };
  const treatments = { t: { up_switch_buffer_ms: 8000 } };
  const { requests } = await playList([videoOf(await newLink(40_000), 'long', plan)], { treatments });
  await until('it rises', () => /^l{2,}h/.test(initials(requests)));
}

export async function thePlayerIsDescribedByWhatItHasPlayed() {
  const link = await newLink(40_000);
  const lists = [[await encodeOf(link, 'hls-4', { group: 'a' })], [await encodeOf(link, 'mp4')], []];
  const asked = [];
  const feed = openFeed({
    player: { preload_count: 1 },
    async nextList(request) {
      asked.push(request);
      if (asked.length === 2) await until('the playlist is read', () => feed.current.segmentMs > 0);
      return { videos: lists.shift() };
    },
  });
  await until('it has asked three times', () => asked.length === 3);
  equal('at first', asked[0].player, { segment_ms: 2000, picks: 'each_segment', preload_count: 1 });
  equal('after an MP4', asked[2].player, { segment_ms: 1000, picks: 'at_start', preload_count: 1 });
  equal('the segment', feed.current.segmentMs, 4000);
  equal('the group', asked[2].queued[0].group, 'a');
}

export async function otherKindsAreQueuedAsFeedfitTakesThem() {
  const [viewer, answers] = [await newViewer(1), []];
  const link = await newLink(40_000);
  const lists = [
    [{ kind: 'image', url: `${link}/odd/image.png`, size_bytes: 20_000 }],
    [{ kind: 'live', url: `/served/live-${Date.now()}/long/master.m3u8`, renditions }],
    [{ kind: 'external', group: 'ads' }],
    [],
  ];
  const feed = openFeed({
    async nextList(request) {
      const { planned } = await post(`${viewer}/list`, request);
      answers.push([planned, ...request.queued.map(({ kind }) => kind)].join());
      return { videos: lists.shift() };
    },
  });
  await until('there is a third place', () => feed.upcoming.length === 2);
  feed.next();
  await until('it has asked again', () => answers.length === 4);
  equal('answers', answers, ['true', 'true,image', 'true,image,live', 'true,live,external']);
}

export async function onlyThePreloadCountIsPreloaded() {
  const link = await newLink(40_000);
  for (const preload_count of [0, 5]) {
    const { feed } = await playList(
      Array.from({ length: 8 }, () => videoOf(link, 'short')),
      { player: { preload_count } },
    );
    feed.next();
    await playedTo(feed, 0.05);
    equal('upcoming', feed.upcoming.length, preload_count);
    feed.close();
  }
}

export async function anAsSentListIsPlayedWithTheAppsOwnSettings() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const videos = tickets
    .slice(0, 2)
    .map((ticket) => videoOf(link, 'long', { rendition: undefined, treatment: 't', ticket }));
  const own = { preload_ms: 6000, start_bitrate_kbps: 1500, max_bitrate_kbps: 1500, forward_buffer_ms: 2000 };
  const treatments = { t: { start_bitrate_kbps: 300 } };
  const { feed, requests } = await playList(videos, { strategy: 'as_sent', treatments, own, reportUrl: log.url });
  await until('the next is preloaded', () => feed.upcoming[0].fetchedMs === 6000);
  await playedTo(feed, 0.1);
  equal(
    'the first, and any above the cap',
    [requests[0].rendition, initials(requests).includes('h')],
    ['medium', false],
  );
  between('the buffer', feed.current.aheadMs, -100, 3000);
  feed.close();
  await until('it is reported', async () => (await log.plays()).some(({ watch_ms }) => watch_ms > 0));
}

/** Plays lists of eight that expect some rate on a link of 2,000 kbit/s, until four videos have been fetched. */
async function playExpecting(kbps, replan) {
  const [link, asked] = [await newLink(2000), []];
  const feed = openFeed({
    replan,
    async nextList({ queued }, _, replaced) {
      const number = asked.push({ queued: queued.length, replaced: replaced.map(({ id }) => id) });
      const videos = Array.from({ length: 8 }, (_, i) =>
        videoOf(link, 'short', { id: `${number}.${i}`, preload_ms: 2000 }),
      );
      return { videos, bandwidth: { kbps } };
    },
  });
  await until('four are fetched', () => feed.upcoming[2]?.fetchedMs === 2000);
  await sleep(600);
  return { feed, asked };
}

export async function itAsksAgainOnceWhenTheRateIsFarFromThePlans() {
  const [far, near, unwilling] = await Promise.all([
    playExpecting(100_000, true),
    playExpecting(1500, true),
    playExpecting(100_000, false),
  ]);
  equal('lists', [far.asked.length, near.asked.length, unwilling.asked.length], [2, 1, 1]);
  const { queued, replaced } = far.asked[1];
  between('the places that stay', queued, 2, 4);
  equal('the places that go', [replaced.length, replaced.at(-1)], [8 - queued, '1.7']);
  const ids = [];
  while (ids.length < 5 && far.feed.next()) ids.push(far.feed.current.video.id);
  equal(`${ids} goes on to the new list`, [ids[0], ids.includes('2.0'), ids.includes('1.4')], ['1.1', true, false]);
}
