// The form that adds a server by hand.

import { call } from "./api.js";
import { h } from "./dom.js";
import { choice, commandHelp, field, layer, layerPicker } from "./fields.js";
import { pairs } from "./pairs.js";
import { dialog } from "./parts.js";
import { offerFreeName } from "./remedies.js";
import { reportStanding } from "./server_actions.js";

export function addServer() {
  const text = (/** @type {string} */ name, /** @type {string} */ placeholder) =>
    h("input", { name, placeholder, class: "mono", required: true, spellcheck: "false", autocomplete: "off" });
  const [name, command, url] = [
    text("name", "db"),
    text("command", "node ./tools/db.js"),
    text("url", "https://example.com/mcp"),
  ];
  const variables = pairs("Variables", "variable", ["DATABASE_URL", "{env:DATABASE_URL}"]);
  const headers = pairs("Headers", "header", ["Authorization", "Bearer {secret:NAME}"]);
  const local = h("fieldset", "stack", field("Command", command, commandHelp), variables.element);
  const remote = h("fieldset", { class: "stack", hidden: true, disabled: true }, field("URL", url), headers.element);
  let transport = "stdio";
  const switchTo = (/** @type {string} */ chosen) => {
    transport = chosen;
    local.hidden = local.disabled = chosen !== "stdio";
    remote.hidden = remote.disabled = chosen === "stdio";
  };
  const definition = () =>
    transport === "stdio"
      ? { command: command.value.trim(), environment: variables.value() }
      : { url: url.value.trim(), transport, headers: headers.value() };
  dialog({
    title: "Add a server",
    body: [
      field("Name", name, "Its tools are served as name__tool."),
      h(
        "div",
        "field",
        h("span", "label", "Transport"),
        choice(
          "Transport",
          [
            ["stdio", "Command (stdio)"],
            ["http", "HTTP"],
            ["sse", "SSE"],
          ],
          transport,
          switchTo,
        ),
      ),
      local,
      remote,
    ],
    aside: layerPicker(),
    action: {
      label: "Add",
      async work() {
        const added = name.value.trim();
        const input = { action: "add", name: added, definition: definition(), layer: layer() };
        const outcome = await call("manage_server", input).catch(async (error) => {
          throw await offerFreeName(error, name);
        });
        location.hash = `#/servers/${encodeURIComponent(added)}`;
        reportStanding("Added", outcome);
      },
    },
  });
  name.focus();
}
