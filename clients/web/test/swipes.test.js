// The short form of BenchmarkTwentySwipes.

import { checkSwipes } from './swipes.js';

export const swipesThroughMP4 = () => checkSwipes('mp4', 5, false);
export const swipesThroughHLSWithSoundApart = () => checkSwipes('hls-4', 5, false);
