// Acts out the viewers of loadtest/replay's stream protocol, with real video. examples/swipe gives their draws.
// No viewer leaves early: each view is weighed afterwards by the chance of reaching it.

import { Feed } from 'feedfit';

import { tunedApp } from '/lane.js';
import { post, sleep, sum } from './helpers.js';

export function playAll(viewers) {
  return Promise.all(
    viewers.map(async (viewer, number) => {
      await sleep(1000 * number); // Viewers who all began together would wait for the processor.
      const [tuned, planned] = await Promise.all([true, false].map((tuned) => playSession(viewer, number, tuned)));
      return { tuned, planned };
    }),
  );
}

async function playSession({ Kind, History, Offers, PatienceMs }, viewer, tuned) {
  const path = `/viewers/${crypto.randomUUID()}/drawn`;
  // Chromium lets a silent video that is out of sight run on past its data, with no stall.
  const stage = document.body.appendChild(document.createElement('span'));
  let number = 0;
  const feed = new Feed({
    reportUrl: '/report',
    own: tuned ? tunedApp : undefined,
    measuredKbps: Kind === 'recent' ? (8 * History[0].Bytes) / 3000 : undefined,
    async nextList(request, signal) {
      if (number === Offers.length) return { videos: [] };
      const list = await post(path, { ...request, viewer, number, tuned }, signal);
      if (!list.planned || (list.strategy === 'as_sent') !== tuned) throw new Error(`a list by ${list.strategy}`);
      for (const video of list.videos) video.playMs = Offers[number][video.index].PlayMs;
      number++;
      return list;
    },
    onShow: (clip) => stage.replaceChildren(Object.assign(clip.element, { width: 12, height: 20 })),
    onError: (error, clip) => clip || reportError(error),
  });
  while (!feed.current) await sleep(10);

  const views = [];
  for (const [place, patienceMs] of PatienceMs.entries()) {
    const swipedAt = performance.now();
    while (place > 0 && !feed.next()) await sleep(10);
    const listWaitMs = performance.now() - swipedAt;
    const view = await watch(feed.current, patienceMs);
    const unseenBytes = sum(feed.upcoming.map(({ bytes }) => bytes));
    views.push({ ...view, startupMs: view.startupMs + listWaitMs, unseenBytes });
  }
  feed.close();
  stage.remove();
  return views.map(({ clip, ...view }) => ({ ...view, bytes: clip.bytes }));
}

/** Watches until the viewer has had enough of the video, or of waiting. A video that fails uses up their patience. */
async function watch(clip, patienceMs) {
  const { renditions, playMs } = clip.video;
  const { preloadMs, fetchedMs } = clip;
  const view = { clip, playMs, preloadMs, fetchedMs, watchedMs: 0, worthMs: 0, overranMs: 0 };
  for (;;) {
    const { startup_ms: startupMs, stall_ms: stallMs, watch_ms: watchedMs } = clip.viewing.metrics();
    if (watchedMs > view.watchedMs) {
      view.overranMs = Math.max(view.overranMs, -clip.aheadMs);
      view.worthMs += 0.9 ** Math.log2(renditions[0].bitrate_kbps / clip.kbps) * (watchedMs - view.watchedMs);
      view.watchedMs = watchedMs;
    }
    const patienceLeftMs = patienceMs - startupMs - stallMs;
    if (clip.error) {
      await sleep(patienceLeftMs);
      return { ...view, startupMs, stallMs: stallMs + patienceLeftMs, gaveUp: true };
    }
    if (patienceLeftMs <= 0 || watchedMs > playMs) return { ...view, startupMs, stallMs, gaveUp: patienceLeftMs <= 0 };
    await sleep(Math.max(1, Math.min(250, patienceLeftMs, playMs - watchedMs)));
  }
}
