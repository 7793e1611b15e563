import { card, code, el, empty, figure, note, progress } from './dom.js';
import { holdoutCard, rankingCard } from './experiment.js';
import { number, signed } from './format.js';
import { patienceCard } from './patience.js';
import { shadowCard, waitsCard } from './shadow.js';

/** @typedef {import('./api.js').Status} Status */

/** @param {Status} status */
function playback({ paused, shadow, tuned_from: tunedFrom, trial, gain, tuned, holdout }) {
  const title = 'Playback QoE against the holdout';
  const trialProgress = trial && progress(trial.plays, trial.goal, 'plays in the trial');
  if (paused) return card(title, empty('Nothing is compared while everyone gets the default treatment.'));
  if (shadow && !gain) return card(title, empty('Nothing is compared in shadow mode, which tunes nobody.'));
  if (tunedFrom === 'nothing') {
    return card(title, trialProgress || empty(
      'Everyone gets the default treatment until there is a trial. Start the service with ',
      code('--trial-share 0.1'), ', or give results with ', code('--rct'), '.'));
  }
  if (!gain) {
    return card(title, trialProgress,
      empty('Have apps send plays to ', code('POST /report'), '. This shows once about 20 holdout clients have.'));
  }
  const interval = `points, with a 95% interval of ${signed(gain.low, 1)} to ${signed(gain.high, 1)}`;
  const tone = gain.low > 0 ? 'good' : '';
  return card(title, figure(signed(gain.qoe, 1), interval, gain.high < 0 ? 'bad' : tone),
    note('QoE, or quality of experience, scores playback from 0 to 100. '
      + `Tuned clients have ${number(tuned.qoe, 1)} over ${number(tuned.plays)} recent plays. The holdout, which is `
      + `kept on the default treatment, has ${number(holdout.qoe, 1)} over ${number(holdout.plays)}.`),
    trialProgress);
}

/**
 * The gains that viewers' own reports show, which lead the Overview.
 * @type {(status: Status, samples: import('./metrics.js').Sample[]) => import('./view.js').View[]}
 */
export function measuredCards(status, samples) {
  const [ranking, shadow] = [rankingCard(status), status.shadow && shadowCard(samples)];
  const unmeasured = card('Measured gain from planning', empty('Start the service with ', code('--control-share 0.5'),
    ' to compare planned lists with your own, or first with ', code('--shadow'), '.'));
  return [el('div', { class: 'stack' }, shadow, ranking, el('div', { class: 'columns', key: 'others' },
    holdoutCard(status), playback(status), !ranking && !shadow && unmeasured, patienceCard(status)),
  waitsCard(status.predicted_waits, status.as_sent_waits))];
}
