// The lists on the Permissions page: declined calls, remembered approvals, rate limits and the policy's rules.

import { call } from "./api.js";
import { answer, origin } from "./approvals.js";
import { h, visible } from "./dom.js";
import { fileName } from "./files.js";
import { report } from "./outcome.js";
import { badge, block, button, notice } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @import { Remembered, Results, Rule, Waiting } from "./shapes.js" */

/**
 * A table under a title, or nothing if it has no rows.
 * @param {string} title
 * @param {string} about
 * @param {Child[]} rows
 */
function listing(title, about, rows) {
  return (
    rows.length > 0 &&
    h(
      "section",
      { class: "panel", "aria-label": title },
      h("header", "", h("h2", "", title), h("p", "muted small", about)),
      h("table", "rules", h("tbody", "", rows)),
    )
  );
}

/** @param {Waiting} request a call that its client declined, perhaps without showing it */
export function declinedCall(request) {
  const { id, tool, onlyOnce } = request;
  const act = (/** @type {string} */ label, /** @type {() => unknown} */ work) =>
    button(label, work, { name: `${label}: ${tool}, call ${id}` });
  return notice(
    "warn",
    h(
      "div",
      "declined stack tight",
      h(
        "div",
        "",
        h("strong", "mono", visible(tool)),
        visible(` was declined by ${origin(request)}.`),
        h("div", "muted small", "If you approve, the same call runs when it is made again."),
      ),
      block(request.arguments),
      h(
        "div",
        "row wrap",
        act("Approve", () => answer(request, "once")),
        !onlyOnce && act("Always this tool", () => answer(request, "tool")),
        act("Dismiss", () => answer(request, "no")),
      ),
    ),
  );
}

/** @param {Remembered} approval */
function remembered({ id, name, server, tool, time, user, lapsed }) {
  const covered = tool ? name : `every tool of ${server}`;
  const forget = async () => {
    await call("permissions_forget", { names: [id] });
    report(`Forgot the approval of ${covered}.`);
  };
  return h(
    "tr",
    "",
    h("td", "mono prose", visible(covered)),
    h(
      "td",
      "muted prose",
      new Date(time).toLocaleDateString(),
      user && visible(` for ${user}`),
      " ",
      lapsed && badge("lapsed"),
    ),
    h("td", "number", button("Forget", forget, { look: "quiet", name: `Forget ${covered}, approval ${id}` })),
  );
}

/** @param {Remembered[]} approvals */
export function rememberedList(approvals) {
  const about = "These run without asking, until their server's definition changes.";
  return listing("Remembered approvals", about, approvals.map(remembered));
}

/**
 * @param {string} text
 * @param {{layer: string, file: string, line: number, reason?: string}} source
 */
function statement(text, { layer, file, line, reason }) {
  return h(
    "tr",
    "",
    h("td", "prose", h("code", "", visible(text)), reason && h("div", "muted small", visible(reason))),
    h("td", "muted prose", fileName(layer, file, line)),
  );
}

/** @param {Rule[]} rules */
export function limitList(rules) {
  const rows = rules.filter(({ action }) => action === "limit").map((rule) => statement(rule.text, rule));
  return listing("Rate limits", "A call past a limit is refused, and told when to try again.", rows);
}

/** @param {Pick<Results["permissions"], "rules" | "loosestMode" | "loosestModeAt">} permissions */
export function policyList({ rules, loosestMode, loosestModeAt }) {
  const rows = rules.filter(({ layer }) => layer === "policy").map((rule) => statement(rule.text, rule));
  if (loosestModeAt) rows.unshift(statement(`loosest mode: ${loosestMode}`, { ...loosestModeAt, layer: "policy" }));
  return listing("Fixed by the administrator", "You can be stricter than this, but not looser.", rows);
}
