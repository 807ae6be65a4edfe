// One server: its state and controls, over its tabs.

import { advisoriesView } from "./advisories.js";
import { fill, h, region } from "./dom.js";
import { choice } from "./fields.js";
import { definitionView } from "./server_definition.js";
import { header } from "./server_header.js";
import { logView } from "./server_log.js";
import { serverNeeds, withoutNeeds } from "./server_needs.js";
import { sandboxView } from "./server_sandbox.js";
import { toolsView } from "./server_tools.js";

/** @import { Server } from "./shapes.js" */

/**
 * Draws a tab, and keeps it up to date until the signal ends it. The source fires "change" whenever the server may
 * have changed. The bar is the room beside the tabs.
 * @typedef {(name: string, signal: AbortSignal, source: EventTarget, bar: Element) => Element} View
 */

/** @type {Record<string, View>} */
const views = {
  Tools: toolsView,
  Log: logView,
  Sandbox: sandboxView,
  Advisories: advisoriesView,
  Definition: definitionView,
};

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function serverPanel(name, signal) {
  const [top, bar, body] = [h("header", "stack"), h("div", "row grow"), h("div")];
  // The views load again only once the server is known to be there still.
  const source = new EventTarget();
  let visit = new AbortController();
  const switchTo = (/** @type {string} */ view) => {
    visit.abort();
    visit = new AbortController();
    fill(body, views[view](name, AbortSignal.any([signal, visit.signal]), source, fill(bar)));
  };
  switchTo("Tools");
  const tabs = choice(
    "View",
    Object.keys(views).map((title) => [title, title]),
    "Tools",
    switchTo,
  );
  const showHeader = region(top, header);
  const needs = serverNeeds(name);
  return {
    element: h("section", "server panel", top, needs.element, h("div", "bar row wrap", tabs, bar), body),
    /** @param {Server} server */
    show(server) {
      showHeader(withoutNeeds(server));
      needs.show(server);
      source.dispatchEvent(new Event("change"));
    },
  };
}
