// The choices on the Permissions page: the mode, and each tool's outcome.

import { call } from "./api.js";
import { h, visible } from "./dom.js";
import { layer } from "./fields.js";
import { fileWords } from "./files.js";
import { report } from "./outcome.js";
import { badge, button, toneOf } from "./parts.js";
import { setting } from "./setting.js";

/** @import { Results, Rule, Ruling } from "./shapes.js" */

/** Strictest first. */
const modes = [
  { value: "ask", title: "Ask", about: "Every call waits for you." },
  { value: "safe", title: "Safe", about: "Read-only tools run. The rest wait for you." },
  { value: "auto", title: "Auto", about: "Every call runs, unless a rule asks or denies." },
];

/** Loosest first. */
const actions = [
  { value: "allow", title: "Allow", state: "is allowed" },
  { value: "ask", title: "Ask", state: "asks" },
  { value: "deny", title: "Deny", state: "is denied" },
];

/** @param {{file: string, line: number} | undefined} at */
function barredBy(at) {
  return `Not available under ${fileWords("policy", at && `${at.file}:${at.line}`)}.`;
}

/** @param {string} mode */
async function saveMode(mode) {
  const edit = await call("permissions_mode", { mode, layer: layer() });
  const now = await call("permissions").catch(() => undefined); // the page shows why
  const saved = `Saved the mode ${mode} to ${fileWords(edit.layer, edit.file)}.`;
  report(saved, { ...edit, problem: now?.mode === mode ? undefined : `The mode here is ${now?.mode ?? "unknown"}.` });
}

/** @param {Pick<Results["permissions"], "mode" | "loosestMode" | "loosestModeAt">} permissions */
export function modePicker({ mode, loosestMode, loosestModeAt }) {
  const loosest = modes.findIndex(({ value }) => value === (loosestMode ?? "auto"));
  const options = modes.map(({ value, title, about }, at) => ({
    value,
    look: "panel",
    barred: at > loosest ? barredBy(loosestModeAt) : undefined,
    content: [
      h("strong", "", title),
      h("p", "muted small", at > loosest ? "Not available under the administrator's policy." : about),
    ],
  }));
  return setting("Mode", "modes", options, mode, saveMode);
}

/**
 * Writes or removes a tool's entry, and reports what the tool does afterwards.
 * @param {{tool: string, action: string, layer: string, file?: string}} entry
 */
async function saveEntry(entry) {
  const edit = await call("permissions_set", entry);
  const now = await call("permissions").catch(() => undefined); // the page shows why
  const ruling = now?.tools.find(({ name }) => name === entry.tool);
  const state = ruling && `${entry.tool} ${actions.find(({ value }) => value === ruling.action)?.state}`;
  const file = fileWords(edit.layer, edit.file);
  if (entry.action === "unset") {
    report([`Removed ${entry.tool} from ${file}.`, state && `Now ${state}.`].filter(Boolean).join(" "), edit);
    return;
  }
  const overridden = ruling && ruling.action !== entry.action;
  const because = edit.warnings ? "." : `, by ${ruling?.rule}.`;
  report(`Saved ${entry.action} ${entry.tool} to ${file}.`, {
    ...edit,
    problem: overridden ? `But ${state}${because}` : undefined,
  });
}

/**
 * A rule and its file. One that is the tool's own entry can be removed.
 * @param {Rule} rule
 * @param {Ruling} ruling
 */
function ruleLine(rule, { name, rule: deciding, action }) {
  const reset = () => saveEntry({ tool: name, action: "unset", layer: rule.layer, file: rule.file });
  const place = `${rule.file}:${rule.line}`;
  return h(
    "div",
    "rule row wrap",
    h(
      "span",
      { class: "grow prose", title: place },
      h("code", "", visible(rule.text)),
      ` in ${fileWords(rule.layer)}, line ${rule.line} `,
      rule.label !== deciding && rule.action !== action && badge("overridden", "warn"),
    ),
    rule.entry &&
      rule.tool === name &&
      button(`Reset in ${rule.layer} file`, reset, {
        look: "quiet",
        name: `Reset in ${rule.layer} file: remove ${rule.text} from ${rule.file}`,
      }),
  );
}

/**
 * @param {Ruling} ruling
 * @param {Rule[]} rules those that decide it or are its entries
 */
export function toolRow(ruling, rules) {
  const reason = ruling.changed ? "Its definition has changed, and waits for your review." : ruling.reason;
  const { name, action, unless, limits, loosest, loosestAt } = ruling;
  const first = actions.findIndex(({ value }) => value === (loosest ?? "allow"));
  const options = actions.map(({ value, title }, at) => ({
    value,
    content: title,
    look: toneOf(value),
    barred: at < first ? barredBy(loosestAt) : undefined,
  }));
  const byRule = rules.some(({ label }) => label === ruling.rule);
  const note = (/** @type {string} */ text, /** @type {string[] | undefined} */ labels) =>
    labels && h("span", { title: visible(labels.join("\n")) }, badge(text));
  return h(
    "tr",
    "",
    h("td", "mono prose", visible(name)),
    h(
      "td",
      "why muted",
      !byRule && h("div", "prose", visible(ruling.rule)),
      rules.map((rule) => ruleLine(rule, ruling)),
      reason && h("div", "small prose", visible(reason)),
      (unless || limits) && h("div", "row wrap", note("depends on arguments", unless), note("rate limit", limits)),
    ),
    h(
      "td",
      "",
      setting(name, "choice", options, action, (value) => saveEntry({ tool: name, action: value, layer: layer() })),
    ),
  );
}
