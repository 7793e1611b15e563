/** @param {number | null | undefined} value @param {number} [digits] */
export function number(value, digits = 0) {
  if (typeof value !== 'number' || !Number.isFinite(value)) return '–';
  return value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** @param {number} share @param {number} [digits] */
export const percent = (share, digits = 0) => `${number(100 * share, digits)}%`;

/** @param {number} value @param {number} [digits] */
export const signed = (value, digits = 0) => (value < 0 ? '−' : '+') + number(Math.abs(value), digits);

/** @param {number} ms */
export const seconds = (ms) => `${number(ms / 1000, 1)} s`;

/** Gives a time in the browser's own zone, which it names. @param {string} [time] */
export const when = (time = '') => new Date(time).toLocaleString('en-GB', {
  day: 'numeric', month: 'short', year: 'numeric', hour: '2-digit', minute: '2-digit', timeZoneName: 'short',
});

/** @param {number} count @param {string} noun whose plural adds an s */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
