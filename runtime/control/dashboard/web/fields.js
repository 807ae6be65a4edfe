// The controls of forms.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { toneOf } from "./parts.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {string} label
 * @param {Child} control
 * @param {Child} [help]
 * @param {string} [aside] a word or two beside the label
 */
export function field(label, control, help, aside) {
  return h(
    "label",
    "field",
    h("span", "label", label, aside && h("small", "", aside)),
    control,
    help && h("span", "muted small prose", help),
  );
}

/**
 * A search box, which "/" moves the focus to.
 * @param {string} label
 * @param {(text: string) => void} changed
 */
export function search(label, changed) {
  const input = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput: () => changed(input.value.trim()),
  });
  return h("div", "search", icon("search"), input);
}

/**
 * Reports whether text has all the words of a query.
 * @param {string} text
 * @param {string} query
 */
export function matches(text, query) {
  const lower = text.toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} changed
 */
export function select(label, options, chosen, changed) {
  const made = h(
    "select",
    { "aria-label": label, "data-key": label, onchange: () => changed(made.value) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
  return made;
}

/**
 * A row of radio buttons.
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} changed
 */
export function choice(label, options, chosen, changed) {
  return h(
    "fieldset",
    { class: "choice", "aria-label": label },
    options.map(([value, text]) =>
      h(
        "label",
        toneOf(value) === "plain" ? "" : toneOf(value),
        h("input", {
          type: "radio",
          name: label,
          value,
          checked: value === chosen,
          "data-key": `${label} ${value}`,
          onchange: () => changed(value),
        }),
        text,
      ),
    ),
  );
}

/** The layer that edits go into. It is the user's last choice in this tab. */
export function layer() {
  return sessionStorage.getItem("aura.layer") ?? "project";
}

export function layerPicker() {
  /** @type {[string, string][]} */
  const layers = [
    ["project", "Project (aura.jsonc)"],
    ["personal", "Personal (aura.local.jsonc)"],
    ["global", "Global (every project)"],
  ];
  const pick = (/** @type {string} */ value) => {
    sessionStorage.setItem("aura.layer", value);
    for (const other of document.querySelectorAll("select")) if (other.ariaLabel === "Save to") other.value = value;
  };
  return h("label", "row layer", h("span", "muted", "Save to"), select("Save to", layers, layer(), pick));
}

export const commandHelp = "Split as a shell would split it, and never run by one.";
