// What the sandbox has refused a server, and the grant that would allow it.

import { call } from "./api.js";
import { fill, h, visible } from "./dom.js";
import { field, layer } from "./fields.js";
import { fileName, fileWords } from "./files.js";
import { report } from "./outcome.js";
import { button, dialog, diff, facts, notice, problem } from "./parts.js";

/** @import { Results, Server } from "./shapes.js" */
/** @typedef {NonNullable<Server["refused"]>[number]} Refusal */

/**
 * Shows what a grant would change and in which file, and then makes it.
 * @param {string} name the server
 * @param {string} kind read, write or network
 * @param {string} item
 */
async function reviewGrant(name, kind, item) {
  const input = { name, [kind]: [item] };
  const usual = await call("grant", { ...input, preview: true });
  const change = h("div", "stack");
  const personal = h("input", { type: "checkbox", checked: layer() === "personal" });
  /** The file that is shown is the one that is edited. */
  let shown = usual;
  const draw = (/** @type {Results["grant"]} */ preview) => {
    shown = preview;
    fill(change, diff(preview.diff), facts([["File", fileName(preview.layer ?? "", preview.file)]]));
  };
  const chooseFile = async () =>
    draw(personal.checked ? await call("grant", { ...input, layer: "personal", preview: true }) : usual);
  personal.addEventListener("change", () => chooseFile().catch((error) => change.append(problem(error))));
  await chooseFile();
  dialog({
    title: `Widen the sandbox of ${name}`,
    body: [
      h("p", "muted", "The server chose what to ask for. Grant it only if you expect it to need this."),
      change,
      usual.layer !== "personal" && h("label", "acknowledge row", personal, "Only for me, in this project"),
    ],
    action: {
      label: "Grant",
      async work() {
        const granted = await call("grant", { ...input, layer: shown.layer });
        const file = fileWords(granted.layer ?? "", granted.file);
        report(granted.changed ? `Widened the access of ${name} in ${file}.` : `${name} had that access.`, granted);
      },
    },
  });
}

/** @param {string} name a server that has no network, and did not say which host it wanted */
function askHost(name) {
  const host = h("input", { class: "mono", required: true, placeholder: "api.example.com", spellcheck: "false" });
  dialog({
    title: `Let ${name} reach a host`,
    body: field("Host", host, "With :PORT, unless that is 443. The server's log or its documentation may name it."),
    action: { label: "Review", work: () => reviewGrant(name, "network", host.value.trim()) },
  });
  host.focus();
}

/**
 * @param {string} name the server
 * @param {Refusal} refusal
 */
export function refusalNotice(name, { kind, item, fact, barred }) {
  const grant = () => (item ? reviewGrant(name, kind, item) : askHost(name));
  return notice(
    "warn",
    [h("div", "sentence", visible(fact)), barred && h("div", "muted", `No grant is offered: ${visible(barred)}.`)],
    !barred && button("Grant…", grant, { name: visible(`Grant ${kind} ${item}`) }),
  );
}
