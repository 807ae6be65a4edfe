// The updates that are to be had, above the marketplace's entries.

import { call, live } from "./api.js";
import { fill, h, visible } from "./dom.js";
import { review } from "./install.js";
import { button, notice } from "./parts.js";

/** @import { Versions } from "./shapes.js" */

/** @param {Versions} row */
function offer(row) {
  const { server, current, wanted, latest } = row;
  const inRange = Boolean(wanted) && wanted !== current;
  const beyond = Boolean(latest) && latest !== current && latest !== wanted;
  const news = [
    row.problem && `cannot be looked up: ${row.problem}`,
    !row.problem && (inRange ? `can move from ${current} to ${wanted}.` : `is at ${current}.`),
    beyond && `${latest} is outside its range, ${row.range}.`,
    row.yanked && `${current} was yanked: ${row.yanked}`,
    row.former,
  ];
  /** @type {(operation: "install" | "update", name: string, version: string) => Promise<void>} */
  const start = (operation, name, version) =>
    review({ operation, label: "Update", server, version, input: { names: [name], layer: row.scope } });
  const actions = [
    inRange && button("Update", () => start("update", server, wanted), { name: `Update ${server}` }),
    beyond &&
      button(`Move to ${visible(latest)}`, () => start("install", `${server}@^${latest}`, latest), {
        name: `Move to ${visible(latest)}: ${server}`,
      }),
  ];
  return notice(
    row.yanked || row.problem ? "warn" : "accent",
    [h("strong", "", visible(server)), " ", visible(news.filter(Boolean).join(" "))],
    actions,
  );
}

/** @param {AbortSignal} signal */
export function updates(signal) {
  const shown = h("div", "stack tight");
  let versions = "";
  let waiting = new AbortController();
  const clear = () => {
    waiting.abort();
    versions = "";
    fill(shown); // the Servers page reports a config that cannot be read
  };
  // Slow marketplaces are waited for on the side, so that an update from another shows meanwhile.
  const waitForAll = async () => {
    waiting = new AbortController();
    const { servers } = await call("outdated", {}, AbortSignal.any([signal, waiting.signal]));
    fill(shown, servers.map(offer));
  };
  // This may ask npm, so it is done again only when a version has moved.
  const load = async () => {
    const { servers } = await call("status", {}, signal);
    const now = JSON.stringify(servers.map((server) => [server.name, server.version]));
    if (now === versions) return;
    waiting.abort();
    const outdated = await call("outdated", { brief: true }, signal);
    fill(shown, outdated.servers.map(offer));
    versions = now;
    if (outdated.partial) waitForAll().catch(() => {}); // the rows that are known stay
  };
  live(signal, load, clear);
  return shown;
}
