// The Servers page: the project's servers on one side, and the chosen one on the other.

import { addServer } from "./add.js";
import { call, daemon, live } from "./api.js";
import { fill, h, region, visible } from "./dom.js";
import { projectFaults } from "./faults.js";
import { layerPicker } from "./fields.js";
import { button, empty, heading, toneOf } from "./parts.js";
import { policyPanel } from "./policy.js";
import { serverPanel } from "./server.js";
import { release } from "./server_header.js";
import { serverMarks } from "./server_marks.js";

/** @import { Server } from "./shapes.js" */

/**
 * @param {Server} server
 * @param {string} chosen
 * @param {Element} marks
 */
function link({ name, state, version, login }, chosen, marks) {
  const standing = state === "failed" && login === "needed" ? "needs a login" : state;
  return h(
    "a",
    {
      class: "row",
      href: `#/servers/${encodeURIComponent(name)}`,
      "aria-current": name === chosen && "true",
      "data-key": name,
    },
    h("span", `dot ${toneOf(state)}`),
    h(
      "div",
      "grow",
      h("div", "cut", h("strong", "", name)),
      h("div", "muted small cut", visible([standing, release(version)].filter(Boolean).join(" · "))),
      marks,
    ),
  );
}

/** @param {AbortSignal} signal */
export function serversPage(signal) {
  const detail = h("div");
  const list = h("nav", { class: "server-list panel", "aria-label": "Servers" });
  const split = h("div", { class: "split", hidden: true }, list, detail);
  const none = h(
    "section",
    { class: "panel", hidden: true },
    empty(
      "No servers yet",
      "Install one from the marketplace, or add your own command or URL.",
      button("Browse the marketplace", () => (location.hash = "#/marketplace")),
    ),
  );
  const marks = serverMarks(signal);
  const showList = region(list, (/** @type {[Server[], string]} */ [servers, chosen]) =>
    servers.map((server) => link(server, chosen, marks.of(server.name))),
  );

  /** @type {{name: string, visit: AbortController, panel: ReturnType<typeof serverPanel>} | undefined} */
  let open;
  const choose = (/** @type {Server | undefined} */ server) => {
    if (open?.name !== server?.name) {
      open?.visit.abort();
      const visit = new AbortController();
      open = server && {
        name: server.name,
        visit,
        panel: serverPanel(server.name, AbortSignal.any([signal, visit.signal])),
      };
      fill(detail, open?.panel.element);
    }
    if (server) open?.panel.show(server);
    detail.classList.toggle("unknown", server?.state === "unknown");
  };
  /** @type {Server[]} */
  let shown = [];
  const show = (/** @type {Server[]} */ servers) => {
    shown = servers;
    const named = location.hash.split("/")[2];
    choose(
      servers.find(({ name }) => encodeURIComponent(name) === named) ??
        servers.find(({ name }) => name === open?.name) ??
        servers[0],
    );
    showList([servers, open?.name ?? ""]);
    split.hidden = servers.length === 0;
  };
  const forgetStates = () => show(shown.map((server) => ({ ...server, state: "unknown" })));
  const refresh = live(
    signal,
    async () => {
      const { servers, diagnostics } = await call("status", {}, signal);
      show(servers);
      none.hidden = servers.length > 0 || diagnostics.length > 0;
    },
    forgetStates,
  );
  daemon.addEventListener("offline", forgetStates, { signal });
  addEventListener("hashchange", refresh, { signal });

  return [
    heading(
      "Servers",
      "What this project serves to every client.",
      layerPicker(),
      button("Add server", addServer, { look: "primary", symbol: "plus" }),
    ),
    projectFaults(signal),
    policyPanel(signal),
    split,
    marks.total,
    none,
  ];
}
