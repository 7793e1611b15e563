import {
  between,
  bufferedSeconds,
  encodeOf,
  equal,
  newLink,
  newReportLog,
  newTickets,
  openFeed,
  playedTo,
  playList,
  sleep,
  stretchTimeouts,
  sum,
  timed,
  until,
  videoOf,
} from './helpers.js';

export async function fetchesOneSegmentAtATimeInThePlannedOrder() {
  stretchTimeouts();
  // Each video has a link of its own, which tells their requests apart, and would let them overlap.
  const links = await Promise.all([0, 1, 2, 3, 4].map(() => newLink(40_000)));
  const plan = [
    {},
    { preload_ms: 2000, bitrate_kbps: 2000 },
    { preload_ms: 0 },
    { preload_ms: 4000, bitrate_kbps: 1000 },
    {},
  ];
  const { feed, requests } = await playList(plan.map((fields, i) => videoOf(links[i], 'long', fields)));
  feed.pause();
  await until('the first video is whole', () => bufferedSeconds(feed.current.element) > 19.5);
  const placeOf = ({ url }) => links.findIndex((link) => url.includes(link));
  equal(
    'the order',
    requests
      .map(placeOf)
      .join('')
      .replace(/0{17,}$/, '0…'),
    '0001133330…',
  );
  equal('the first rendition', requests[0].rendition, 'low');
  equal(
    'the preloads',
    requests
      .filter(placeOf)
      .map((r) => r.rendition[0])
      .join(''),
    'hhmmmm',
  );
  equal(
    'overlaps',
    requests.filter((r, i) => i > 0 && r.startedAt < requests[i - 1].endedAt),
    [],
  );

  feed.next();
  await until('the window moves on', () => requests.filter((r) => placeOf(r) === 4).length === 3);
  equal('preloads fetched again', requests.filter((r) => placeOf(r) === 1 && r.number < 2).length, 2);
}

export async function aSwipeCancelsTheFetchAndReportsItsBytes() {
  const [link, tickets, log] = [await newLink(200), await newTickets(), newReportLog()];
  const videos = tickets.slice(0, 3).map((ticket) => videoOf(link, 'long', { ticket, bitrate_kbps: 2000 }));
  const { feed, requests } = await playList(videos, { reportUrl: log.url });
  await until('a segment is asked for', () => requests.length > 0);
  await until('the page has seen a fair part of it arrive', () => {
    const { bytes, startedAt } = requests[0];
    return bytes > 50_000 && (8 * bytes) / (performance.now() - startedAt) > 140;
  });
  feed.next();
  await until('the next video has the link', () => requests.length === 2);
  equal('cancelled', requests[0].cancelled, true);

  const [play] = await until('the play is reported', async () => (await log.plays()).length > 0 && log.plays());
  const [download, ...others] = await log.downloads();
  equal('other downloads', others, []);
  equal('its bytes', download.bytes, requests[0].bytes);
  between('its rate', (8 * download.bytes) / download.duration_ms, 100, 210);
  between("the play's bytes, with playlists and the initialisation segment", play.bytes - download.bytes, 1500, 3000);
  between('start-up', play.startup_ms, 1500, 30_000);
  equal('the play', [play.ticket, play.outcome, play.watch_ms, play.stalls], [tickets[0], 'left_waiting', 0, 0]);
  equal('skipped', (await log.read())[0].receipt.skipped, []);
}

export async function aPreloadOutlastsARestartWhileItsSoundIsBeingSetUp() {
  const link = await newLink(40_000);
  let asked = 0;
  // The first request for the sound's initialisation segment never ends.
  const xhrSetup = (_, url) => /hls-2\/init_(sound|3)/.test(url) && ++asked === 1 && new Promise(() => {});
  // It has one rendition, since a switch would restart it once more.
  const video = await encodeOf(link, 'hls-2');
  const second = { ...video, renditions: video.renditions.slice(2), rendition: 3, preload_ms: 2000 };
  const { feed } = await playList([videoOf(link, 'short'), second], { hlsConfig: { xhrSetup } });
  await until('it is asked for', () => asked === 1);
  feed.next();
  feed.previous();
  const { element } = feed.upcoming[0];
  await until('it is preloaded', () => element.readyState >= element.HAVE_FUTURE_DATA);
}

