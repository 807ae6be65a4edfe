// A server's Sandbox tab: the hosts and paths that it may reach.

import { call, live } from "./api.js";
import { h, visible } from "./dom.js";
import { empty, facts, loadedRegion } from "./parts.js";

/** @import { View } from "./server.js" */
/** @import { Results } from "./shapes.js" */

/** @param {string} item of the network */
function host(item) {
  if (item === "any") return "Any host";
  return /^\d+$/.test(item) ? `Port ${item} of any host` : path(item);
}

/** @param {string} item */
function path(item) {
  return h("code", "", visible(item));
}

/**
 * @param {string[]} items
 * @param {(item: string) => Element | string} draw
 */
function list(items, draw) {
  const rows = items.map((item) => h("li", "", draw(item)));
  return rows.length > 0 ? h("ul", "", rows) : h("span", "muted", "None");
}

/** @param {Results["sandbox"]} sandbox */
function access({ process, confined, read, write, network }) {
  if (!process) return empty("No process", "It runs no program on this machine, so there is nothing to confine.");
  if (!confined) return empty("No sandbox", "It can read, write and reach all that you can.");
  return [
    facts([
      ["Hosts", list(network, host)],
      ["Paths to read", list(read, path)],
      ["Paths to write", list(write, path)],
    ]),
    h("p", "muted small", "It also has the system's programs and libraries, its own package and a private home."),
  ];
}

/** @type {View} */
export function sandboxView(name, signal, source) {
  const shown = h("div", "stack");
  const show = loadedRegion(shown, access);
  live(signal, async () => show(await call("sandbox", { name }, signal)), show, { source });
  return h("div", "tab-body sandbox", shown);
}
