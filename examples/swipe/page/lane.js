import { Feed } from 'feedfit';

/** @typedef {import('feedfit').Video & {id: string, duration_ms: number, title: string, creator?: string}} Listed */
/** @typedef {Listed & {planned: boolean}} Video `planned` is false if feedfit did not answer for its list. */
/** @typedef {import('feedfit').Clip<Video>} Clip */

/** The yardstick: hls.js picks its own renditions, within half of its measured rate. */
export const tunedApp = { preload_ms: 20_000, bandwidth_fraction: 0.5 };

/** The server is told this many of the latest videos, so that it does not repeat them. */
const mostListed = 50;
const placesShown = 3;

/** One app on the page: a feed on a link of its own, and what it has cost its viewer so far. */
export class Lane {
  #viewer = `/viewers/${Date.now().toString(36)}-${Math.random().toString(36).slice(2)}`;
  #seed;
  #tuned;
  #linkKbps;
  #section = clone('lane');
  #direction = 1;
  #paused = false;

  #lists = 0;
  /** @type {Video[]} */
  #listed = [];

  /** Of the viewings before this one. */
  #earlier = { waitedMs: 0, watchedMs: 0, bits: 0 };
  /** @type {import('feedfit').Viewing | undefined} */
  #viewing;
  #bytes = 0;
  /** @type {WeakMap<Video, number>} */
  #countedBytes = new WeakMap();

