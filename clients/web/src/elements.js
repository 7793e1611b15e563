/**
 * The few `<video>` elements that a feed's clips take turns in. Safari grants sound to an element and not to a page,
 * so all of them must exist when the viewer unmutes.
 */
export class Elements {
  #all;
  #free;
  #muted = true;

  /** @param {number} count */
  constructor(count) {
    this.#all = Array.from({ length: count }, () => Object.assign(document.createElement('video'), { muted: true }));
    this.#free = [...this.#all];
  }

  get muted() {
    return this.#muted;
  }

  set muted(muted) {
    this.#muted = muted;
    for (const element of this.#all) element.muted = muted;
  }

  /** Lets the waiting elements play with sound, if this is called on a tap: unmuting is what a browser takes as leave. */
  grantSound() {
    for (const element of this.#all.filter(({ paused }) => paused)) {
      element.muted = true;
      element.muted = this.#muted;
    }
  }

  take() {
    const element = /** @type {HTMLVideoElement} */ (this.#free.shift());
    return Object.assign(element, { playsInline: true, loop: true, muted: this.#muted });
  }

  /** @param {HTMLVideoElement} element */
  release(element) {
    element.remove();
    element.removeAttribute('poster');
    element.removeAttribute('src');
    element.load();
    this.#free.push(element);
  }
}
