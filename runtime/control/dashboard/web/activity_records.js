// One page of the audit's calls, and the dialog that shows a call whole.

import { addressWith, currentFilter, go } from "./activity_filter.js";
import { duration } from "./chart.js";
import { h, plural, visible } from "./dom.js";
import { badge, block, button, dialog, empty, facts } from "./parts.js";

/** @import { AuditRecord, Results } from "./shapes.js" */

const columns = [
  ["Tool", ""],
  ["Time", "time"],
  ["Arguments", "minor"],
  ["Caller", "client"],
  ["Decision", "short minor"],
  ["Outcome", "short"],
  ["Duration", "brief number"],
];

/** @param {AuditRecord} record */
function outcome(record) {
  if (record.decision === "deny") return badge("refused");
  if (record.ms === null) return badge("no result yet");
  return badge(record.failed ? "error" : "ok");
}

/** @param {AuditRecord} record */
function decision(record) {
  if (!record.answer) return record.decision === "allow" ? "Allowed" : "Denied";
  return record.decision === "allow" ? "Approved" : "Not approved";
}

/** @param {string} user */
function userLink(user) {
  const link = h(
    "a",
    { href: addressWith({ user }), title: "Show this user's calls", onclick: () => link.closest("dialog")?.close() },
    visible(user),
  );
  return link;
}

/** @param {AuditRecord} record */
function showRecord(record) {
  const cut = (/** @type {number | undefined} */ bytes) =>
    bytes ? ` (the start of ${bytes.toLocaleString("en")} bytes)` : "";
  dialog({
    title: visible(record.tool),
    body: [
      facts([
        ["Time", new Date(record.time).toLocaleString()],
        ["User", record.user ? [userLink(record.user), record.signedIn ? " (signed in)" : " (token)"] : "You"],
        ["Client", visible(record.client)],
        ["Server", record.server],
        ["Decision", `${decision(record)}${record.answer ? ` (${record.answer})` : ""}`],
        ["Rule", visible(record.rule)],
        ["Outcome", outcome(record)],
        ["Duration", duration(record.ms)],
      ]),
      h("div", "stack tight", h("h3", "", `Arguments${cut(record.argumentsBytes)}`), block(record.arguments ?? {})),
      record.result != null &&
        h("div", "stack tight", h("h3", "", `Result${cut(record.resultBytes)}`), block(record.result)),
    ],
  });
}

/** @param {AuditRecord} record */
function row(record) {
  const time = new Date(record.time);
  const today = time.toDateString() === new Date().toDateString();
  const when = today ? time.toLocaleTimeString() : time.toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  const caller = visible([...new Set([record.user, record.client])].filter(Boolean).join(" · "));
  const tool = visible(record.tool);
  return h(
    "tr",
    { onclick: () => showRecord(record) },
    h("td", { title: tool }, h("button", { class: "link mono", "data-key": record.time }, tool)),
    h("td", "muted", when),
    h("td", "mono muted minor", visible(JSON.stringify(record.arguments ?? {}).slice(0, 200))),
    h("td", { title: caller }, caller),
    h("td", "minor", decision(record)),
    h("td", "", outcome(record)),
    h("td", "number muted", record.decision === "deny" ? "–" : duration(record.ms)),
  );
}

/**
 * A button that turns the page. It stays in place when there is no such page, so that the focus does too.
 * @param {string} label
 * @param {boolean} possible
 * @param {() => void} turn
 */
function turner(label, possible, turn) {
  const made = button(label, () => possible && turn());
  made.ariaDisabled = possible ? null : "true";
  made.dataset.repeats = "";
  return made;
}

/**
 * @param {Results["audit"]} page
 * @param {string} before where the page starts
 */
function pager({ records, older }, before) {
  /** @type {string[]} */
  const trail = history.state?.trail ?? [];
  // A page that was opened from a link has no trail, so its number is not known.
  const number = before === "" ? 1 : trail[0] === "" && trail.length + 1;
  // The address is ahead of the page while the next one loads.
  const arrived = () => currentFilter().before === before;
  return h(
    "header",
    "pager row wrap",
    h(
      "h2",
      { class: "grow", "aria-live": "polite" },
      plural(records.length, "call"),
      Boolean(before || older) && number && h("span", "muted small", ` · page ${number}`),
    ),
    Boolean(before || older) && [
      turner("Newest", before !== "", () => go({})),
      turner("Newer", trail.length > 0, () => arrived() && go({ before: trail.at(-1) }, trail.slice(0, -1))),
      turner("Older", Boolean(older), () => arrived() && go({ before: older }, [...trail, before])),
    ],
  );
}

/** @param {[page: Results["audit"], before: string]} shown */
export function recordsPage([page, before]) {
  if (page.records.length === 0 && before === "") {
    const about = "Every call that passes through aura is listed here, refused ones too. None matches these filters.";
    return empty("No calls", about);
  }
  const names = columns.map(([name, look]) => h("th", look, name));
  return [
    pager(page, before),
    h("table", "records", h("thead", "", h("tr", "", names)), h("tbody", "", page.records.toReversed().map(row))),
  ];
}
