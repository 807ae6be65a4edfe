// The top of a server's panel: its state, and the buttons that change it.

import { h, visible } from "./dom.js";
import { badge, button, notice } from "./parts.js";
import { awaitsTrust, removeServer, restartServer, switchServer } from "./server_actions.js";

/** @import { Server } from "./shapes.js" */

/** @param {string} version */
export function release(version) {
  return version.replace(/^\d/, "v$&");
}

/** @param {Server} server */
export function header({ name, state, version, pids, scope, unconfined, warnings, problem: why }) {
  if (state === "unknown") return h("div", "row", h("h2", "cut", name), badge(state));
  const turnOn = state === "disabled";
  const toggle = button(turnOn ? "Enable" : "Disable", () => switchServer(name, turnOn));
  const reason = state === "untrusted" ? awaitsTrust : why;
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
        button("Restart", () => restartServer(name), { symbol: "restart" }),
      toggle,
      button("Remove", () => removeServer(name), { look: "quiet" }),
    ),
    reason && notice(state === "failed" ? "bad" : "warn", visible(reason)),
    warnings?.map((warning) => notice("warn", visible(warning))),
  ];
}
