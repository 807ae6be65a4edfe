// What is known of a marketplace entry before it is installed.

import { call } from "./api.js";
import { fill, h, plural, visible } from "./dom.js";
import { outsideLink } from "./inputs.js";
import { badge, facts } from "./parts.js";

/** @import { Entry } from "./shapes.js" */

/** @type {Record<string, string>} */
const stages = {
  "not-run": "Not run.",
  listed: "It started in its sandbox, and listed its tools.",
  called: "It took a call, and tried only the hosts that it declares.",
  worked: "Its calls did real work, and it tried only the hosts that it declares.",
};

/**
 * @param {string} level
 * @param {string[]} reasons
 */
export function risk(level, reasons) {
  return [badge(level), " ", visible(reasons.join("; "))];
}

/**
 * Lists paths or hosts, with each input's default in its place.
 * @param {Entry} entry
 * @param {string[]} items
 */
function filledIn(entry, items) {
  const fillIn = (/** @type {string} */ item) =>
    entry.inputs.reduce((text, input) => text.replace(`[${input.name}]`, (word) => input.default || word), item);
  return h("code", "", visible(items.map(fillIn).join(", ")));
}

/** @param {Entry} entry */
function files(entry) {
  if (!entry.access) return entry.unconfined && "All that you can reach: it runs with no sandbox";
  const { read = [], write = [] } = entry.access;
  if (read.length + write.length === 0) return "None of yours";
  return [
    read.length > 0 && h("div", "", "Reads ", filledIn(entry, read)),
    write.length > 0 && h("div", "", "Writes ", filledIn(entry, write)),
  ];
}

/** @param {Entry} entry */
function hosts(entry) {
  if (entry.unconfined) return "Any";
  if (!entry.access) {
    const remote = /^https?:/.test(entry.runs) && URL.parse(entry.runs);
    return remote && filledIn(entry, [remote.host]);
  }
  const { network } = entry.access;
  if (!Array.isArray(network)) return network ? "Any" : "None";
  const words = network.map((item) => (typeof item === "number" ? `any host on port ${item}` : item));
  return filledIn(entry, words);
}

/** @param {Entry} entry */
function proof({ proof, type }) {
  if (!proof) return type === "mcp" && "Its marketplace records no check.";
  return [visible(stages[proof.stage] ?? proof.stage), proof.note && h("div", "muted small", visible(proof.note))];
}

/**
 * Shows what the last scan found in this version, which it has seen only if the version is installed.
 * @param {Entry} entry
 */
function advisories(entry) {
  const shown = h("span", "", "None known: this version has not been scanned here.");
  Promise.all([call("overview"), call("status"), call("advisories")])
    .then(([overview, status, recalled]) => {
      const isThis = (/** @type {string} */ name) =>
        overview.servers.some((it) => it.name === name && it.use === entry.use) &&
        status.servers.some((it) => it.name === name && it.version === entry.version);
      const scan = recalled.servers.find((it) => isThis(it.server) && it.checked);
      if (!scan) return;
      const found = scan.findings.map((it) => h("div", "", visible(`${it.id} in ${it.package}: ${it.summary}`)));
      fill(shown, found.length > 0 ? found : "None at the last scan.");
    })
    .catch(() => {}); // the Servers page reports a config that cannot be read
  return shown;
}

/** @param {Entry} entry */
export function entryFacts(entry) {
  const tokens = entry.estimatedTokens;
  const isPackage = /^(npm|pypi|go):/.test(entry.runs);
  return facts([
    ["Risk", risk(entry.risk, entry.reasons)],
    ["Files", files(entry)],
    ["Hosts", hosts(entry)],
    ["Cost", tokens && `About ${plural(tokens, "token")} of a model's context`],
    ["Checked", proof(entry)],
    ["Advisories", isPackage && advisories(entry)],
    ["Runs", visible(entry.runs)],
    ["Not locked", entry.unlocked],
    ["Version", visible(entry.version)],
    ["Brings", visible(Object.keys(entry.dependencies ?? {}).join(", "))],
    ["Publisher", visible(entry.publisher ?? "")],
    ["Homepage", outsideLink(entry.homepage, (target) => target.href)],
  ]);
}
