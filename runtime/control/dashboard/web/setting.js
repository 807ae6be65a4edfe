// A group of radio buttons that saves. Unlike a plain group it does nothing when the arrow keys move through it.

import { h, visible } from "./dom.js";
import { toast } from "./parts.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Option
 * @property {string} value
 * @property {Child} content
 * @property {string} [look]
 * @property {string} [barred] why it cannot be chosen
 */

/** @type {Record<string, number | undefined>} */
const steps = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/** Saves run one after another, so that the last choice is the one that holds. */
let saves = Promise.resolve();

/**
 * A click, Space or Enter saves an option, even the marked one. The mark moves only when the group is drawn again.
 * @param {string} label
 * @param {string} look
 * @param {Option[]} options
 * @param {string} holds the value that is in effect
 * @param {(value: string) => Promise<void>} save
 */
export function setting(label, look, options, holds, save) {
  const radio = (/** @type {Option} */ { value, barred }, /** @type {number} */ at) => {
    const choose = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (barred) toast(barred, "warn");
      else saves = saves.then(() => save(value)).catch((error) => toast(error.message, "bad"));
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      const step = steps[event.key];
      if (step) {
        event.preventDefault();
        radios.at((at + step) % radios.length)?.focus();
      } else if (event.key === " " || event.key === "Enter") {
        if (event.repeat) event.preventDefault();
        else choose(event);
      }
    };
    return h("input", {
      type: "radio",
      name: `${look} ${label}`,
      value,
      checked: value === holds,
      title: barred && visible(barred.replaceAll("`", "")),
      "aria-disabled": barred && "true",
      "data-key": `${label} ${value}`,
      onclick: choose,
      onkeydown,
      // Some browsers click when Space comes up, which would save a second time.
      onkeyup: (/** @type {KeyboardEvent} */ event) => event.key === " " && event.preventDefault(),
    });
  };
  const radios = options.map(radio);
  return h(
    "fieldset",
    { class: look, "aria-label": label, "aria-description": "Space or Enter saves" },
    options.map((option, at) => h("label", option.look ?? "", radios[at], option.content)),
  );
}
