// The filter of the Activity page. It lives in the address, so that a view can be reloaded, shared and gone back to.

import { h, region } from "./dom.js";
import { choice, search, select } from "./fields.js";
import { button } from "./parts.js";

/** before is the place that a page of calls starts from. The others pick calls, as in the API. */
const usual = {
  tool: "",
  search: "",
  user: "",
  server: "",
  decision: "",
  failed: "",
  since: "1h",
  until: "",
  before: "",
};
/** @typedef {typeof usual} Filter */

/** How long typing must pause before the audit is searched, in milliseconds. */
const typingPause = 150;

/** @type {[string, string][]} */
const periods = [
  ["5m", "5 min"],
  ["1h", "Hour"],
  ["24h", "Day"],
  ["7d", "Week"],
  ["30d", "Month"],
  ["all", "All"],
];
/** @type {[string, string][]} */
const decisions = [
  ["", "All decisions"],
  ["allow", "Allowed"],
  ["ask", "Asked"],
  ["unapproved", "Not approved"],
  ["deny", "Refused"],
];

export function currentFilter() {
  const query = new URLSearchParams(location.hash.split("?").slice(1).join("?"));
  const entries = Object.entries(usual).map(([name, value]) => [name, query.get(name) || value]);
  return /** @type {Filter} */ (Object.fromEntries(entries));
}

/**
 * Returns the address of the current view with a change. It starts at the newest calls, unless the change says otherwise.
 * @param {Partial<Filter>} change
 */
export function addressWith(change) {
  const entries = Object.entries({ ...currentFilter(), before: "", ...change });
  const query = new URLSearchParams(
    entries.filter(([name, value]) => value !== usual[/** @type {keyof Filter} */ (name)]),
  );
  return query.size > 0 ? `#/activity/?${query}` : "#/activity";
}

/**
 * Goes to the current view with a change.
 * @param {Partial<Filter>} change
 * @param {string[]} [trail] where each of the newer pages starts, for the way back
 */
export function go(change, trail = []) {
  location.assign(addressWith(change));
  history.replaceState({ trail }, "");
}

/**
 * Returns the input with which the API picks the filter's calls.
 * @param {Filter} filter
 */
export function scopeOf({ before: _, tool, failed, since, ...rest }) {
  return {
    ...rest,
    tool: tool && !tool.includes("*") ? `*${tool}*` : tool,
    failed: failed === "true",
    since: since === "all" ? "" : since,
  };
}

/**
 * @param {"tool" | "search" | "user"} name
 * @param {string} label
 * @param {AbortSignal} signal
 */
function textBox(name, label, signal) {
  let timer = 0;
  const element = search(label, (text) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = 0;
      if (!signal.aborted) location.replace(addressWith({ [name]: text }));
    }, typingPause);
  });
  const input = /** @type {HTMLInputElement} */ (element.querySelector("input"));
  const show = (/** @type {Filter} */ filter) => {
    const typing = timer !== 0;
    if (!typing && input.value.trim() !== filter[name]) input.value = filter[name];
  };
  return { element, input, show };
}

/** @param {Filter} filter */
function describeRange({ since, until }) {
  const moment = (/** @type {string} */ text) => (/^\d{4}-/.test(text) ? new Date(text).toLocaleString() : text);
  return `From ${moment(since)} to ${until ? moment(until) : "now"}`;
}

/** @param {[Filter, string[]]} state the filter, and the project's servers */
function pickers([filter, servers]) {
  const names = [...new Set([...servers, "aura", filter.server])].filter(Boolean);
  /** @type {[string, string][]} */
  const options = names.map((name) => [name, name]);
  /** @type {[string, string][]} */
  const outcomes = [
    ["", "All outcomes"],
    ["true", "Errors only"],
  ];
  const fixedRange = filter.until !== "" || !periods.some(([value]) => value === filter.since);
  const filtered = addressWith({}) !== addressWith(usual);
  return [
    select("Server", [["", "All servers"], ...options], filter.server, (server) => go({ server })),
    select("Decision", decisions, filter.decision, (decision) => go({ decision })),
    select("Outcome", outcomes, filter.failed, (failed) => go({ failed })),
    choice("Period", periods, fixedRange ? "" : filter.since, (since) => go({ since, until: "" })),
    fixedRange && h("span", "range muted small", describeRange(filter)),
    filtered && button("Clear filters", () => go(usual), { look: "quiet" }),
  ];
}

/** @param {AbortSignal} signal */
export function filterBar(signal) {
  const user = textBox("user", "Filter by user", signal);
  const boxes = [textBox("tool", "Filter by tool", signal), textBox("search", "Search in arguments", signal), user];
  const suggestions = h("datalist", { id: "users" });
  user.input.setAttribute("list", suggestions.id);
  const picked = h("div", "pickers row wrap");
  const showPickers = region(picked, pickers);
  /** @type {string[]} */
  let servers = [];
  const show = () => {
    const filter = currentFilter();
    for (const box of boxes) box.show(filter);
    showPickers([filter, servers]);
  };
  const texts = boxes.map(({ element }) => element);
  return {
    element: h("search", "stack tight", h("div", "row wrap", texts, suggestions), picked),
    show,
    /** @param {string[]} names */
    offerServers(names) {
      servers = names;
      show();
    },
    offerUsers: region(suggestions, (/** @type {string[]} */ names) => names.map((value) => h("option", { value }))),
  };
}
