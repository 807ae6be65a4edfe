// A server's Tools tab.

import { call, live } from "./api.js";
import { fill, h, plural, visible } from "./dom.js";
import { matches, search } from "./fields.js";
import { badge, empty, paged, problem } from "./parts.js";
import { tryForm } from "./try.js";

/** @import { View } from "./server.js" */
/** @import { Tool } from "./shapes.js" */

/** @type {View} */
export function toolsView(name, signal, source, bar) {
  const list = h("div", "", h("p", "empty", "Listing its tools…"));
  const trouble = h("div", { class: "padded", hidden: true });
  /** @type {Tool[]} */
  let tools = [];
  let query = "";
  /** An open tool keeps its form, and what was typed in it, while the list changes around it. @type {Map<string, Element>} */
  const opened = new Map();
  const item = (/** @type {Tool} */ tool) => {
    const key = JSON.stringify(tool);
    const made = h(
      "details",
      {
        class: "tool",
        ontoggle: () => {
          if (opened.has(key)) return;
          opened.set(key, made);
          made.append(tryForm(tool));
        },
      },
      h(
        "summary",
        { class: "row", "data-key": tool.name },
        h("code", "cut", visible(tool.name.replace(`${name}__`, ""))),
        h("span", { class: "about muted grow cut", dir: "auto" }, visible(String(tool.description ?? ""))),
        tool.annotations?.readOnlyHint === true && badge("read-only"),
      ),
    );
    return opened.get(key) ?? made;
  };
  const show = paged(list, (/** @type {Tool[]} */ some) =>
    some.length > 0
      ? some.map(item)
      : empty(
          "No tools",
          query
            ? "None matches the search."
            : "It serves none at present. Tools that a rule denies are on the Permissions page.",
        ),
  );
  const count = h("span", "muted small");
  const draw = () => show(tools.filter((tool) => matches(`${tool.name} ${tool.description}`, query)));
  fill(
    bar,
    search("Filter tools", (text) => {
      query = text;
      draw();
    }),
    count,
  );
  live(
    signal,
    async () => {
      const listed = await call("tools", { server: name }, signal);
      tools = listed.tools;
      fill(count, tools.length > 0 && plural(tools.length, "tool"));
      draw();
      [list.hidden, trouble.hidden] = [false, true];
    },
    (error) => {
      fill(trouble, problem(error));
      [list.hidden, trouble.hidden] = [true, false];
    },
    { source },
  );
  return h("div", "", trouble, list);
}
