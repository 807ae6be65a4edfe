// The form that calls one tool, made from its input schema.

import { call, parse } from "./api.js";
import { argument, readJSON } from "./argument.js";
import { fill, h, visible } from "./dom.js";
import { choice } from "./fields.js";
import { icon } from "./icons.js";
import { badge, block, busy, problem } from "./parts.js";
import { isObject, same, shapeOf } from "./schema.js";

/** @import { Content, Tool, ToolResult } from "./shapes.js" */

/** @param {Content} content */
function showContent(content) {
  if (content.type === "text") return block(content.text);
  // Only as an image, and only of a raster kind: SVG from a server could be opened as a page.
  if (content.type === "image" && /^image\/(png|jpeg|gif|webp)$/.test(content.mimeType ?? "")) {
    return h("img", { src: `data:${content.mimeType};base64,${content.data}`, alt: "An image that the tool returned" });
  }
  return block(content);
}

/**
 * Reports whether some content is only a value written out as JSON, as servers add it for older clients.
 * @param {Content} content
 * @param {unknown} value
 */
function repeats(content, value) {
  try {
    return content.type === "text" && same(parse(String(content.text)), value);
  } catch {
    return false;
  }
}

/**
 * @param {ToolResult} result
 * @param {number} milliseconds
 */
function showResult(result, milliseconds) {
  const structured = result.structuredContent;
  const all = Array.isArray(result.content) ? result.content : [];
  const content = all.filter((each) => !repeats(each, structured));
  return [
    h("div", "row", badge(result.isError ? "error" : "ok"), h("span", "muted small", `${Math.round(milliseconds)} ms`)),
    content.map(showContent),
    structured !== undefined && [h("h3", "", "Structured content"), block(structured)],
    structured === undefined && content.length === 0 && block(result),
  ];
}

/**
 * The view with a field for each argument. It keeps the members that it has no field for.
 * @param {unknown} schema
 */
function formView(schema) {
  const { properties, required } = shapeOf([schema], schema);
  const fields = [...properties].map(([name, schemas]) =>
    argument(name, shapeOf(schemas, schema), required.includes(name)),
  );
  /** @type {Map<string, unknown>} */
  let members = new Map();
  const others = h("p", { class: "others muted small prose", hidden: true });
  const elements = fields.map(({ element }) => element);
  return {
    element: h("fieldset", "stack", elements, others),
    read: () => Object.fromEntries([...members, ...fields.map(({ name, value }) => [name, value()])]),
    /** @param {Record<string, unknown>} given */
    show(given) {
      members = new Map(Object.entries(given));
      for (const { name, set } of fields) set(members.get(name));
      const unknown = [...members.keys()].filter((name) => !properties.has(name));
      fill(others, visible(`Also sent, as in the JSON view: ${unknown.join(", ")}`));
      others.hidden = unknown.length === 0;
    },
  };
}

function jsonView() {
  const text = h("textarea", { rows: 6, "aria-label": "Arguments as JSON", spellcheck: "false" });
  return {
    element: h("fieldset", { hidden: true }, text),
    read() {
      const given = readJSON("The text", text.value.trim() || "{}");
      if (!isObject(given)) throw new Error("The arguments must be a JSON object, between { and }.");
      return given;
    },
    /** @param {Record<string, unknown>} given */
    show(given) {
      text.value = JSON.stringify(given, null, 2);
    },
  };
}

/** @param {Tool} tool */
export function tryForm(tool) {
  const views = { form: formView(tool.inputSchema), json: jsonView() };
  /** @type {keyof typeof views} */
  let current = "form";
  const [switcher, trouble] = [h("div"), h("div", "stack")];
  const output = h("div", { class: "result stack tight", "aria-live": "polite" });
  const run = h("button", "primary", icon("play"), "Run");
  const fail = (/** @type {Error} */ error) => fill(trouble, problem(error));

  /** @type {[string, string][]} */
  const names = [
    ["form", "Form"],
    ["json", "JSON"],
  ];
  const showCurrent = () => {
    for (const [name, { element }] of Object.entries(views)) {
      element.hidden = name !== current;
      element.disabled = element.hidden; // a hidden field that is required must not hold up the other view
    }
    fill(switcher, choice(`Arguments of ${tool.name}`, names, current, switchTo));
  };
  // A view whose text cannot be read stays open, so that nothing typed is lost.
  const switchTo = (/** @type {string} */ name) => {
    const next = /** @type {keyof typeof views} */ (name);
    try {
      views[next].show(views[current].read());
      current = next;
      fill(trouble);
    } catch (error) {
      fail(/** @type {Error} */ (error));
    }
    showCurrent();
  };
  const send = async () => {
    const input = { tool: tool.name, arguments: views[current].read() };
    fill(trouble);
    fill(output);
    const start = performance.now();
    // Whoever fills the form in is the person that an ask would go to.
    const { result } = await call("call", { ...input, yes: true });
    fill(output, showResult(result, performance.now() - start));
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    busy(run, send, fail);
  };
  showCurrent();
  return h(
    "form",
    { class: "try stack", onsubmit },
    Boolean(tool.description) && h("p", { class: "prose muted", dir: "auto" }, String(tool.description)),
    views.form.element,
    views.json.element,
    h("div", "row", run, h("span", "grow"), switcher),
    trouble,
    output,
  );
}
