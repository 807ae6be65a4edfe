// The control for one argument of a tool, made from its shape.

import { parse } from "./api.js";
import { h } from "./dom.js";
import { field } from "./fields.js";
import { admitsValue, same } from "./schema.js";

/** @import { Shape } from "./schema.js" */

/**
 * How a control holds a value as text. Empty text is no value.
 * @typedef {object} Editor
 * @property {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control
 * @property {string} kind what to enter, in a word or two
 * @property {(value: unknown) => string} write
 * @property {(text: string) => unknown} read
 */

/**
 * @param {string} name
 * @param {string} text
 */
export function readJSON(name, text) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/** @param {unknown} value */
function plain(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

function textArea() {
  return h("textarea", { class: "growing", rows: 1, dir: "auto", spellcheck: "false" });
}

/**
 * @param {unknown[]} listed
 * @param {unknown} usual
 * @param {string} kind
 * @returns {Editor}
 */
function choiceEditor(listed, usual, kind) {
  const choices = [...listed];
  const label = (/** @type {unknown} */ value) => plain(value) || '""';
  const control = h(
    "select",
    {},
    h("option", { value: "" }, usual !== undefined && `default (${label(usual)})`),
    choices.map((value, at) => h("option", { value: at }, label(value))),
  );
  const write = (/** @type {unknown} */ value) => {
    const at = choices.findIndex((each) => same(each, value));
    if (at >= 0) return String(at);
    control.append(h("option", { value: choices.length }, `${JSON.stringify(value)} (not in the schema)`));
    return String(choices.push(value) - 1);
  };
  return { control, kind, write, read: (text) => choices[Number(text)] };
}

/**
 * An editor for a value that may be text or something else. What is valid JSON of such a type is read as JSON.
 * @param {string[] | undefined} types
 * @returns {Editor}
 */
function mixedEditor(types) {
  const read = (/** @type {string} */ text) => {
    try {
      const value = parse(text);
      return !types || admitsValue(types, value) ? value : text;
    } catch {
      return text;
    }
  };
  const write = (/** @type {unknown} */ value) =>
    typeof value === "string" && value !== "" && read(value) === value ? value : JSON.stringify(value);
  return { control: textArea(), kind: types ? `${types.join(" or ")}, as text or JSON` : "text or JSON", write, read };
}

/**
 * @param {string} name
 * @param {Shape} shape
 * @returns {Editor}
 */
function editorFor(name, shape) {
  const types = shape.types?.filter((type) => type !== "null") ?? [];
  const kind = types.join(" or ");
  if (shape.choices?.length) return choiceEditor(shape.choices, shape.default, kind);
  if (kind === "string") return { control: textArea(), kind, write: plain, read: (text) => text };
  if (types.length === 0 || types.includes("string")) return mixedEditor(types.length > 0 ? shape.types : undefined);
  const numeric = types.every((type) => type === "number" || type === "integer");
  return {
    control: numeric ? h("input", { spellcheck: "false" }) : textArea(),
    kind: numeric ? kind : `${kind} as JSON`,
    write: (value) => JSON.stringify(value),
    read: (text) => readJSON(name, text),
  };
}

/**
 * Makes the field for one argument. Until the user changes it, it keeps the very value that it was given, even one
 * that its control cannot show, such as null in a box for text.
 * @param {string} name
 * @param {Shape} shape
 * @param {boolean} required
 */
export function argument(name, shape, required) {
  const { control, kind, write, read } = editorFor(name, shape);
  // Empty text is a value for a string that is required. Any other empty control is left out.
  const blank = required && kind === "string" && !shape.choices ? "" : undefined;
  let given = { value: /** @type {unknown} */ (blank), text: "" };
  /** @param {unknown} value undefined for none */
  const set = (value) => {
    const textless = value === undefined || (value === null && kind === "string" && !shape.choices);
    control.value = textless ? "" : write(value);
    given = { value, text: control.value };
    const unseen = control.value === "" && value !== undefined && value !== blank;
    control.setAttribute("placeholder", unseen ? JSON.stringify(value) : plain(shape.default ?? undefined));
  };
  control.required = required && blank === undefined;
  set(required && shape.choices?.length === 1 ? shape.choices[0] : blank);
  control.addEventListener("input", () => {
    given = { value: blank, text: "" };
    control.setAttribute("placeholder", plain(shape.default ?? undefined));
  });
  const aside = [kind, required && "required"].filter(Boolean).join(", ");
  return {
    name,
    element: field(name, control, shape.description, aside),
    set,
    value: () => (control.value === given.text ? given.value : read(control.value)),
  };
}
