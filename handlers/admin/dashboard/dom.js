import { number } from './format.js';
import { el, redraw } from './view.js';

export { el };

/** @typedef {import('./view.js').Attributes} Attributes */
/** @typedef {import('./view.js').Child} Child */

/** @param {string} title unique among its siblings @param {...Child} children */
export const card = (title, ...children) => (
  el('section', { class: 'card', key: title }, el('h2', {}, title), ...children)
);

/** @param {Child} title @param {...Child} children */
export const heading = (title, ...children) => el('div', { class: 'row' }, el('h1', {}, title), ...children);

/** @param {string} value @param {string} unit @param {string} [tone] */
export const figure = (value, unit, tone = '') => el('div', { class: `figure ${tone}` }, value, el('small', {}, unit));

/** @param {...Child} children */
export const note = (...children) => el('p', { class: 'quiet' }, ...children);

/** @param {...Child} children */
export const empty = (...children) => el('p', { class: 'empty' }, ...children);

/** @param {string} text */
export const code = (text) => el('code', {}, text);

/** A user's text cannot reverse the words around it. @param {string} text */
export const isolated = (text) => el('bdi', {}, text);

/** @param {string} text @param {string} [tone] a class */
export const badge = (text, tone = text) => el('span', { class: `badge ${tone}`, key: text }, text);

/** @param {number} value @param {number} max @param {string} unit */
export const progress = (value, max, unit) => el('p', {}, el('label', {},
  `${number(value)} of ${number(max)} ${unit}`, el('progress', { max: `${max}`, value: `${value}` })));

/**
 * A button that is off keeps the keyboard's place, which one with the disabled attribute would lose.
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} action
 * @param {Attributes & {off?: boolean}} [attributes]
 */
export const button = (label, action, { off = false, ...attributes } = {}) => (
  el('button', { type: 'button', 'aria-disabled': off, onclick: off ? undefined : action, ...attributes }, label)
);

/**
 * @param {string} label
 * @param {[string, string][]} choices each a value and its text
 * @param {string} value
 * @param {(value: string) => unknown} choose
 */
export const select = (label, choices, value, choose) => (
  el('select', { 'aria-label': label, key: label, value, onchange: (event) => choose(event.target.value) },
    ...choices.map(([choice, text]) => el('option', { value: choice }, text)))
);

/**
 * On a narrow screen each row becomes a block, whose cells are labelled by their headings.
 * @param {string} name
 * @param {Child[]} headings
 * @param {{key?: string, cells: Child[]}[]} rows each headed by its first cell
 * @param {string} [kind] a class
 */
export function table(name, headings, rows, kind = '') {
  const labels = headings.map((h) => (h && typeof h === 'object' ? h.children.join('') : h || ''));
  const cell = (/** @type {Child} */ content, /** @type {number} */ column) => (
    column === 0 ? el('th', { scope: 'row' }, content) : el('td', { 'data-label': labels[column] }, content)
  );
  return el('div', { class: 'scroll', key: name }, el('table', { 'aria-label': name, class: `list ${kind}` },
    el('thead', {}, el('tr', {}, ...headings.map((text) => el('th', { scope: 'col' }, text)))),
    el('tbody', {}, ...rows.map(({ key, cells }) => el('tr', { key }, ...cells.map(cell))))));
}

/** @param {number} offset @param {number} size @param {number} total @param {(offset: number) => unknown} go */
export function pager(offset, size, total, go) {
  const range = `${number(offset + 1)} to ${number(Math.min(total, offset + size))} of ${number(total)}`;
  return el('p', { class: 'row', key: 'pager' },
    button('Previous', () => go(Math.max(0, offset - size)), { off: offset === 0 }),
    button('Next', () => go(offset + size), { off: offset + size >= total }),
    el('span', { class: 'quiet' }, offset < total && range));
}

/** Keeps the place in a list that the page has all of. @param {number} size */
export function paging(size) {
  let offset = 0;
  const go = (/** @type {number} */ to) => {
    offset = to;
    redraw();
  };
  /** @template T @param {T[]} all @returns {[T[], Child]} the items to show, and their pager */
  return (all) => {
    if (offset >= all.length) offset = 0;
    return [all.slice(offset, offset + size), all.length > size && pager(offset, size, all.length, go)];
  };
}