export async function aLoopFetchesNothingAgain() {
  const { feed, requests } = await playList([videoOf(await newLink(40_000), 'long')]);
  const { element } = feed.current;
  await until('the video is whole', () => bufferedSeconds(element) > 19.5);
  const renditions = requests.map(({ rendition }) => rendition);
  equal('whether the quality rose', [renditions[0], renditions.includes('high')], ['low', true]);
  const fetched = requests.length;
  element.playbackRate = 8;
  await playedTo(feed, 12);
  await until('it loops', () => element.currentTime < 12);
  await playedTo(feed, 6);
  equal('requests during the loop', requests.slice(fetched), []);
}

export async function asksForTheNextListInTimeWithItsQueue() {
  const link = await newLink(40_000);
  const asked = [];
  const list = () => ({ videos: [0, 1, 2].map(() => videoOf(link, 'long', { watch_ms: 7000, preload_ms: 5000 })) });
  const feed = openFeed({ nextList: async ({ queued }) => (asked.push(queued) < 3 ? list() : { videos: [] }) });
  await until('two videos are preloaded', () => [0, 1].every((i) => feed.upcoming[i]?.fetchedMs >= 5000));
  equal('asked at first', asked, [[]]);
  feed.next();
  feed.pause();
  await until('it asks again', () => asked.length === 2);
  const [playing, next, ...more] = asked[1];
  equal(
    'queued',
    [next, more],
    [{ duration_ms: 20_000, watch_ms: 7000, size_bytes: 1_250_000, cached_bytes: 312_500, position_ms: 0 }, []],
  );
  between('cached of the playing one', playing.cached_bytes, 312_500, 1_250_000);
  await until('the new list is preloaded', () => feed.upcoming[2]?.fetchedMs >= 5000);

  equal('swipes', [feed.next(), feed.next(), feed.next(), feed.next(), feed.next()], [true, true, true, true, false]);
  await until('the feed ends', () => feed.ended);
  await playedTo(feed, 0.2);
  equal('lists', asked.length, 3);
}

export async function playsOnWhenFeedfitAndTheListsFail() {
  const [link, [ticket], log] = [await newLink(40_000), await newTickets(), newReportLog(0, 502, 502, 502, 502, 502)];
  const errors = [];
  const answers = [
    () => ({ videos: [videoOf(link, 'short', { ticket })] }),
    () => Promise.reject(new Error('no list')),
    () => ({ videos: [{ id: 'a' }] }),
    // A server's own list has no plan, treatment or ticket.
    () => ({ videos: [0, 1, 2].map(() => videoOf(link, 'long', { rendition: undefined })) }),
  ];
  const feed = openFeed({
    reportUrl: log.url,
    nextList: async () => answers.shift()(),
    onError: (e) => errors.push(e.message),
  });
  const { element, viewing } = await until('a video is shown', () => feed.current);
  // A busy machine may cause a real stall, but only a fault would count one in every lap.
  const stallsByLap = [];
  element.addEventListener('seeked', () => stallsByLap.push(viewing.metrics().stalls));
  await until('it loops with no stall', () => stallsByLap.some((stalls, i) => stalls === (stallsByLap[i - 1] ?? 0)));
  await until('a list comes', () => feed.next());
  await playedTo(feed, 0.2);
  await until('the ordinary preload is fetched', () => feed.upcoming[1].fetchedMs === 3000);
  equal('errors', errors, ['no list', 'feedfit: videos[0] needs url, which your server adds']);
  between('failed reports', await until('a report fails', async () => (await log.read()).length), 1, 6);
}

export async function aBrokenVideoIsReportedAndHoldsUpNoOther() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const broken = { ...videoOf(link, 'long', { ticket: tickets[0] }), url: `${link}/gone/master.m3u8` };
  const failed = [];
  const onError = (_, clip) => failed.push(clip.video.url);
  const { feed } = await playList([broken, videoOf(link, 'short')], { reportUrl: log.url, onError });
  await until('the next is preloaded', () => failed.length > 0 && feed.upcoming[0].fetchedMs === 2000);
  feed.play();
  await until('it is tried again', () => failed.length === 2);
  feed.next();
  await playedTo(feed, 0.2);
  feed.close();
  await until('both tries are reported', async () => (await log.plays()).length === 2);
  const tries = (await log.plays()).map(({ part = 1, outcome }) => `${part} ${outcome}`);
  equal('the tries', tries.sort(), ['1 error', '2 error']);
}

