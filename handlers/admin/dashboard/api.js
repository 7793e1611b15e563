// ../openapi.json describes these types.

/** @typedef {{device: string, network_cluster: string, content: string}} CohortName */
/** @typedef {Partial<CohortName>} Scope */
/** @typedef {Scope & {treatment: string}} Rule A pin or a ban. */
/** @typedef {{id: string, share: number, plays: number, qoe: number | null}} Serving */
/** @typedef {{qoe: number, low?: number, high?: number}} Estimate */
/** @typedef {{plays: number, qoe: number | null}} Group */
/** @typedef {{id: string, settings: Record<string, number | string>, default?: boolean}} Treatment */
/** @typedef {Treatment & {banned?: boolean, measured?: Estimate, predicted?: Estimate}} TreatmentDetail */
/** @typedef {{cohorts: Cohort[], total: number}} CohortList */

/**
 * @typedef {{
 *   id: string, reason: string, value: number, reference: number, limit: number, against: string,
 *   plays: number, reference_plays: number, since: string, until: string, probation?: boolean, from?: CohortName,
 * }} Stop
 */

/**
 * @typedef {CohortName & {
 *   phase: string, source?: string, pinned?: boolean, plays: number, treatments: Serving[],
 *   measured?: {id: string, qoe: number, stopped?: boolean}[], holdout?: Group, stopped?: Stop[],
 * }} Cohort
 */

/**
 * @typedef {Cohort & {
 *   progress?: {plays: number, min_plays: number, measured: number, budget: number}, resumes_in?: string,
 *   pin?: Rule, catalogue: TreatmentDetail[], revision: string,
 * }} CohortDetail
 */

/**
 * @typedef {{
 *   revision: string, shadow: boolean, paused: boolean, paused_at?: string,
 *   bans: string[], scoped_bans: Rule[], pins: Rule[], removed_pins?: Rule[],
 *   stopped: {id: string, reason: string, cohorts: number}[],
 *   tuned_from: string, trial: {plays: number, goal: number} | null,
 *   holdout: Group, tuned: Group, gain: Required<Estimate> | null,
 *   sample_share: number, catalogue: {treatments: number, differs: boolean},
 *   disagreement: string[],
 *   set_aside: {reason: string, plays: number, share: number}[],
 *   ranking: import('./experiment.js').Ranking, playback: import('./experiment.js').Comparison,
 *   predicted_waits: import('./shadow.js').Waits[], as_sent_waits: import('./shadow.js').Waits[],
 *   patience: import('./patience.js').PatienceReport,
 * }} Status
 */

/** A request that failed. Its status is 0 if there was no answer. */
export class RequestError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {string} [body] makes it a POST @returns {Promise<string>} */
export async function send(path, body) {
  // This is not the document's own address, which may hold a password that fetch would refuse.
  const url = new URL(path, location.origin + location.pathname);
  const lost = () => Promise.reject(new RequestError('The service does not answer. Check that it is running.', 0));
  const options = { method: body === undefined ? 'GET' : 'POST', body, signal: AbortSignal.timeout(20000) };
  const response = await fetch(url, options).catch(lost);
  if (response.ok) return response.text().catch(lost);
  const problem = await response.json().catch(() => ({}));
  throw new RequestError(problem.detail ?? `The answer was HTTP ${response.status}.`, response.status);
}

/** @param {string} name @param {Record<string, string>} [query] */
export const get = async (name, query = {}) => JSON.parse(await send(`api/${name}?${new URLSearchParams(query)}`));

/**
 * Loads one of the API's answers. Its query is asked for each time.
 * @param {string} name
 * @param {(answer: any) => unknown} keep
 * @param {() => Record<string, string>} [query]
 * @returns {import('./app.js').Load}
 */
export const loader = (name, keep, query) => async () => {
  const answer = await get(name, query?.());
  return () => keep(answer);
};

/** @param {string} name @param {object} body */
export const post = async (name, body) => JSON.parse(await send(`api/${name}`, JSON.stringify(body)));

/** @param {CohortName} cohort @returns {CohortName} */
export const nameOf = ({ device, network_cluster, content }) => ({ device, network_cluster, content });
