// An editable list of names and values.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * A box for one value of a config file. Until it is typed in it gives back that very value, which may be a number, a
 * list or text of several lines.
 * @param {import("./dom.js").Attributes} attributes
 * @param {unknown} [stated]
 * @param {string} [text] how to show the value
 */
export function valueBox(attributes, stated, text = String(stated ?? "")) {
  const element = h("input", { class: "mono", spellcheck: "false", autocomplete: "off", value: text, ...attributes });
  const atFirst = element.value;
  return { element, value: () => (stated !== undefined && element.value === atFirst ? stated : element.value) };
}

/**
 * @param {string} label
 * @param {string} noun what one row is
 * @param {[name: string, value: string]} example
 * @param {Record<string, unknown>} [stated] the rows to start with
 */
export function pairs(label, noun, example, stated = {}) {
  const list = h("div", "stack tight");
  /** @type {Set<{name: HTMLInputElement, value: () => unknown}>} */
  const rows = new Set();

  /**
   * @param {string} [givenName]
   * @param {unknown} [givenValue]
   */
  const add = (givenName, givenValue) => {
    const name = valueBox({ placeholder: example[0], "aria-label": `Name of ${noun}`, required: true }, givenName);
    const hint = givenName ? undefined : example[1];
    const value = valueBox({ placeholder: hint, "aria-label": `Value of ${givenName ?? noun}` }, givenValue);
    const row = { name: name.element, value: value.value };
    const onclick = () => {
      rows.delete(row);
      line.remove();
      more.focus();
    };
    const remove = { type: "button", class: "quiet", "aria-label": `Remove ${givenName ?? noun}`, onclick };
    const line = h("div", "row", name.element, value.element, h("button", remove, icon("close")));
    rows.add(row);
    list.append(line);
    return name.element;
  };
  const more = h(
    "button",
    { type: "button", class: "quiet", onclick: () => add().focus() },
    icon("plus"),
    `Add ${noun}`,
  );
  for (const [name, value] of Object.entries(stated)) add(name, value);

  return {
    element: h(
      "fieldset",
      { class: "field", "aria-label": label },
      h("div", "row label", h("span", "grow", label), more),
      list,
    ),
    /** @returns {Record<string, unknown> | undefined} */
    value() {
      const entries = new Map();
      for (const row of rows) {
        const name = row.name.value.trim();
        if (entries.has(name)) throw new Error(`The ${noun} ${name} is given twice; remove one.`);
        entries.set(name, row.value());
      }
      return entries.size > 0 ? Object.fromEntries(entries) : undefined;
    },
  };
}
