import { chooseLevel, hasLadder, levelWithin, renditionsOf } from '../video.js';

/** @import Hls from 'hls.js' */
/** @import { SourceSetup } from './index.js' */

/** Steers hls.js among a playlist's variants: by the plan's ladder, or else by hls.js's own rule, within the treatment. */
export class Levels {
  #hls;
  #setup;

  /**
   * @param {Hls} hls
   * @param {SourceSetup} setup
   */
  constructor(hls, setup) {
    this.#hls = hls;
    this.#setup = setup;
  }

  /** Each variant's bitrate. A playlist may state only peaks, so the list's own figures are used where they pair off. */
  get kbps() {
    const stated = this.#hls.levels.map((level) => level.averageBitrate / 1000);
    const renditions = renditionsOf(this.#setup.video);
    if (renditions.length !== stated.length) return stated;
    return stated.map((kbps) => renditions[stated.filter((other) => other < kbps).length].bitrate_kbps);
  }

  /**
   * Sets the variant of the next segment, and gives it.
   * @param {{shown: boolean, fetchedMs: number, aheadMs: number}} progress
   */
  steer({ shown, fetchedMs, aheadMs }) {
    const hls = this.#hls;
    const { video, treatment, meter, hlsConfig } = this.#setup;
    const planned = video.rendition !== undefined;
    const ownStart = planned ? -1 : Math.min(hlsConfig.startLevel ?? -1, hls.levels.length - 1);
    const chosen = ownStart >= 0 ? ownStart : chooseLevel(this.kbps, video, treatment, meter.kbps);
    const adapting = fetchedMs > 0 && (shown || !planned);
    // A plan's buffer may be too short ever to hold what the treatment asks for.
    const riseAtMs = Math.min(treatment.up_switch_buffer_ms ?? -Infinity, video.buffer_ms || Infinity);
    const mayRise = !adapting || aheadMs >= riseAtMs;
    const level = mayRise ? chosen : Math.min(chosen, hls.loadLevel);

    // Once a variant has failed, hls.js looks for one that works.
    if ((hasLadder(video) || !adapting) && hls.levels[level].loadError === 0) {
      if (fetchedMs === 0) hls.startLevel = level;
      if (hls.manualLevel !== level) hls.loadLevel = level;
      return level;
    }
    // feedfit has held its rendition to the cap by your bitrate, and a playlist may state a peak that is higher.
    const cap = Math.max(levelWithin(this.kbps, treatment.max_bitrate_kbps ?? Infinity), planned ? chosen : 0);
    hls.autoLevelCapping = mayRise ? cap : Math.min(cap, hls.loadLevel);
    if (!hls.autoLevelEnabled) hls.loadLevel = -1;
    return hls.nextLoadLevel;
  }
}
