// What the administrator's policy fixes.

import { call, live } from "./api.js";
import { h, plural, visible } from "./dom.js";
import { badge, facts, loadedRegion, notice } from "./parts.js";

/** @import { Results, Server } from "./shapes.js" */
/** @typedef {Results["policy"]} Policy */

/** @type {Record<string, string>} */
const titles = {
  sources: "Servers come only from",
  registries: "Packages come only from",
  commands: "Hand-written commands",
  variables: "Variables that may be set",
  sandbox: "Sandbox",
  network: "Servers reach only",
  mode: "Loosest mode",
  minimumAge: "Least age of a package",
  telemetry: "Calls are exported to",
};

/** @param {number} line */
function at(line) {
  return h("span", "muted small", ` line\u00a0${line}`);
}

/**
 * @param {Policy["settings"][number]} setting
 * @returns {[string, import("./dom.js").Child]}
 */
function showSetting({ name, values, line }) {
  const inWords = { false: "Not allowed", true: "No limit", "": "None" }[values.join()];
  const shown = typeof inWords === "string" ? inWords : h("code", "", visible(values.join(", ")));
  return [titles[name] ?? name, [shown, at(line)]];
}

/** @param {Policy["rules"][number]} rule */
function showRule({ tool, action, reason, line }) {
  return h("li", "", badge(action), " ", h("code", "", visible(tool)), reason && ` ${visible(reason)}`, at(line));
}

/** @param {Policy} policy */
function showPolicy({ inForce, file, broken, settings, rules }) {
  if (!inForce) return null;
  const path = h("code", "", visible(file));
  if (broken) return notice("bad", ["Your administrator's policy, ", path, ", is broken, so no server runs."]);
  const size = `${plural(settings.length, "setting")}, ${plural(rules.length, "rule")}`;
  return h(
    "details",
    "policy panel",
    h("summary", "", h("strong", "", "Your administrator's policy is in force"), h("span", "muted", ` · ${size}`)),
    facts([
      ["File", path],
      ...settings.map(showSetting),
      ["Rules", rules.length > 0 && h("ul", "stack tight", rules.map(showRule))],
    ]),
  );
}

/**
 * It is hidden while there is no policy.
 * @param {AbortSignal} signal
 */
export function policyPanel(signal) {
  const panel = h("div", { hidden: true });
  const draw = loadedRegion(panel, showPolicy);
  const show = (/** @type {Policy | Error} */ state) => {
    draw(state);
    panel.hidden = !panel.hasChildNodes();
  };
  live(
    signal,
    async () => show(await call("policy", {}, signal)),
    (error) => panel.hidden || show(error),
  );
  return panel;
}

/** @param {NonNullable<Server["forbidden"]>} forbidden */
export function forbiddenNotice({ reason, line }) {
  return notice("bad", [
    h("strong", "", `Stopped by line ${line} of your administrator's policy`),
    h("div", "sentence", `${visible(reason)}.`),
  ]);
}
