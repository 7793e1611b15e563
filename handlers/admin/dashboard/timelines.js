import { key, seriesColour } from './charts.js';
import { card, el, note, table } from './dom.js';
import { number, percent } from './format.js';

/** @typedef {{id: string, rendition?: string, p_on_time: number, treatment: string}} Listed */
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
 *   },
 *   timeline: {queued: number, spans: Span[], gave_up: number[] | null},
 * }} Answer
 */

/** @typedef {{title: string, about: string, answer: Answer}} Contender */

/** @param {Video} video */
const titleOf = ({ id, rendition }) => (rendition === undefined ? id : `${id} ${rendition}`);

/** @param {number} ms */
const seconds = (ms) => `${number(ms / 1000, 1)} s`;

/** Says how a described player fetches a video. @param {Video} video */
function ruleOf({ id, buffer_ms: bufferMs, ladder = [] }) {
  const rungs = ladder.length > 1 ? ladder.map((rung) => `${rung.id} from ${number(rung.min_kbps)} kbit/s`) : [];
  return `${id}: ${[...(bufferMs ? [`a buffer of ${seconds(bufferMs)}`] : []), ...rungs].join(', ') || 'no choice'}.`;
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
  /** @param {Span} span */
  const block = ({ kind, video, start_ms: from, end_ms: to }) => {
    const listed = videos[video - queued];
    const name = listed ? titleOf(listed) : 'queued';
    const place = `left: ${(100 * from) / lengthMs}%; width: ${(100 * (to - from)) / lengthMs}%`;
    return el('span', {
      class: listed ? kind : `${kind} queued`,
      style: listed ? `${place}; --colour: ${colourOf(listed.id)}` : place,
      title: `${name}: ${kind}, ${seconds(to - from)}`,
    }, kind !== 'wait' && name);
  };
  /** @param {string} label @param {Span[]} own */
  const track = (label, own) => (
    [el('span', { class: 'quiet' }, label), el('div', { class: 'lane' }, ...own.map(block))]
  );
  const waitedMs = spans.reduce((ms, span) => (span.kind === 'wait' ? ms + span.end_ms - span.start_ms : ms), 0);
  const lost = (gaveUp ?? []).map((video) => videos[video - queued]?.id ?? 'a queued video').join(', ');
  const summary = `At exactly this rate, the viewer waits ${seconds(waitedMs)}, shown in red.`
    + (lost && ` They give up on ${lost}.`);
  const rules = videos.filter((v) => v.ladder || v.buffer_ms).map((v) => note(ruleOf(v)));
  const drawn = Math.max(0, ...spans.map((span) => span.video + 1 - queued));
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => el('span', {}, `${number((share * lengthMs) / 1000)} s`));
  const rows = videos.map((v) => ({
    cells: [
      key(colourOf(v.id), titleOf(v)), v.treatment, seconds(v.preload_ms ?? 0), `${number(v.wait_ms)} ms`,
      percent(v.p_on_time),
    ],
  }));
  return card(title, note(about),
    el('div', { class: 'lanes', role: 'img', 'aria-label': summary },
      ...track('Download', spans.filter((span) => span.kind === 'download')),
      ...track('Play', spans.filter((span) => span.kind !== 'download')),
      el('span'), el('div', { class: 'axis quiet' }, ...ticks)),
    note(summary, drawn < videos.length && ` Only the first ${drawn} videos are drawn.`,
      ` Allowing for dips and early swipes, the expected wait is ${seconds(plan.wait_ms)}, `
      + `and ${percent(plan.p_stay)} of viewers stay to the end.`),
    table(title, ['Video', 'Treatment', 'Preload', 'Expected wait', 'Chance of no wait'], rows), ...rules);
}
