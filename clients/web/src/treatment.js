/**
 * @typedef {object} Settings Player settings. One that is absent means the player's own default.
 * @property {number} [start_bitrate_kbps] The quality to start at, where the plan names no rendition.
 * @property {number} [max_bitrate_kbps] The highest quality to use.
 * @property {number} [start_buffer_ms] How much to buffer before the first frame.
 * @property {number} [forward_buffer_ms] How far ahead of the viewer to buffer.
 * @property {number} [up_switch_buffer_ms] How much must be buffered before the quality may rise.
 * @property {number} [bandwidth_fraction] The share of its bandwidth estimate that the player spends.
 */

/** @typedef {Settings & Record<string, unknown>} Treatment A catalogue may have parameters of its own. */

const parameters = [
  'start_bitrate_kbps',
  'max_bitrate_kbps',
  'start_buffer_ms',
  'forward_buffer_ms',
  'up_switch_buffer_ms',
  'bandwidth_fraction',
];

/**
 * Makes each known parameter a positive number, or absent. One word in a catalogue's column makes text of all its cells.
 * @param {Record<string, unknown>} [served]
 * @returns {Treatment}
 */
export function readTreatment(served = {}) {
  const treatment = { ...served };
  for (const name of parameters) {
    const value = Number(served[name]);
    if (value > 0) treatment[name] = value;
    else delete treatment[name];
  }
  return treatment;
}
