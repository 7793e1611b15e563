import { card, code, figure, note } from './dom.js';
import { counted, number, percent } from './format.js';
import { sum } from './metrics.js';

/** @typedef {import('./metrics.js').Sample} Sample */
/** @typedef {import('./api.js').Status} Status */

/** The likely cause of each reason to skip a download, but for cached and repeat, which are normal. */
const causes = {
  too_quick: 'Apps may be sending seconds as duration_ms, or cache hits without cached.',
  too_fast: 'Apps may be sending cache hits without cached, bits as bytes, or the wrong network.',
  too_long: 'Apps may be sending microseconds or a time of day as duration_ms, or paused transfers.',
  too_small: 'Apps may be sending kilobytes as bytes, or the 300 bytes that a browser gives a cancelled fetch.',
  expired: 'Apps may be sending a time of day as age_ms.',
  invalid: 'A field may be missing or misnamed, duration_ms may be rounded to 0, or ttfb_ms may be above it.',
};

/** It warns when over 2% of at least 100 downloads were skipped. @param {Sample[]} samples */
function skippedDownloads(samples) {
  const total = sum(samples, 'downloads_total');
  const shares = Object.entries(causes).map(([outcome, cause]) => (
    { outcome, cause, share: sum(samples, 'downloads_total', { outcome }) / total }
  ));
  const skipped = shares.reduce((all, { share }) => all + share, 0);
  if (total < 100 || skipped <= 0.02) return null;
  const main = shares.filter(({ share }) => share >= skipped / 10).sort((a, b) => b.share - a.share);
  return card('Downloads not believed', figure(percent(skipped), `of ${number(total)} downloads were skipped`, 'bad'),
    ...main.map(({ outcome, cause, share }) => note(code(outcome), `, ${percent(share)}: ${cause}`)));
}

/** It warns of each field that had a warning in one request in 1,000 or more. @param {Sample[]} samples */
function impossibleFigures(samples) {
  const plans = sum(samples, 'plans_total');
  const fields = samples.filter((s) => s.name === 'warnings_total' && s.value >= Math.max(1, plans / 1000))
    .sort((a, b) => b.value - a.value);
  return fields.length > 0 && card('Figures that cannot be true',
    figure(percent(fields[0].value / plans, 1), `of requests had a warning on ${fields[0].labels.field}`, 'warn'),
    ...fields.map(({ labels, value }) => note(code(labels.field), `: ${counted(value, 'request')}.`)),
    note('Their lists were planned with cautious figures instead. The ', code('warnings'),
      ' in those answers name each candidate and the likely cause, most often a wrong unit.'));
}

/** @param {Status} status */
const sampling = ({ sample_share: share }) => share < 1 && card('Plays are sampled',
  figure(percent(share, share < 0.01 ? 3 : 1), 'of clients have their plays kept', 'warn'),
  note("A day's plays are over ", code('--max-plays'),
    ', so tuning learns from a random sample of clients. Raise it to learn sooner.'));

/** @param {Status} status */
const differingCatalogue = ({ catalogue }) => catalogue.differs && card("This replica's catalogue differs",
  note(`All replicas serve one catalogue, of ${number(catalogue.treatments)} treatments, and this replica's files `
    + 'differ from it. Send ', code('SIGHUP'), ' to a replica to have all serve its files.'));

/** @param {Status} status */
const disagreement = ({ disagreement: flags }) => flags.length > 0 && card('Replicas disagree',
  note('One viewer may be in two arms, so no list counts in an experiment until all have the same flags. They have:'),
  ...flags.map((own) => note(code(own))));

/** @type {Record<string, string>} The likely cause of each reason to set a play aside. */
const setAsideCauses = {
  watch_time: 'watch_ms was far longer than the time since the list. Apps may be sending a time of day.',
  waiting: 'a start took over a minute, or waiting over five. Apps may be timing it in the background.',
  bytes: 'bytes was over 10 GB.',
  bitrate: 'bitrate_kbps was over 200,000. Apps may be sending bit/s.',
  replicas_disagreed: 'replicas had different flags for the arms when the list was made.',
};

/** It warns from one recent play in 1,000. @param {Status} status */
function setAside({ set_aside: reasons }) {
  const share = reasons.reduce((all, own) => all + own.share, 0);
  return share >= 0.001 && card('Plays set aside',
    figure(percent(share, 1), 'of recent plays are in no experiment', 'warn'),
    ...reasons.map(({ reason, plays }) => note(`${counted(plays, 'play')}: ${setAsideCauses[reason]}`)));
}

/** Gives a card for each thing that an operator may not expect. @param {Sample[]} samples @param {Status} [status] */
export const warningCards = (samples, status) => [
  skippedDownloads(samples), impossibleFigures(samples),
  ...[disagreement, setAside, sampling, differingCatalogue].map((of) => status && of(status)),
];
