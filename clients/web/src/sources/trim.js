/**
 * Hides what an edit list hides of a track's start, and takes the list out. A video that was trimmed without encoding
 * keeps all from its last key frame. Given the list, a browser drops that frame, and so every one up to the next.
 * @param {ReturnType<import('mp4box').ISOFile['getTrackById']>} track
 * @param {boolean} isPicture
 * @returns {number} the first sample to play
 */
export function applyTrim(track, isPicture) {
  const { edts, samples } = track;
  const start = edts?.elst?.entries.find(({ media_time }) => media_time >= 0)?.media_time ?? 0;
  if (!(start > samples[0]?.cts)) return 0;
  const hidden = samples.filter(({ dts }) => dts < start);
  const frame = hidden.reduce((least, { duration }) => Math.min(least, duration || least), start);
  // Hidden sound is left out. Hidden frames are needed to decode the next, so each is played for one tick.
  const retime = (/** @type {number} */ time) => {
    if (!isPicture) return time - start;
    return Math.floor(Math.min(time, start) / frame) + (time < start ? 0 : time - start + 1);
  };
  for (const sample of samples) {
    const { dts, cts, duration } = sample;
    Object.assign(sample, { dts: retime(dts), cts: retime(cts), duration: retime(dts + duration) - retime(dts) });
  }
  track.boxes = track.boxes?.filter((box) => box !== edts);
  return isPicture ? 0 : hidden.length;
}
