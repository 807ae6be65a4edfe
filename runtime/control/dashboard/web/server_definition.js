// A server's Definition tab.

import { call, live } from "./api.js";
import { fill, h, region, visible } from "./dom.js";
import { block, facts, problem } from "./parts.js";

/** @import { View } from "./server.js" */

/** @type {View} */
export function definitionView(name, signal, source) {
  const shown = h("div", "definition stack");
  const show = region(
    shown,
    (/** @type {import("./shapes.js").Results["get"]} */ { server }) =>
      server && [
        facts([
          ["Layer", server.layer],
          ["File", h("code", "", visible(server.file))],
        ]),
        block(server.definition),
      ],
  );
  live(
    signal,
    async () => show(await call("get", { kind: "server", name }, signal)),
    (error) => fill(shown, problem(error)),
    { source },
  );
  return shown;
}
