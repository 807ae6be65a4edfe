// Keeps a press from reaching a control that the user did not aim at. It covers every button of every page.

/** How long a control ignores the pointer after it has moved under it, in milliseconds. */
export const settleTime = 400;
/** How far a resting hand moves the pointer, in pixels. */
const tremor = 4;

/**
 * The control that an event would work. One marked data-repeats, such as a pager's, is meant for quick presses.
 * @param {Event} event
 */
function controlOf({ target }) {
  return target instanceof Element ? target.closest("button:not([data-repeats]), [type=radio]") : null;
}

/**
 * What a control does, and to which row. It is the same after the control is drawn again.
 * @param {Element | null} control
 */
function meaningOf(control) {
  const row = control?.closest("tr, li, label, .notice");
  return control && [control.getAttribute("data-key"), control.textContent, row?.textContent].join("\n");
}

/** Drops the second click of a double click, a click on what has just moved under the pointer, and a held Enter. */
export function guardPresses() {
  let pointer = { x: Number.NaN, y: Number.NaN };
  /** @type {string | null} */
  let aimedAt = null;
  let settledAt = 0;
  let pressedAt = Number.NEGATIVE_INFINITY;

  const track = (/** @type {PointerEvent} */ event) => {
    const resting = Math.hypot(event.clientX - pointer.x, event.clientY - pointer.y) <= tremor;
    const meaning = meaningOf(controlOf(event));
    // The browser sends pointerover with no movement when the page changes under the pointer.
    if (event.type === "pointerover" && meaning !== aimedAt) {
      const sameSpot = event.clientX === pointer.x && event.clientY === pointer.y;
      const pressedHere = resting && event.timeStamp < pressedAt + settleTime;
      settledAt = sameSpot || pressedHere ? event.timeStamp + settleTime : 0;
    }
    aimedAt = meaning;
    pointer = { x: event.clientX, y: event.clientY };
  };
  const drop = (/** @type {Event} */ event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const onclick = (/** @type {MouseEvent} */ event) => {
    const byPointer = event.detail > 0;
    if (!byPointer || !controlOf(event)) return;
    if (event.detail > 1 || event.timeStamp < settledAt) drop(event);
    else pressedAt = event.timeStamp;
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.repeat && event.key === "Enter" && controlOf(event)) drop(event);
  };

  const first = { capture: true };
  addEventListener("pointerover", track, first);
  addEventListener("pointermove", track, first);
  addEventListener("click", onclick, first);
  addEventListener("keydown", onkeydown, first);
}
