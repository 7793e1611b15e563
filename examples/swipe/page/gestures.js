/**
 * @typedef {object} Actions
 * @property {(direction: 1 | -1) => void} swipe gets 1 for the next video
 * @property {() => void} togglePause
 * @property {() => void} toggleSound
 */

/**
 * Turns drags, the wheel and the keyboard into swipes and taps.
 * @param {HTMLElement} area
 * @param {Actions} actions
 */
export function listenForGestures(area, actions) {
  listenForDrags(area, actions);
  listenForWheel(actions);
  listenForKeys(actions);
}

/**
 * @param {HTMLElement} area
 * @param {Actions} actions
 */
function listenForDrags(area, { swipe, togglePause }) {
  const swipePx = 40;
  const tapPx = 8;
  /** @type {PointerEvent | undefined} */
  let start;
  const release = () => {
    start = undefined;
    area.style.removeProperty('--drag');
  };
  area.addEventListener('pointerdown', (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    start = event;
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener('pointermove', ({ pointerId, clientY }) => {
    if (start?.pointerId === pointerId) area.style.setProperty('--drag', `${(clientY - start.clientY) / 3}px`);
  });
  area.addEventListener('pointercancel', release);
  area.addEventListener('pointerup', ({ pointerId, clientX, clientY }) => {
    if (start?.pointerId !== pointerId) return;
    const [risePx, sidePx] = [start.clientY - clientY, Math.abs(start.clientX - clientX)];
    release();
    if (Math.abs(risePx) >= Math.max(swipePx, sidePx)) swipe(risePx > 0 ? 1 : -1);
    else if (Math.hypot(risePx, sidePx) <= tapPx) togglePause();
  });
}

/**
 * A touchpad sends one flick as many events that swell and fade, so only the first after a lull counts.
 * A wheel's notches are all alike, and each counts, as fast as the eye can follow.
 * @param {Actions} actions
 */
function listenForWheel({ swipe }) {
  const lullMs = 200;
  const notchEveryMs = 100;
  const leastNotchPx = 40;
  let [lastAt, swipedAt, notch] = [-Infinity, -Infinity, 0];
  addEventListener('wheel', ({ deltaX, deltaY, deltaMode, ctrlKey, timeStamp }) => {
    if (ctrlKey || Math.abs(deltaY) <= Math.abs(deltaX)) return;
    const isFirst = timeStamp - lastAt > lullMs;
    if (isFirst) notch = deltaMode !== WheelEvent.DOM_DELTA_PIXEL || Math.abs(deltaY) >= leastNotchPx ? deltaY : 0;
    // A busy page gets several notches in one event.
    else if (deltaY % notch !== 0) notch = 0;
    lastAt = timeStamp;
    if (!isFirst && (notch === 0 || timeStamp - swipedAt < notchEveryMs)) return;
    swipedAt = timeStamp;
    swipe(deltaY > 0 ? 1 : -1);
  });
}

/**
 * A control keeps its own keys only if the viewer reached it by Tab. One that was clicked would otherwise take them.
 * @param {Actions} actions
 */
function listenForKeys({ swipe, togglePause, toggleSound }) {
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = { ArrowDown: () => swipe(1), ArrowUp: () => swipe(-1), ' ': togglePause, m: toggleSound };
  let tabbed = false;
  addEventListener('pointerdown', () => {
    tabbed = false;
  });
  addEventListener('keydown', (event) => {
    const { key, target } = event;
    tabbed ||= key === 'Tab';
    const isControls = target instanceof HTMLSelectElement || (key === ' ' && target !== document.body);
    if (!keys[key] || (tabbed && isControls) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!tabbed && target instanceof HTMLElement) target.blur();
    keys[key]();
  });
}