export async function aSecondViewingIsALaterPartOfItsPlay() {
  const [link, tickets, log] = [await newLink(4000), await newTickets(), newReportLog()];
  const { feed } = await playList(
    tickets.slice(0, 4).map((ticket) => videoOf(link, 'long', { ticket })),
    { reportUrl: log.url },
  );
  equal('before the first', feed.previous(), false);
  await playedTo(feed, 0.5);
  const first = feed.current;
  feed.next();
  feed.previous();
  between('its position', feed.current.element.currentTime, 0, 0.1);
  const fetchedMs = first.fetchedMs;
  await until('it plays and loads again', () => first.element.currentTime > 0.2 && first.fetchedMs > fetchedMs + 1000);
  for (const step of ['next', 'next', 'next', 'previous', 'previous', 'previous']) feed[step]();
  await playedTo(feed, 0.2);
  feed.close();
  const ofFirst = async () =>
    (await log.plays()).filter(({ ticket, watch_ms }) => ticket === tickets[0] && watch_ms > 0);
  await until('all are reported', async () => (await ofFirst()).length === 3);
  equal('parts', (await ofFirst()).map(({ part }) => part ?? 1).sort(), [1, 2, 3]);
  equal('skipped plays', await log.skippedPlays(), []);
  equal('elements left', document.querySelectorAll('video').length, 0);
}

export async function startsAVideoAgainAfterGoingBackFromIt() {
  const link = await newLink(40_000);
  const { feed } = await playList([videoOf(link, 'long'), videoOf(link, 'long')]);
  feed.next();
  await playedTo(feed, 0.5);
  feed.previous();
  feed.next();
  between('its position', feed.current.element.currentTime, 0, 0.1);
}

export async function comesBackToAVideoWhosePlaylistWasCancelled() {
  const link = await newLink(40_000);
  const { feed } = await playList([0, 1, 2, 3, 4, 5].map(() => videoOf(link, 'short')));
  for (const step of ['next', 'next', 'next', 'next', 'next', 'previous']) feed[step]();
  await playedTo(feed, 0.2);
}

export async function aPreloadThatHangsDoesNotStopThePlayingVideo() {
  const [fast, dead] = [await newLink(40_000), await newLink(30)];
  const { feed } = await playList([videoOf(fast, 'long'), videoOf(dead, 'long', { bitrate_kbps: 2000 })]);
  await until('the preload has the link', () => feed.upcoming[0].fetching);
  await playedTo(feed, feed.current.fetchedMs / 1000 + 1.5);
  equal('the preload', [feed.upcoming[0].fetching, feed.upcoming[0].fetchedMs], [true, 0]);
}

export async function reportsOnlyPlaysWhoseTreatmentCame() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const videos = ['lost', 'own'].map((treatment, i) => videoOf(link, 'short', { treatment, ticket: tickets[i] }));
  const treatments = { own: { rule: 'bola', max_bitrate_kbps: '1500', start_buffer_ms: 'auto' } };
  const { feed } = await playList(videos, { treatments, reportUrl: log.url });
  await playedTo(feed, 0.2);
  feed.next();
  equal('the treatment', feed.current.treatment, { rule: 'bola', max_bitrate_kbps: 1500 });
  await playedTo(feed, 0.2);
  feed.close();
  await until('a play is reported', async () => (await log.plays()).length > 0);
  equal(
    'tickets',
    (await log.plays()).map((play) => play.ticket),
    [tickets[1]],
  );
}

export async function unusedPreloadsAreReportedAsThePageCloses() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src: '/test/' }));
  await new Promise((resolve) => frame.addEventListener('load', resolve));
  const helpers = await frame.contentWindow.eval("import('/test/helpers.js')");
  const url = `${link}/short/low.m3u8`;
  const videos = tickets.slice(0, 5).map((ticket) => videoOf(link, 'short', { ticket, url }));
  const { feed } = await helpers.playList(videos, { reportUrl: log.url });
  await until('four are whole', () => [feed.current, ...feed.upcoming].every((clip) => clip.fetchedMs === 2000));
  await playedTo(feed, 0.2);
  frame.src = `/test/?${crypto.randomUUID()}`;
  await until('all are reported', async () => (await log.plays()).length === 4);
  for (const { ticket, bytes, ...rest } of await log.plays()) {
    between('bytes', bytes, 120_000, 131_000);
    equal('it has other figures', Object.keys(rest).length > 0, ticket === tickets[0]);
  }
}

export async function soundLastsThroughTheFeedOnceATapHasUnmutedIt() {
  const link = await newLink(40_000);
  const [mp4, hls] = [await encodeOf(link, 'mp4'), await encodeOf(link, 'hls-2')];
  const videos = [mp4, hls, mp4, mp4, hls, hls, mp4, hls].map((video) => ({
    ...video,
    rendition: 3,
    preload_ms: 1000,
  }));
  const { feed } = await playList(videos);
  addEventListener('click', () => (feed.muted = false));
  await window.click(true);
  // Chromium takes all that happens within 5 s of a tap for part of it.
  await until('the tap is over', () => !feed.muted && !navigator.userActivation.isActive);
  const stranger = Object.assign(document.createElement('video'), { src: `${link}/mp4/low.mp4` });
  equal('a new element', await stranger.play().catch((error) => error.name), 'NotAllowedError');
  while (feed.next()) {
    await playedTo(feed, 0.05);
    equal('muted', feed.current.element.muted, false);
  }
}

