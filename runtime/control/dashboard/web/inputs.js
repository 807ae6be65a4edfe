// The fields for the values that an entry takes.

import { h, visible } from "./dom.js";
import { field } from "./fields.js";

/** @import { Input } from "./shapes.js" */

/**
 * Links to an address from a marketplace, if it is an https one.
 * @param {string | undefined} address
 * @param {(target: URL) => string} words
 */
export function outsideLink(address, words) {
  const target = URL.parse(address ?? "");
  if (target?.protocol !== "https:") return null;
  return h("a", { href: target.href, target: "_blank", rel: "noreferrer" }, visible(words(target)));
}

/** @param {Input} input */
function control(input) {
  // A secret may be stored already, or be set later.
  const required = input.required && !input.default && !input.secret;
  if (input.choices) {
    const choices = input.choices.map((value) => h("option", { value }, visible(value)));
    const none = h("option", { value: "" }, input.default && `default (${visible(input.default)})`);
    return h("select", { name: input.name, required }, none, choices);
  }
  const type = input.secret ? "password" : "text";
  const plain = { autocomplete: "off", spellcheck: "false" };
  return h("input", { name: input.name, required, type, placeholder: input.default, ...plain });
}

/**
 * @template {Input} Some
 * @param {Some[]} inputs
 * @param {(input: Some) => string} aboutSecret says what an empty box does
 */
export function inputFields(inputs, aboutSecret) {
  const controls = inputs.map(control);
  const elements = inputs.map((input, at) => {
    const help = [
      input.label && h("div", "", visible(input.label)),
      outsideLink(input.url, (target) => `Get it at ${target.host}`),
      input.secret && h("div", "", aboutSecret(input)),
    ];
    return field(visible(input.name), controls[at], help, input.required ? "required" : "");
  });
  /** @returns {Record<string, string>} those that are filled in */
  const values = () => Object.fromEntries(controls.filter((box) => box.value).map((box) => [box.name, box.value]));
  return { elements, values };
}
