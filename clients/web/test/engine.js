// The short test for a browser that is only told to open a page. It posts its verdict.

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
  run,
  until,
} from './helpers.js';

let feed;

const describe = ({ video, element, fetching, wantsSegment, fetchedMs }) =>
  `${video.url}: ready state ${element.readyState} at ${element.currentTime} s of ${bufferedSeconds(element)} s, ` +
  JSON.stringify({ fetching, wantsSegment, fetchedMs });

async function playsEachKindAndReports() {
  const [link, tickets, log] = [await newLink(6000), await newTickets(), newReportLog()];
  const videos = [
    await encodeOf(link, 'mp4'),
    await encodeOf(link, 'hls-2'),
    { kind: 'image', url: `${link}/odd/image.png` },
    { url: `${link}/odd/trimmed.mp4`, duration_ms: 4000, size_bytes: 200_000 },
    { url: `${link}/odd/muxed.m3u8`, duration_ms: 4000, size_bytes: 200_000 },
    await encodeOf(link, 'mp4'), // in the first one's element
  ].map((video, i) => ({ ...video, ticket: tickets[i] }));
  ({ feed } = await playList(videos, { reportUrl: log.url }));
  do {
    const { video, viewing, element } = feed.current;
    if (video.kind === 'image') await until('the image is watched', () => viewing.metrics().watch_ms > 100);
    // The first plays on from one range into the next.
    else await playedTo(feed, video === videos[0] ? 1.3 : 0.3);
    equal('it has a picture', element.videoWidth > 0 || element.poster !== '', true);
    const next = feed.upcoming[0];
    if (!next?.hls) continue;
    feed.pause(); // On a busy machine, the playing video may need the link for all of its length.
    await until('the next is preloaded', () => next.element.readyState >= element.HAVE_FUTURE_DATA);
  } while (feed.next());
  feed.close();
  await until('all are reported', async () => (await log.plays()).length === videos.length);
  for (const play of await log.plays()) {
    between('watch time', play.watch_ms, 1, 60_000);
    between('bytes', play.bytes, 1000, 10_000_000);
    equal('it failed', play.outcome === 'error', false);
  }
  between('downloads', (await log.downloads()).length, videos.length, Infinity);
  return `passed in ${navigator.userAgent}`;
}

const verdict = await run(playsEachKindAndReports).catch((error) => {
  const clips = feed?.current ? [feed.current, ...feed.upcoming] : [];
  return [`failed: ${error}`, error?.stack, ...clips.map(describe)].join('\n');
});
fetch('/verdict', { method: 'POST', body: verdict });