  /**
   * @param {number} seed chooses the offers and the trace
   * @param {boolean} tuned whether it is the tuned app, which takes no plan
   * @param {() => number} linkKbps gives a steady rate, or 0 for the trace
   */
  constructor(seed, tuned, linkKbps) {
    this.#seed = seed;
    this.#tuned = tuned;
    this.#linkKbps = linkKbps;
    this.#section.classList.toggle('tuned', tuned);
    this.#part('.upcoming').append(...Array.from({ length: placesShown }, () => clone('place')));
    document.querySelector('main')?.append(this.#section);

    /** @type {Feed<Video>} */
    this.feed = new Feed({
      reportUrl: '/report',
      nextList: (request, signal, replaced) => this.#nextList(request, signal, replaced),
      onShow: (clip) => this.#show(clip),
      // The page says what is wrong in its own words.
      onError: (error) => console.warn(error),
      replan: true,
      own: tuned ? tunedApp : undefined,
    });
  }

  get hasNext() {
    return this.feed.upcoming.length > 0;
  }

  /** A video is also idle while it goes back to its start, and then a tap must pause it. */
  get awaitsTap() {
    const clip = this.feed.current;
    return this.#paused || Boolean(clip?.error) || (clip?.viewing?.state === 'idle' && clip.element.paused);
  }

  /** @param {boolean} paused */
  setPaused(paused) {
    this.#paused = paused && this.feed.current !== undefined;
    if (paused) this.feed.pause();
    else this.feed.play();
  }

  /** Tries again whatever failed while the server was away. */
  recover() {
    if (!this.#paused) this.feed.play();
  }

  /** @param {1 | -1} direction */
  swipe(direction) {
    this.#direction = direction;
    if (direction > 0) this.feed.next();
    else this.feed.previous();
  }

  sendLink() {
    return this.#post('link', { seed: this.#seed, kbps: this.#linkKbps() }, AbortSignal.timeout(5000));
  }

  close() {
    this.feed.close();
    this.#section.remove();
  }

  draw() {
    const { current: clip, upcoming, measuredKbps } = this.feed;
    this.#drawScore(clip?.video.planned ?? true);
    if (!clip) return;
    const { element, video, viewing } = clip;
    this.#section.dataset.state = clip.error ? 'failed' : this.awaitsTap ? 'paused' : viewing?.state;
    element.classList.toggle('wide', element.videoWidth > element.videoHeight);
    const link = measuredKbps === undefined ? '' : ` · link ${megabits(measuredKbps)}`;
    this.#part('.quality').textContent = clip.kbps > 0 ? `${megabits(clip.kbps)} Mbit/s${link}` : '';
    fill(this.#part('.progress b'), (1000 * element.currentTime) / video.duration_ms);
    fill(this.#part('.progress i'), fetchedShare(clip));
    for (const [i, place] of [...this.#part('.upcoming').children].entries()) {
      const next = upcoming.at(i);
      place.classList.toggle('begun', Boolean(next?.fetchedMs));
      place.children[0].textContent = next?.fetchedMs ? megabits(next.kbps) : next ? 'Next' : '';
      fill(/** @type {HTMLElement} */ (place.querySelector('i')), fetchedShare(next));
    }
  }

  /** @param {boolean} planned */
  #drawScore(planned) {
    const { waitedMs, watchedMs, bits } = this.#totals();
    const quality = bits > 0 ? `\n${megabits(bits / watchedMs)} Mbit/s on average` : '';
    const megabytes = (this.#countBytes() / 1e6).toFixed(1);
    this.#section.classList.toggle('unplanned', !planned && !this.#tuned);
    this.#part('h2').textContent = this.#tuned ? 'Tuned app' : planned ? 'With feedfit' : 'feedfit is down: no plan';
    this.#part('.waited').textContent = `${(waitedMs / 1000).toFixed(1)} s`;
    this.#part('.totals').textContent = `${(watchedMs / 1000).toFixed(0)} s watched, ${megabytes} MB${quality}`;
  }

  #totals() {
    const { startup_ms = 0, stall_ms = 0, watch_ms = 0, bitrate_kbps = 0 } = this.#viewing?.metrics() ?? {};
    const { waitedMs, watchedMs, bits } = this.#earlier;
    return {
      waitedMs: waitedMs + startup_ms + stall_ms,
      watchedMs: watchedMs + watch_ms,
      bits: bits + watch_ms * bitrate_kbps,
    };
  }

  #countBytes() {
    for (const clip of [this.feed.current ?? [], this.feed.upcoming].flat()) {
      this.#bytes += clip.bytes - (this.#countedBytes.get(clip.video) ?? 0);
      this.#countedBytes.set(clip.video, clip.bytes);
    }
    return this.#bytes;
  }

  /**
   * @param {import('feedfit').ListRequest} request
   * @param {AbortSignal} signal
   * @param {Video[]} replaced
   */
  async #nextList(request, signal, replaced) {
    const kept = this.#listed.filter((video) => !replaced.includes(video));
    const listed = kept.map(({ id }) => id);
    await this.sendLink();
    const body = { ...request, seed: this.#seed, number: this.#lists, listed, tuned: this.#tuned };
    const list = await this.#post('list', body, signal);
    const videos = list.videos.map((/** @type {Listed} */ video) => ({ ...video, planned: list.planned }));
    this.#lists++;
    this.#listed = [...kept, ...videos].slice(-mostListed);
    return { ...list, videos };
  }

  /**
   * @param {string} path
   * @param {object} body
   * @param {AbortSignal} signal
   */
  async #post(path, body, signal) {
    const answer = await fetch(`${this.#viewer}/${path}`, { method: 'POST', body: JSON.stringify(body), signal });
    if (!answer.ok) throw new Error(await answer.text());
    return answer.json();
  }

  /** @param {Clip} clip */
  #show({ element, video, viewing }) {
    this.#earlier = this.#totals();
    this.#viewing = viewing;
    this.#paused = false;
    this.#part('.title').textContent = video.title;
    this.#part('.creator').textContent = video.creator ? `@${video.creator}` : '';

    const stage = this.#part('.stage');
    const leaving = stage.lastElementChild;
    stage.append(element);
    if (!leaving || leaving === element || matchMedia('(prefers-reduced-motion)').matches) return;
    const timing = { duration: 220, easing: 'ease-out' };
    element.animate({ translate: [`0 ${100 * this.#direction}%`, '0 0'] }, timing);
    leaving.animate({ translate: ['0 0', `0 ${-100 * this.#direction}%`] }, timing);
  }

  /** @param {string} selector */
  #part(selector) {
    return /** @type {HTMLElement} */ (this.#section.querySelector(selector));
  }
}

/** @param {string} id of a template */
function clone(id) {
  const template = /** @type {HTMLTemplateElement} */ (document.getElementById(id));
  return /** @type {HTMLElement} */ (template.content.children[0].cloneNode(true));
}

/** @param {number} kbps */
function megabits(kbps) {
  return (kbps / 1000).toFixed(1);
}

/** @param {Clip | undefined} clip */
function fetchedShare(clip) {
  return clip ? clip.fetchedMs / clip.video.duration_ms : 0;
}

/**
 * @param {HTMLElement} bar
 * @param {number} share
 */
function fill(bar, share) {
  bar.style.setProperty('--share', String(Math.min(1, share)));
}
