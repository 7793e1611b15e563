import { key, seriesColour } from './charts.js';
import { badge, card, el, note, table } from './dom.js';
import { number, percent, seconds } from './format.js';

/** @typedef {{id: string, rendition?: string, kind?: string, p_on_time: number, treatment: string}} Listed */
/** @typedef {{preload_ms?: number, buffer_ms?: number, ladder?: {id: string, min_kbps: number}[]}} Fetching */
/** @typedef {Listed & Fetching & {wait_ms: number, transmit_ms: number, fits: boolean}} Video */
/** @typedef {{id: string, reason: string, transmit_ms?: number, bitrate_kbps?: number}} LeftOut */
/** @typedef {{expected_score: number, wait_ms: number, preload_bytes: number, p_stay: number}} Worth */
/** @typedef {{kind: 'download' | 'wait' | 'play', video: number, start_ms: number, end_ms: number}} Span */

/**
 * The playground's answer, with every id as text. A video has the fields of one mode.
 * @typedef {{
 *   videos: Video[], mode: string, strategy: string, shortened?: string, degraded?: boolean,
 *   unmet?: {id: string, rule: string}[], skipped?: {reason: string}[], warnings?: {field: string, detail: string}[],
 *   cohort: {device: string, network_cluster: string}, treatments: Record<string, Record<string, number | string>>,
 *   bandwidth: {kbps: number, source: string}, arm?: {ranking: string, playback: string},
 *   explain: {
 *     plan: Worth, left_out: LeftOut[], pending_ms?: number, renditions?: {id: string, passed_over: LeftOut[]}[],
 *     costs?: {wait_second: number, megabyte: number},
 *   },
 *   timeline: {queued: number, spans: Span[], gave_up: number[]},
 * }} Answer
 */

/** @typedef {{title: string, about: string, answer: Answer}} Contender */

/** @param {Video} video */
const titleOf = ({ id, rendition }) => (rendition === undefined ? id : `${id} ${rendition}`);

/** Says how a player that picks takes a video's renditions. @param {Video} video */
function ladderNote({ id, ladder = [] }) {
  const rungs = ladder.map((rung) => (
    rung.min_kbps > 0 ? `${rung.id} from ${number(rung.min_kbps)} kbit/s` : `or else ${rung.id}`
  ));
  return ladder.length > 1 && note(`For ${id}, the player takes ${rungs.join(', ')}.`);
}

/** @param {Contender} contender @param {number} deadlineMs */
export function batchTimeline({ title, about, answer: { videos, explain } }, deadlineMs) {
  // The deadline is at 62.5% of the track.
  const width = (/** @type {number} */ ms) => `width: ${Math.min(100, (62.5 * ms) / deadlineMs)}%`;
  const blocks = videos.map((v) => el('span', { class: !v.fits && 'late', style: width(v.transmit_ms) }, titleOf(v)));
  const pending = explain.pending_ms && el('span', { class: 'pending', style: width(explain.pending_ms) }, 'pending');
  const summary = `${videos.filter((v) => v.fits).length} of ${videos.length} on time, `
    + `for an expected score of ${number(explain.plan.expected_score, 1)}.`;
  const rows = videos.map((v) => (
    { cells: [titleOf(v), v.treatment, `${number(v.transmit_ms)} ms`, percent(v.p_on_time)] }
  ));
  return card(title, note(about),
    el('div', { class: 'timeline', role: 'img', 'aria-label': summary },
      el('div', { class: 'track' }, pending || false, ...blocks),
      el('div', { class: 'deadline' }, `deadline, ${seconds(deadlineMs)}`)),
    note(summary), table(title, ['Video', 'Treatment', 'Takes', 'Chance of being on time'], rows));
}

