// Each test plays one clip under two values of one parameter, and looks only at the network and the element.

import {
  between,
  bufferedSeconds,
  equal,
  initials,
  newLink,
  playedTo,
  playList,
  sleep,
  until,
  videoOf,
} from './helpers.js';

async function playUnder(treatment, kbps, fields) {
  const video = videoOf(await newLink(kbps), 'long', { treatment: 't', ...fields });
  return playList([video], { treatments: { t: treatment }, onShow: (clip) => document.body.append(clip.element) });
}

/** Gives the initials of the first renditions that are fetched. */
async function renditionsUnder(treatment, kbps, count, fields) {
  const { feed, requests } = await playUnder(treatment, kbps, fields);
  await until(`${count} segments are fetched`, () => requests.length >= count);
  feed.close();
  return initials(requests.slice(0, count));
}

/** Plays until hls.js leaves the lowest rendition, which takes longer on a busy machine. */
async function untilItRises(treatment, kbps) {
  const played = await playUnder(treatment, kbps);
  await until('the quality rises', () => played.requests.some(({ rendition }) => rendition !== 'low'));
  return played;
}

export async function everyParameterOfTheCatalogueHasATest() {
  const catalogue = await (await fetch('/catalogue')).json();
  const tests = Object.keys(await import(import.meta.url)).filter((name) => name.includes('_'));
  equal('parameters', [...new Set(catalogue.flatMap(Object.keys))].sort(), tests);
}

export async function start_bitrate_kbps() {
  const unplanned = { rendition: undefined };
  equal('at 300', await renditionsUnder({ start_bitrate_kbps: 300 }, 20_000, 1, unplanned), 'l');
  equal('at 1500', await renditionsUnder({ start_bitrate_kbps: 1500 }, 20_000, 1, unplanned), 'm');
  equal(
    'under a cap',
    await renditionsUnder({ start_bitrate_kbps: 2500, max_bitrate_kbps: 1500 }, 20_000, 1, unplanned),
    'm',
  );
  equal('under a plan', await renditionsUnder({ start_bitrate_kbps: 300 }, 20_000, 1, { bitrate_kbps: 2000 }), 'h');
}

export async function max_bitrate_kbps() {
  // One word in a catalogue's column makes text of all its cells.
  const [capped, free] = await Promise.all(
    ['1500', 'none'].map((max) => untilItRises({ max_bitrate_kbps: max }, 40_000)),
  );
  await until('one reaches the best', () => initials(free.requests).includes('h'));
  await until('the other is whole', () => capped.requests.length === 20);
  equal('the capped one has the best', initials(capped.requests).includes('h'), false);
}

export async function start_buffer_ms() {
  const [eager, careful] = await Promise.all(
    [500, 2500].map(async (ms) => {
      const openedAt = performance.now();
      const { feed } = await playUnder({ start_buffer_ms: ms }, 650);
      const { element, viewing } = feed.current;
      const shownAt = performance.now();
      await new Promise((resolve) => element.addEventListener('play', resolve));
      const [buffered, heldMs] = [Math.round(bufferedSeconds(element)), performance.now() - shownAt];
      await playedTo(feed, 0.01);
      const { startup_ms } = viewing.metrics();
      between('start-up', startup_ms, heldMs - 1, performance.now() - openedAt);
      return { buffered, startup_ms };
    }),
  );
  equal('seconds buffered at the start', [eager.buffered, careful.buffered], [1, 3]);
  // The link needs 0.8 s for each segment.
  between('the longer start-up', careful.startup_ms, 2400, Infinity);
  return `${eager.startup_ms} and ${careful.startup_ms} ms of start-up`;
}

export async function forward_buffer_ms() {
  const ahead = await Promise.all(
    [2000, 6000, 12_000].map(async (ms) => {
      const { feed, requests } = await playUnder({ forward_buffer_ms: ms, max_bitrate_kbps: 600 }, 20_000);
      const { element } = feed.current;
      await until('the buffer is full', () => bufferedSeconds(element) - element.currentTime > ms / 1000 - 0.5);
      await sleep(1500);
      feed.close();
      const seconds = Math.max(...requests.map(({ number, position }) => number - position));
      between('the furthest that a request began ahead', seconds, ms / 1000 - 1.5, ms / 1000);
      return seconds.toFixed(1);
    }),
  );
  return `${ahead.join(', ')} s ahead`;
}

export async function up_switch_buffer_ms() {
  const rises = await Promise.all(
    [2000, 12_000].map(async (ms) => {
      const { requests } = await untilItRises({ up_switch_buffer_ms: ms }, 40_000);
      const rise = requests.find(({ rendition }) => rendition !== 'low');
      // Its playlist is fetched between the choice and the request.
      between('the buffer at the rise', rise.number - requests[rise.number - 1].position, ms / 1000 - 0.1, Infinity);
      return rise.number;
    }),
  );
  between('the first rise', rises[0], 2, rises[1] - 1);
}

export async function bandwidth_fraction() {
  // The medium rendition states 1,100 kbit/s, which is 0.28 of the link.
  const [careful] = await Promise.all([
    renditionsUnder({ bandwidth_fraction: 0.15 }, 4000, 12),
    untilItRises({ bandwidth_fraction: 0.9 }, 4000),
  ]);
  equal('the careful one', careful, 'l'.repeat(12));
}
