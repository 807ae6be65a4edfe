// Restarts, switches and removes a server, and says how it stands afterwards.

import { call, causedBy, changed } from "./api.js";
import { h, visible } from "./dom.js";
import { layer } from "./fields.js";
import { fileName, fileWords } from "./files.js";
import { report } from "./outcome.js";
import { dialog } from "./parts.js";
import { askSecret } from "./remedies.js";

/** @import { Child } from "./dom.js" */
/** @import { Edited, ServerEntry } from "./shapes.js" */

export const awaitsTrust = "It does not run until you have reviewed and trusted it.";

/**
 * Reports an edit that should leave a server running.
 * @param {"Added" | "Enabled" | "Saved"} done
 * @param {Edited} outcome
 */
export function reportStanding(done, outcome) {
  const { server, state, overridden, problem, lacking = [] } = outcome;
  const file = fileWords(outcome.layer ?? "", outcome.file);
  const saved = `${server} is saved in ${file}`;
  if (overridden) {
    const winner = fileWords(overridden.layer, overridden.file);
    report(saved, { ...outcome, problem: `The server of that name in ${winner} is the one in effect here.` });
  } else if (state === "untrusted") {
    report(saved, { ...outcome, problem: awaitsTrust });
  } else if (problem || lacking.length > 0) {
    report(`${saved}, but it does not run`, outcome, { failed: lacking.length === 0 });
  } else {
    report(state ? `${done} ${server} in ${file}` : saved, outcome);
  }
  const secret = lacking.find(({ source }) => source === "secret");
  if (secret) askSecret(secret.name, outcome.layer === "global");
}

/** @param {string} name */
export async function restartServer(name) {
  try {
    report(`Restarted ${name}`, await call("manage_server", { action: "restart", name }));
  } finally {
    changed();
  }
}

/**
 * Turns a server on or off. Where another file has the last word, it offers to do so there.
 * @param {string} name
 * @param {boolean} on
 * @param {string} [where] the layer
 */
export async function switchServer(name, on, where = layer()) {
  const verb = on ? "Enable" : "Disable";
  /** @type {(why: Child, there: string) => void} */
  const offer = (why, there) =>
    dialog({
      title: `${name} is still ${on ? "off" : "on"}`,
      body: why,
      action: { label: `${verb} it there`, work: () => switchServer(name, on, there) },
    });

  let outcome;
  try {
    outcome = await call("manage_server", { action: verb.toLowerCase(), name, layer: where });
  } catch (error) {
    const definition = causedBy(error, "other_layer") && (await definitionOf(name));
    if (!definition || definition.layer === where) throw error;
    const why = ["Nothing was saved: it is defined in ", fileName(definition.layer, definition.file), "."];
    return offer(h("p", "", why), definition.layer);
  }

  const { overridden, file, state } = outcome;
  if (overridden) {
    changed();
    const saved = outcome.changed && h("p", "", "The change is saved in ", fileName(where, file), ".");
    const why = h("p", "", "The last word is with ", fileName(overridden.layer, overridden.file), ".");
    offer([saved, why], overridden.layer);
  } else if (on) {
    reportStanding("Enabled", outcome);
  } else {
    const done = state === "disabled" ? `Disabled ${name}` : `${name} is not off yet, though that is saved`;
    report(`${done} in ${fileWords(where, file)}`, outcome, { failed: state !== "disabled" });
  }
}

/**
 * Reports whether an entry says what its server is. Any other only adjusts it.
 * @param {ServerEntry} entry
 */
export function defines({ definition }) {
  return ["command", "url", "use", "spec"].some((key) => definition[key]);
}

/**
 * Returns the entry that defines a server, if a file has one.
 * @param {string} name
 */
async function definitionOf(name) {
  const { entries } = await call("server_entries", { name });
  return entries.find(defines);
}

/** @type {Record<string, string>} */
const reach = {
  project: "That file is shared, so this removes it for everyone who works on the project.",
  global: "This removes it from every project.",
};

/** @param {string} name */
export async function removeServer(name) {
  const definition = await definitionOf(name);
  if (!definition)
    throw new Error(`No readable file defines ${name}. Mend the file, or remove the server that brings it.`);
  dialog({
    title: `Remove ${visible(name)}?`,
    body: [
      h("p", "", "Its entry leaves ", fileName(definition.layer, definition.file), ". ", reach[definition.layer]),
      h("p", "muted", "To keep the entry and run nothing, disable it."),
    ],
    action: {
      label: "Remove",
      async work() {
        const outcome = await call("manage_server", { action: "remove", name, layer: definition.layer });
        const { overridden, warnings } = outcome;
        const problem = overridden ? `Its entry in ${fileWords(overridden.layer, overridden.file)} now applies.` : "";
        report(`Removed ${name} from ${fileWords(definition.layer, outcome.file)}`, { problem, warnings });
      },
    },
  });
}
