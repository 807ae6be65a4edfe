// A server's Definition tab: what each file says of it.

import { call, live } from "./api.js";
import { h } from "./dom.js";
import { fileName, fileWords } from "./files.js";
import { block, button, loadedRegion } from "./parts.js";
import { defines } from "./server_actions.js";
import { editServer } from "./server_editor.js";

/** @import { View } from "./server.js" */
/** @import { ServerEntry } from "./shapes.js" */

/**
 * @param {string} name
 * @param {ServerEntry[]} entries lowest first
 */
function sections(name, entries) {
  if (entries.length === 0) return h("p", "muted", "It comes with another server, and has no entry of its own.");
  return entries.map((entry) =>
    h(
      "section",
      "stack tight",
      h(
        "div",
        "row wrap",
        h("p", "grow", defines(entry) ? "Defined in " : "Adjusted in ", fileName(entry.layer, entry.file)),
        button("Edit", () => editServer(name, entry, entries[0].definition), {
          name: `Edit in ${fileWords(entry.layer)}`,
        }),
      ),
      block(entry.definition),
    ),
  );
}

/** @type {View} */
export function definitionView(name, signal, source) {
  const shown = h("div", "definition stack");
  const show = loadedRegion(shown, (/** @type {ServerEntry[]} */ entries) => sections(name, entries));
  live(signal, async () => show((await call("server_entries", { name }, signal)).entries), show, { source });
  return shown;
}
