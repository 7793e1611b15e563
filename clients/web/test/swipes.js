// Plays the example's own lists, from a real feedfit, on a link that is slower than the best rendition.

import {
  between,
  bufferedSeconds,
  equal,
  newReportLog,
  newViewer,
  openFeed,
  post,
  sleep,
  sum,
  until,
} from './helpers.js';

const kbps = 1400;
const staysMs = [4200, 350, 2600, 60, 1300, 1900, 700, 9500, 150, 900];

/** Notes how late the page's timers run, which is how far a busy machine can skew any time that it takes. */
function watchLag() {
  const lag = { worstMs: 0 };
  let last = performance.now();
  setInterval(() => {
    lag.worstMs = Math.max(lag.worstMs, performance.now() - last - 10);
    last = performance.now();
  }, 10);
  return lag;
}

/** The test's own measure of waiting uses no event: it is the time on screen, less how far the video got. */
export async function checkSwipes(format, count, strict) {
  const [viewer, log, lag] = [await newViewer(kbps), newReportLog(), watchLag()];
  const forecasts = [];
  let shownAt;
  const feed = openFeed({
    reportUrl: log.url,
    async nextList(request, signal) {
      const list = await post(`/${format}${viewer}/list`, request, signal);
      forecasts.push(list.bandwidth);
      return list;
    },
    onShow({ element }) {
      shownAt = performance.now();
      document.body.replaceChildren(element);
    },
  });
  await until('a video is shown', () => feed.current);
  const seen = [];
  let cancelled = 0;
  for (let swipe = 0; swipe < count; swipe++) {
    await sleep(staysMs[swipe % staysMs.length]);
    await until('there is a next video', () => feed.upcoming.length > 0);
    const { element, video, fetching } = feed.current;
    between('time played past the picture', element.currentTime - bufferedSeconds(element), -Infinity, 0.1);
    // hls.js may pass over a gap before the first frame.
    const playedMs =
      element.played.length > 0 ? 1000 * (element.currentTime - element.played.start(element.played.length - 1)) : 0;
    seen.push({ ticket: video.ticket, waitMs: performance.now() - shownAt - playedMs });
    cancelled += Number(fetching);
    feed.next();
  }
  await until('there is a second list', () => forecasts.length > 1);
  feed.close();

  const plays = await until('all are reported', async () => {
    const all = await log.plays();
    const found = seen.map(({ ticket }) => all.find((play) => play.ticket === ticket && play.outcome));
    return found.every(Boolean) && found;
  });
  const errorsMs = plays.map((play, i) => Math.round(play.startup_ms + play.stall_ms - seen[i].waitMs));
  const rates = forecasts.slice(1).map((forecast) => forecast.kbps);
  const note = `${count} swipes, ${cancelled} in mid-fetch, with ${sum(plays.map((play) => play.stalls))} stalls and
    ${Math.round(sum(seen.map(({ waitMs }) => waitMs)))} ms of waiting. Reported less seen: ${errorsMs.join(' ')} ms.
    Forecasts on ${kbps} kbit/s: ${rates.join(' ')}. Timers were up to ${Math.round(lag.worstMs)} ms late.`;
  const slackMs = strict ? 0 : 3 * lag.worstMs;
  for (const errorMs of errorsMs) between(note, errorMs, -100 - slackMs, 100 + slackMs);
  for (const rate of rates) between(note, rate / kbps, 0.8 / (1 + slackMs / 1000), 1.2 * (1 + slackMs / 1000));
  between(note, cancelled, 1, Infinity);
  equal('skipped plays', await log.skippedPlays(), []);
  return note;
}