export async function playsWithoutAbortSignalAny() {
  delete AbortSignal.any;
  const link = await newLink(40_000);
  const { feed } = await playList([videoOf(link, 'short'), await encodeOf(link, 'mp4')]);
  do await playedTo(feed, 0.05);
  while (feed.next());
}

export async function aLongSessionKeepsFiftyPlacesBehindAndFiveElements() {
  const video = { kind: 'image', url: '/served/plainly/odd/image.png' };
  const elements = new Set();
  const { feed } = await playList(
    Array.from({ length: 60 }, (_, id) => ({ ...video, id })),
    { onShow: ({ element }) => elements.add(element) },
  );
  while (feed.next());
  while (feed.previous());
  equal('the earliest place, and the elements', [feed.current.video.id, elements.size], [9, 5]);
}

export async function aPauseBeforeTheFirstFrameIsNotWaiting() {
  const { feed } = await playList([videoOf(await newLink(30), 'long')]);
  feed.pause();
  equal('paused', feed.current.viewing.state, 'idle');
  feed.play();
  equal('played', feed.current.viewing.state, 'starting');
}

export async function blockedAutoplayIsNotWaiting() {
  const link = await newLink(40_000);
  const { feed } = await playList([videoOf(link, 'short'), videoOf(link, 'short')]);
  const { element } = feed.upcoming[0];
  await until('the next could play', () => element.readyState >= element.HAVE_FUTURE_DATA);
  feed.muted = false;
  const shownAt = performance.now();
  feed.next();
  const blockedMs = await timed(() => sleep(1000));
  equal('blocked', [element.paused, feed.current.viewing.state], [true, 'idle']);
  feed.muted = true;
  feed.play();
  await playedTo(feed, 0.1);
  between('start-up', feed.current.viewing.metrics().startup_ms, 0, performance.now() - shownAt - blockedMs);
}

export async function aHiddenPageReportsAndPausesAndTheRestCountsLater() {
  const [link, tickets, log] = [await newLink(40_000), await newTickets(), newReportLog()];
  const videos = tickets.slice(0, 2).map((ticket) => videoOf(link, 'long', { ticket }));
  const { feed } = await playList(videos, { reportUrl: log.url });
  const clips = [feed.current, feed.upcoming[0]];
  await playedTo(feed, 0.5);
  await until('the next is preloaded', () => clips[1].fetchedMs >= 3000);
  await window.setHidden(true);
  await until('the play and the preload are reported', async () => (await log.plays()).length === 2);
  equal('hidden and paused', [document.hidden, feed.current.element.paused], [true, true]);
  await window.setHidden(false);
  await playedTo(feed, feed.current.element.currentTime + 0.2);
  feed.next();
  await playedTo(feed, 0.2);
  feed.close();
  await until('the rest is reported', async () => (await log.plays()).length === 4);
  equal('skipped plays', await log.skippedPlays(), []);
  for (const [i, clip] of clips.entries()) {
    const plays = (await log.plays()).filter(({ ticket }) => ticket === tickets[i]);
    const total = (field) => sum(plays.map((play) => play[field] ?? 0));
    equal('parts', [plays[0].part, plays[1].part], [undefined, [2, undefined][i]]);
    equal('bytes', total('bytes'), clip.bytes);
    between('watch time', total('watch_ms') - clip.viewing.metrics().watch_ms, -1, 1);
  }
}

export async function cacheHitsAreNotDownloads() {
  const counts = [];
  while (counts.length < 4) {
    const [[ticket], log] = [await newTickets(), newReportLog()];
    const video = { url: '/served/cacheable/short/low.m3u8', duration_ms: 2000, size_bytes: 125_000, ticket };
    const { feed } = await playList([video], { reportUrl: log.url });
    await until('it is whole', () => bufferedSeconds(feed.current.element) > 1.9);
    await playedTo(feed, 0.1);
    feed.close();
    await until('the play is reported', async () => (await log.plays()).length > 0);
    counts.push((await log.downloads()).length, feed.measuredKbps > 0);
  }
  equal('downloads, and whether the meter took them', counts, [2, true, 0, false]);
}
