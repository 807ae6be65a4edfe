// One marketplace entry in full, with the form that starts its install.

import { call, causedBy } from "./api.js";
import { h, language, plural, visible } from "./dom.js";
import { entryFacts } from "./entry_facts.js";
import { field, layer, layerPicker } from "./fields.js";
import { inputFields } from "./inputs.js";
import { review } from "./install.js";
import { block, dialog, notice } from "./parts.js";
import { offerFreeName } from "./remedies.js";

/** @import { Entry } from "./shapes.js" */

/** @param {Entry} entry */
function tools({ tools, inputs }) {
  const rows = tools.map((tool) =>
    h("li", "row", h("code", "", visible(tool.name)), h("span", "muted small cut", visible(tool.description ?? ""))),
  );
  const open = tools.length <= 12 && inputs.length === 0;
  return h("details", { class: "offered", open }, h("summary", "", plural(tools.length, "tool")), h("ul", "", rows));
}

/** @param {Entry} entry */
function about(entry) {
  const steps = entry.setup?.map((step) => h("li", { dir: "auto" }, visible(step)));
  return [
    h(
      "div",
      "",
      h("p", { class: "prose", ...language(entry.lang) }, visible(entry.summary)),
      entry.translated && h("p", "muted small", `${entry.translated}-translated`),
    ),
    entry.description && h("p", { class: "prose muted", dir: "auto" }, visible(entry.description)),
    entry.archived && notice("warn", visible(entry.archived)),
    entryFacts(entry),
    steps && h("ul", "bullets", steps),
    entry.prompt && block(entry.prompt),
    entry.tools.length > 0 && tools(entry),
  ];
}

/**
 * Reads an entry from the copies of the marketplaces, so that a slow one holds up no other.
 * @param {string} use
 */
function details(use) {
  const asked = { name: use, lang: navigator.language };
  return call("marketplace_details", { ...asked, wait: "none" }).catch(() => call("marketplace_details", asked));
}

/** @param {string} use */
export async function showEntry(use) {
  const entry = await details(use);
  const title = h("bdi", { lang: entry.lang }, visible(entry.title));
  if (entry.refused) {
    const reasons = ["Your administrator's policy does not let you install this.", ...entry.refused];
    dialog({ title, body: [notice("bad", visible(reasons.join("\n"))), about(entry)] });
    return;
  }
  const inputs = inputFields(entry.inputs, ({ name }) =>
    entry.stored?.[name]
      ? `The secret ${entry.stored[name]} is already stored. Leave this empty to use it, or type a value to replace it.`
      : "It goes to the secret store, never to the file.",
  );
  const name = h("input", {
    name: "as",
    value: entry.server,
    required: true,
    spellcheck: "false",
    autocomplete: "off",
  });
  /** @param {AbortSignal} closed */
  const work = async (closed) => {
    const server = name.value.trim();
    const as = server === entry.server ? undefined : server;
    const input = { names: [use], as, layer: layer(), inputs: inputs.values() };
    try {
      await review({ operation: "install", label: "Install", server, version: entry.version, input }, closed);
    } catch (error) {
      const elsewhere = causedBy(error, "other_layer");
      if (elsewhere) throw new Error(`${elsewhere.fact}. Choose that file under Save to.`);
      throw await offerFreeName(error, name);
    }
  };
  dialog({
    title,
    body: [about(entry), inputs.elements, field("Name", name, "What it is called in the config.")],
    aside: layerPicker(),
    action: { label: "Review install", work },
  });
}
