// The form that edits one file's entry for a server.

import { call, causedBy } from "./api.js";
import { fill, h, visible } from "./dom.js";
import { commandHelp, field } from "./fields.js";
import { fileName } from "./files.js";
import { pairs, valueBox } from "./pairs.js";
import { block, dialog, notice } from "./parts.js";
import { reportStanding } from "./server_actions.js";

/** @import { Child } from "./dom.js" */
/** @import { Definition, Entry, Input, ServerEntry } from "./shapes.js" */
/** @typedef {{key: keyof Definition, element: Child, value(): unknown}} Part edits one member of an entry */

/**
 * Writes words as a shell would read them.
 * @param {unknown[]} words
 */
function commandLine(words) {
  const quote = (/** @type {string} */ word) =>
    /^[\w@%+=:,./{}*~-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
  return words.map(String).map(quote).join(" ");
}

/**
 * @param {Definition} stated
 * @param {keyof Definition} key
 * @param {string} label
 * @param {Child} [help]
 * @returns {Part}
 */
function line(stated, key, label, help) {
  const value = stated[key];
  const box = valueBox({ name: key }, value, Array.isArray(value) ? commandLine(value) : undefined);
  const typed = () => (box.value() === value ? value : box.element.value.trim() || undefined);
  return { key, element: field(label, box.element, help), value: typed };
}

/**
 * @param {Definition} stated
 * @param {"env" | "environment" | "headers" | "inputs"} key
 * @param {string} label
 * @param {string} noun
 * @param {[string, string]} example
 * @returns {Part}
 */
function table(stated, key, label, noun, example) {
  const rows = pairs(label, noun, example, stated[key] ?? {});
  return { key, element: rows.element, value: () => rows.value() ?? emptied(stated[key]) };
}

/**
 * What stands in an entry for a member that has no rows. One that had some stays, with the comments in it.
 * @param {Record<string, unknown> | undefined} stated
 */
function emptied(stated) {
  return stated && {};
}

/**
 * A box for each input that the entry declares or the file states.
 * @param {Definition} stated
 * @param {Input[]} declared
 * @returns {Part}
 */
function inputs(stated, declared) {
  const others = Object.keys(stated.inputs ?? {}).filter((name) => !declared.some((input) => input.name === name));
  /** @type {Input[]} */
  const all = [...declared, ...others.map((name) => ({ name }))];
  const boxes = all.map((input) => {
    const value = stated.inputs?.[input.name];
    const type = input.secret && value === undefined ? "password" : "text";
    return { input, box: valueBox({ name: `input-${input.name}`, type, placeholder: input.default }, value) };
  });
  const help = (/** @type {Input} */ { label, choices }) =>
    visible([label, choices && `One of: ${choices.join(", ")}`].filter(Boolean).join(" "));
  return {
    key: "inputs",
    element: boxes.map(({ input, box }) =>
      field(visible(input.name), box.element, help(input), input.required ? "required" : ""),
    ),
    value() {
      const given = boxes.filter(({ box }) => box.value() !== "").map(({ input, box }) => [input.name, box.value()]);
      return given.length > 0 ? Object.fromEntries(given) : emptied(stated.inputs);
    },
  };
}

/**
 * @param {Definition} stated the entry to edit
 * @param {Definition} base the entry that says what kind of server it is
 * @param {Entry} [offered] its marketplace's entry
 * @returns {Part[]}
 */
function partsOf(stated, base, offered) {
  const versions = offered?.versions.slice(0, 5).map(({ version }) => version) ?? [];
  const newest = versions.length > 0 && ` The newest: ${visible(versions.join(", "))}.`;
  const remote = base.url || base.spec;
  const variables = stated.env ? "env" : "environment";
  return [
    base.use && line(stated, "version", "Version", ["A version or a range.", newest]),
    stated.command && line(stated, "command", "Command", !stated.args && commandHelp),
    (stated.args || base.use) && line(stated, "args", "Arguments", commandHelp),
    base.command && line(stated, "cwd", "Folder", "Where it starts. By default, the folder of the file."),
    stated.spec && line(stated, "spec", "OpenAPI document"),
    (stated.url || stated.spec) && line(stated, "url", "URL"),
    base.use && inputs(stated, offered?.inputs ?? []),
    !remote && table(stated, variables, "Variables", "variable", ["DATABASE_URL", "{env:DATABASE_URL}"]),
    (remote || stated.headers) && table(stated, "headers", "Headers", "header", ["Authorization", "Bearer …"]),
  ].filter((part) => typeof part === "object" && part !== null);
}

/**
 * Returns the marketplace's entry for a server. Without it, the form has only the inputs that the file states.
 * @param {string} name
 * @param {Definition} base
 */
async function offeredFor(name, base) {
  if (!base.use) return undefined;
  const signal = AbortSignal.timeout(5000);
  const details = async () => {
    const { servers } = await call("status", {}, signal);
    const version = servers.find((server) => server.name === name)?.version;
    return call("marketplace_details", { name: version ? `${base.use}@${version}` : base.use }, signal);
  };
  return details().catch(() => undefined);
}

/**
 * @param {string} name
 * @param {ServerEntry} entry
 * @param {Definition} base the entry that defines the server, which may be the same
 */
export async function editServer(name, entry, base) {
  const offered = await offeredFor(name, base);
  const form = h("div", "stack");
  /** @type {Part[]} */
  let parts = [];
  /** @param {Child} [remark] */
  const draw = (remark) => {
    parts = partsOf(entry.definition, base, offered);
    fill(
      form,
      parts.map(({ element }) => element),
      remark,
    );
  };
  const typed = () => Object.fromEntries(parts.map((part) => [part.key, part.value()]));

  /** Moves the form to the entry as it now is, and keeps in view what the user had changed. */
  const startOver = async () => {
    const differs = (/** @type {[string, unknown]} */ [key, value]) =>
      JSON.stringify(value) !== JSON.stringify(entry.definition[key]);
    const unsaved = Object.fromEntries(Object.entries(typed()).filter(differs));
    const { entries } = await call("server_entries", { name });
    const current = entries.find(({ file }) => file === entry.file);
    if (!current) return new Error("Nothing was saved: this entry has left the file.");
    [entry, base] = [current, entries[0].definition];
    draw([notice("warn", "What you had changed, and is not saved:"), block(unsaved)]);
    return new Error("Nothing was saved: the entry has changed in the file. The form now shows it as it is there.");
  };

  draw();
  dialog({
    title: `Edit ${name}`,
    body: [
      h("p", "", "In ", fileName(entry.layer, entry.file)),
      form,
      h(
        "p",
        "muted small",
        "A secret that you type goes to the secret store. A mask, such as ***1***, keeps its value.",
      ),
    ],
    action: {
      label: "Save",
      async work() {
        const { file, digest } = entry;
        const definition = { ...entry.definition, ...typed() };
        const input = { name, file, digest, definition };
        const outcome = await call("edit_server", input).catch(async (error) => {
          throw causedBy(error, "stale") ? await startOver() : error;
        });
        reportStanding("Saved", outcome);
      },
    },
  });
  form.querySelector("input")?.focus();
}
