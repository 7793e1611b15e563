// The playground's requests. The tab keeps them, so Back and a reload do.

import { examples } from './examples.js';

const mostOwn = 10;

/** @type {{chosen: string, own: Record<string, string>, count: number}} */
const drafts = JSON.parse(sessionStorage.getItem('drafts') ?? 'null')
  ?? { chosen: Object.keys(examples)[0], own: {}, count: 0 };

export const draftNames = () => Object.keys({ ...examples, ...drafts.own });
export const chosenName = () => drafts.chosen;
export const chosenText = () => drafts.own[drafts.chosen] ?? examples[drafts.chosen] ?? '';

/** @param {string} name */
export function chooseDraft(name) {
  drafts.chosen = name;
  try {
    sessionStorage.setItem('drafts', JSON.stringify(drafts));
  } catch {
    // They are over the browser's quota, and so last only until a reload.
  }
}

/** An edit of an example begins a new request, so that it replaces none. @param {string} text */
export function editDraft(text) {
  const name = drafts.chosen in examples ? `Your request ${++drafts.count}` : drafts.chosen;
  drafts.own = Object.fromEntries(Object.entries({ ...drafts.own, [name]: text }).slice(-mostOwn));
  chooseDraft(name);
}
