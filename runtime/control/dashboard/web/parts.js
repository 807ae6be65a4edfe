// The parts that every page is made of.

import { fill, h, region, visible } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Child } from "./dom.js" */

/** @type {Record<string, string[]>} */
const tones = {
  good: ["running", "allow", "low", "ok"],
  warn: ["starting", "untrusted", "ask", "medium"],
  bad: ["failed", "deny", "high", "error", "refused"],
};

/** @param {string} word a state, a decision or a risk */
export function toneOf(word) {
  return Object.keys(tones).find((tone) => tones[tone].includes(word)) ?? "plain";
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function badge(text, tone = toneOf(text)) {
  return h("span", `badge ${tone}`, text);
}

/**
 * Shows as code what a message of aura's has between backquotes.
 * @param {string} message
 */
export function withCode(message) {
  return message.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", "", part) : part));
}

/**
 * @param {"good" | "warn" | "bad" | "accent"} tone
 * @param {Child} content
 * @param {Child} [action]
 */
export function notice(tone, content, action) {
  const parts = typeof content === "string" ? withCode(content) : content;
  return h("div", `notice ${tone}`, icon(tone), h("div", "prose", parts), action);
}

/** @param {Error} error */
export function problem(error) {
  const shown = notice("bad", visible(error.message));
  shown.role = "alert";
  return shown;
}

export const toasts = h("div", { class: "toasts stack tight", role: "status" });

/**
 * @param {string} text
 * @param {"good" | "warn" | "bad"} [tone] what is not good news stays until it is closed
 */
export function toast(text, tone = "good") {
  const close = h("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => shown.remove() }, icon("close"));
  const shown = notice(tone, visible(text), tone !== "good" && close);
  fill(toasts, shown);
  if (tone === "good") setTimeout(() => shown.remove(), 4000);
}

/**
 * Runs a button's work. The button keeps the focus, and ignores presses until the work is done.
 * @param {HTMLElement} pressed
 * @param {() => unknown} work
 * @param {(error: Error) => void} [fail]
 */
export async function busy(pressed, work, fail = (error) => toast(error.message, "bad")) {
  if (pressed.ariaBusy === "true") return;
  pressed.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    fail(/** @type {Error} */ (error));
  } finally {
    pressed.ariaBusy = null;
  }
}

/**
 * @param {string} label
 * @param {() => unknown} work
 * @param {{look?: string, symbol?: Parameters<typeof icon>[0], name?: string}} [options]
 *   name: for a button in a row, its label and what it acts on, so that the focus never passes to another row's
 */
export function button(label, work, { look, symbol, name } = {}) {
  const attributes = { type: "button", class: look, "data-key": name ?? label, "aria-label": name };
  const made = h("button", attributes, symbol && icon(symbol), label);
  made.addEventListener("click", () => busy(made, work));
  return made;
}

/**
 * @param {string} title
 * @param {string} about
 * @param {Child[]} actions
 */
export function heading(title, about, ...actions) {
  return h(
    "header",
    "heading row wrap",
    h("div", "grow", h("h1", { tabindex: -1 }, title), h("p", "muted", about)),
    actions,
  );
}

/**
 * @param {string} title
 * @param {Child} about
 * @param {Child[]} actions
 */
export function empty(title, about, ...actions) {
  return h("div", "empty", h("h2", "", title), h("p", "", about), actions.length > 0 && h("div", "row", actions));
}

/** @param {[string, Child][]} pairs those with no value are left out */
export function facts(pairs) {
  return h(
    "dl",
    "facts",
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
  );
}

/**
 * Shows text, or any other value as JSON, exactly.
 * @param {unknown} value
 */
export function block(value) {
  return h(
    "pre",
    { tabindex: 0, dir: "ltr" },
    visible(typeof value === "string" ? value : JSON.stringify(value, null, 2)),
  );
}

/** @param {string[]} lines each starting with "+", "-" or a space */
export function diff(lines) {
  const tone = (/** @type {string} */ line) => (line.startsWith("+") ? "good" : line.startsWith("-") ? "bad" : "");
  return h(
    "pre",
    { class: "diff", tabindex: 0 },
    lines.map((line) => h("span", tone(line), visible(line))),
  );
}

const pageLength = 100;

/**
 * Returns a function that draws the first items of a list into an element, with a button for more.
 * It leaves the element alone while they are the same.
 * @template T
 * @param {Element} element
 * @param {(items: T[]) => Child} draw
 * @returns {(items: T[]) => void}
 */
export function paged(element, draw) {
  let limit = pageLength;
  let more = () => {};
  const show = region(element, (/** @type {{some: T[], total: number}} */ { some, total }) => [
    draw(some),
    total > limit &&
      h(
        "div",
        "more",
        h("span", "muted small", `${limit} of ${total.toLocaleString("en")}`),
        button("Show more", () => more()),
      ),
  ]);
  return function update(items) {
    more = () => {
      limit += pageLength;
      update(items);
    };
    show({ some: items.slice(0, limit), total: items.length });
  };
}

let dialogs = 0;

/**
 * Opens a modal form. It closes when its action succeeds, and shows the reason when that fails.
 * The action is told if the user closes it meanwhile.
 * @param {{title: Child, body: Child, aside?: Child, action?: {label: string, look?: string, work(closed: AbortSignal): Promise<unknown>}}} content
 */
export function dialog({ title, body, aside, action }) {
  const reason = h("div", "problem");
  const submit = h("button", action?.look ?? "primary", action?.label);
  const close = () => modal.close();
  const closing = new AbortController();
  const onclose = () => {
    closing.abort();
    modal.remove();
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    fill(reason);
    busy(
      submit,
      () => action?.work(closing.signal).then(close),
      (error) => (modal.open ? fill(reason, problem(error)) : toast(error.message, "bad")),
    );
  };
  const id = `dialog-${++dialogs}`;
  const modal = h(
    "dialog",
    { "aria-labelledby": id, onclose },
    h(
      "form",
      { onsubmit },
      h(
        "header",
        "row",
        h("h2", { id, class: "grow", tabindex: -1 }, title),
        h("button", { type: "button", class: "quiet", "aria-label": "Close", onclick: close }, icon("close")),
      ),
      h("div", "body stack", body),
      reason,
      action &&
        h(
          "footer",
          "row wrap",
          h("div", "grow", aside),
          h("button", { type: "button", onclick: close }, "Cancel"),
          submit,
        ),
    ),
  );
  document.body.append(modal);
  modal.showModal();
}

/**
 * Returns a function that draws what was loaded into an element, or in its place why it could not be loaded.
 * @template T
 * @param {Element} element
 * @param {(data: T) => Child} draw
 * @returns {(loaded: T | Error) => void}
 */
export function loadedRegion(element, draw) {
  const show = region(element, (/** @type {{data: T} | {failure: string}} */ state) =>
    "data" in state ? draw(state.data) : problem(new Error(state.failure)),
  );
  return (loaded) => show(loaded instanceof Error ? { failure: loaded.message } : { data: loaded });
}
