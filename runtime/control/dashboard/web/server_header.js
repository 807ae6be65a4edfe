// The top of a server's panel: its state, and the buttons that change it.

import { call } from "./api.js";
import { h, visible } from "./dom.js";
import { layer } from "./fields.js";
import { report } from "./outcome.js";
import { badge, button, dialog, notice } from "./parts.js";

/** @import { Server } from "./shapes.js" */

/**
 * @param {"enable" | "disable" | "restart" | "remove"} action
 * @param {string} name
 */
async function manage(action, name) {
  const edits = action === "enable" || action === "disable";
  const outcome = await call("manage_server", { action, name, layer: edits ? layer() : undefined });
  report(
    `${{ enable: "Enabled", disable: "Disabled", restart: "Restarted", remove: "Removed" }[action]} ${name}`,
    action === "disable" ? {} : outcome,
  );
}

/** @param {string} version */
export function release(version) {
  return version.replace(/^\d/, "v$&");
}

/** @param {Server} server */
export function header({ name, state, version, pids, scope, unconfined, warnings, problem: why }) {
  const remove = () =>
    dialog({
      title: `Remove ${name}?`,
      body: h("p", "", "Its entry leaves the file that states it. To keep the entry and run nothing, disable it."),
      action: { label: "Remove", work: () => manage("remove", name) },
    });
  const toggle =
    state === "disabled"
      ? button("Enable", () => manage("enable", name))
      : button("Disable", () => manage("disable", name));
  toggle.dataset.key = "toggle";
  return [
    h(
      "div",
      "row wrap",
      h(
        "div",
        "grow",
        h("div", "row", h("h2", "cut", name), badge(state)),
        h(
          "p",
          "muted small cut",
          visible(
            [release(version), `${scope} file`, unconfined && "no sandbox", pids.length > 0 && `pid ${pids.join(", ")}`]
              .filter(Boolean)
              .join(" · "),
          ),
        ),
      ),
      state !== "disabled" &&
        state !== "untrusted" &&
        button("Restart", () => manage("restart", name), { symbol: "restart" }),
      toggle,
      button("Remove", remove, { look: "quiet" }),
    ),
    why && notice(state === "failed" ? "bad" : "warn", visible(why)),
    warnings?.map((warning) => notice("warn", visible(warning))),
  ];
}