/** Draws stream answers on one scale of time, with one colour for each video. @param {Contender[]} contenders */
export function streamTimelines(contenders) {
  const lengthMs = Math.max(1, ...contenders.flatMap(({ answer }) => answer.timeline.spans.map((s) => s.end_ms)));
  const ids = [...new Set(contenders.flatMap(({ answer }) => answer.videos.map((video) => video.id)))];
  return contenders.map((contender) => streamTimeline(contender, lengthMs, (id) => seriesColour(ids.indexOf(id))));
}

/** @param {Contender} contender @param {number} lengthMs @param {(id: string) => string} colourOf */
function streamTimeline({ title, about, answer }, lengthMs, colourOf) {
  const { videos, explain: { plan }, timeline: { queued, spans, gave_up: gaveUp } } = answer;
  const share = (/** @type {number} */ ms) => `${(100 * ms) / lengthMs}%`;
  const lastWaits = gaveUp.map((video) => spans.findLast((span) => span.video === video && span.kind === 'wait'));
  /** @param {Span} span */
  const block = (span) => {
    const { kind, video, start_ms: from, end_ms: to } = span;
    const listed = videos[video - queued];
    const name = listed ? titleOf(listed) : 'queued';
    const place = `left: ${share(from)}; width: ${share(to - from)}`;
    const givesUp = lastWaits.includes(span);
    return el('span', {
      class: [kind, !listed && 'queued', givesUp && 'gave-up'].filter(Boolean).join(' '),
      style: listed ? `${place}; --colour: ${colourOf(listed.id)}` : place,
      title: `${name}: ${givesUp ? 'gives up after' : `${kind},`} ${seconds(to - from)}`,
    }, givesUp ? '✕' : kind !== 'wait' && name);
  };
  /** @param {string} label @param {Span[]} own */
  const track = (label, own) => (
    [el('span', { class: 'quiet' }, label), el('div', { class: 'lane' }, ...own.map(block))]
  );
  const waitedMs = spans.reduce((ms, span) => (span.kind === 'wait' ? ms + span.end_ms - span.start_ms : ms), 0);
  const summary = `At exactly this rate, the viewer waits ${seconds(waitedMs)}, shown in red.`;
  const lost = gaveUp.map((video) => videos[video - queued]?.id ?? 'a queued video').join(', ');
  const giveUps = lost && `The viewer runs out of patience at ✕, and gives up on ${lost}.`;
  const drawn = Math.max(0, ...spans.map((span) => span.video + 1 - queued));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((part) => el('span', {}, `${number((part * lengthMs) / 1000)} s`));
  const buffered = videos.some((v) => v.buffer_ms);
  const time = (/** @type {number | undefined} */ ms) => (ms ? seconds(ms) : '–');
  const rows = videos.map((v, place) => ({
    cells: [
      el('span', { class: 'badges' }, key(colourOf(v.id), titleOf(v)), v.kind && badge(v.kind, 'quiet'),
        gaveUp.includes(queued + place) && badge('gives up', 'bad')),
      v.treatment, time(v.preload_ms), ...buffered ? [time(v.buffer_ms)] : [], `${number(v.wait_ms)} ms`,
      percent(v.p_on_time),
    ],
  }));
  const headings = [
    'Video', 'Treatment', 'Preload', ...buffered ? ['Buffer'] : [], 'Expected wait', 'Chance of no wait',
  ];
  return card(title, note(about),
    el('div', { class: 'lanes', role: 'img', 'aria-label': `${summary} ${giveUps}` },
      ...track('Download', spans.filter((span) => span.kind === 'download')),
      ...track('Play', spans.filter((span) => span.kind !== 'download')),
      el('span'), el('div', { class: 'axis quiet' }, ...ticks)),
    giveUps && el('p', { class: 'bad', key: 'give-ups' }, giveUps),
    note(summary, drawn < videos.length && ` Only the first ${drawn} videos are drawn.`,
      ` Allowing for dips and early swipes, the expected wait is ${seconds(plan.wait_ms)}, `
      + `and ${percent(plan.p_stay)} of viewers stay to the end.`),
    table(title, headings, rows), ...videos.map(ladderNote));
}
