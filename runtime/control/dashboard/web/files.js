// Names a config file. Its last part is not enough: the project's and the global one are both aura.jsonc.

import { h, visible } from "./dom.js";

/** @type {Record<string, string>} */
const kinds = {
  project: "the project's file",
  personal: "your personal file",
  global: "your global file",
  policy: "the administrator's policy",
};

/**
 * Names a file within a message. A notice shows what is between backquotes as code.
 * @param {string} layer
 * @param {string} [path]
 */
export function fileWords(layer, path) {
  const kind = kinds[layer] ?? "the file";
  return path ? `${kind} \`${path}\`` : kind;
}

/**
 * Names a file on a page.
 * @param {string} layer
 * @param {string} path
 * @param {number} [line]
 */
export function fileName(layer, path, line) {
  const place = line ? `${path}:${line}` : path;
  return h("span", "prose", fileWords(layer), " ", h("code", "", visible(place)));
}
