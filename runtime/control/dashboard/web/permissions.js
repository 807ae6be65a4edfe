// The Permissions page: the mode, each tool's outcome, and all else that decides a call.

import { call, live } from "./api.js";
import { fill, h, region, visible } from "./dom.js";
import { projectFaults } from "./faults.js";
import { layerPicker, matches, search } from "./fields.js";
import { empty, heading, notice, paged, problem } from "./parts.js";
import { modePicker, toolRow } from "./permissions_choices.js";
import { declinedCall, limitList, policyList, rememberedList } from "./permissions_lists.js";

/** @import { Results, Rule, Ruling, Server, Waiting } from "./shapes.js" */

/** @param {Pick<Server, "name" | "state">} server one whose tools cannot be listed */
function missing({ name, state }) {
  const link = h("a", { href: `#/servers/${encodeURIComponent(name)}` }, visible(name));
  return notice("warn", ["The tools of ", link, ` may be missing here: the server is ${state}.`]);
}

/** @param {AbortSignal} signal */
function absentServers(signal) {
  const shown = h("div", "faults stack tight");
  const show = region(shown, (/** @type {Pick<Server, "name" | "state">[]} */ absent) => absent.map(missing));
  const load = async () => {
    const { servers } = await call("status", {}, signal);
    const absent = servers.filter((server) => server.problem && server.state !== "disabled");
    show(absent.map(({ name, state }) => ({ name, state })));
  };
  live(signal, load, () => show([]));
  return shown;
}

/** @param {AbortSignal} signal */
function declinedCalls(signal) {
  const shown = h("div", "stack tight");
  const show = region(shown, (/** @type {Waiting[]} */ requests) => requests.map(declinedCall));
  const load = async () => show((await call("approvals", {}, signal)).declined);
  live(signal, load, () => show([]));
  return shown;
}

/**
 * Pairs each tool with the rule that decides it and with its own entries.
 * @param {Results["permissions"]} permissions
 * @returns {[Ruling, Rule[]][]}
 */
function withRules({ tools, rules }) {
  const byLabel = new Map(rules.map((rule) => [rule.label, rule]));
  const entries = Map.groupBy(
    rules.filter(({ entry }) => entry),
    ({ tool }) => tool,
  );
  return tools.map((ruling) => {
    const deciding = byLabel.get(ruling.rule);
    const others = (entries.get(ruling.name) ?? []).filter((rule) => rule !== deciding);
    return [ruling, deciding ? [deciding, ...others] : others];
  });
}

/** @param {AbortSignal} signal */
export function permissionsPage(signal) {
  /** @type {[Ruling, Rule[]][]} */
  let tools = [];
  let query = "";
  const [trouble, modes, fixed, limits, kept] = Array.from({ length: 5 }, () => h("div", "stack"));
  const list = h("div");
  const showTools = paged(list, (/** @type {typeof tools} */ some) =>
    some.length === 0
      ? empty("No tools", query ? "None matches the search." : "The tools of your servers will be listed here.")
      : h(
          "table",
          "rules",
          h(
            "thead",
            "",
            h("tr", "", h("th", "name", "Tool"), h("th", "", "Decided by"), h("th", "setting", "Outcome")),
          ),
          h(
            "tbody",
            "",
            some.map(([ruling, rules]) => toolRow(ruling, rules)),
          ),
        ),
  );
  const filter = (text = query) => {
    query = text;
    showTools(tools.filter(([{ name }]) => matches(name, query)));
  };
  const toolPanel = h("section", "panel", h("header", "row", search("Filter tools", filter)), list);
  const settings = h("div", { class: "stack", hidden: true }, modes, fixed, toolPanel, limits, kept);

  const showMode = region(modes, modePicker);
  const showFixed = region(fixed, policyList);
  const showLimits = region(limits, limitList);
  const showKept = region(kept, rememberedList);
  live(
    signal,
    async () => {
      const now = await call("permissions", {}, signal);
      const { mode, loosestMode, loosestModeAt, rules, approvalsProblem } = now;
      fill(trouble, approvalsProblem && notice("warn", visible(approvalsProblem)));
      settings.hidden = false;
      showMode({ mode, loosestMode, loosestModeAt });
      showFixed({ rules, loosestMode, loosestModeAt });
      showLimits(rules);
      showKept(now.approvals);
      tools = withRules(now);
      filter();
    },
    (error) => {
      fill(trouble, problem(error));
      settings.hidden = true; // they may no longer be what holds
    },
  );

  return [
    heading("Permissions", "What runs at once, what waits for you, and what never runs.", layerPicker()),
    trouble,
    projectFaults(signal),
    absentServers(signal),
    declinedCalls(signal),
    settings,
  ];
}
