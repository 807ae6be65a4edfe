// The tray of calls that wait for the user. It is over every page and every dialog.

import { call, changed, daemon, live } from "./api.js";
import { fill, h, plural, visible } from "./dom.js";
import { settleTime } from "./guard.js";
import { report } from "./outcome.js";
import { badge, block, button, toasts } from "./parts.js";

/** @import { Waiting } from "./shapes.js" */

/**
 * Answers a call that waits or was declined, and reports what that has done.
 * @param {Waiting} request
 * @param {"once" | "tool" | "no"} given
 */
export async function answer({ id, tool }, given) {
  try {
    if (given === "no") {
      const { retry } = await call("deny", { id });
      report(retry ? `Dismissed the call to ${tool}.` : `Denied ${tool}.`);
      return;
    }
    const answered = await call("approve", { id, always: given === "tool" ? given : undefined });
    const reach = answered.answer === "once" ? "once" : "always";
    report(`Approved ${tool} ${reach}.${answered.retry ? " It runs when it is called again." : ""}`, answered);
  } catch (error) {
    changed(); // the call has probably ended
    throw error;
  }
}

/** @param {Waiting} request */
export function origin({ client, project }) {
  return `${client} in ${project || "no project"}`;
}

/**
 * @param {Waiting} request
 * @param {string} now the daemon's time, which over SSH may not be the browser's
 */
function card(request, now) {
  const endsAt = Date.now() + Date.parse(request.expires) - Date.parse(now);
  const clock = h("span", { class: "muted small", role: "timer", "aria-live": "off" });
  const tick = () => fill(clock, `${Math.max(0, Math.ceil((endsAt - Date.now()) / 1000))} s left`);
  tick();

  // A card comes unannounced, so for a moment it takes no press, even from a pointer that was on its way.
  const act = (/** @type {string} */ label, /** @type {Parameters<typeof answer>[1]} */ given, look = "") => {
    const work = () => {
      if (made.ariaDisabled) return;
      made.closest("dialog")?.append(toasts); // behind it, they could not be closed
      return answer(request, given);
    };
    const made = button(label, work, { look, name: `${label}: ${request.tool}, call ${request.id}` });
    made.ariaDisabled = "true";
    setTimeout(() => (made.ariaDisabled = null), settleTime);
    return made;
  };
  const count = h("span", "muted small");
  const element = h(
    "section",
    { class: "approval panel padded stack", "aria-label": "Waiting for approval" },
    h("div", "row wrap", badge("Waiting for you", "warn"), clock, h("span", "grow"), count),
    h(
      "div",
      "",
      h("h2", "mono prose", visible(request.tool)),
      h("p", "muted small prose", visible(`Called by ${origin(request)}`)),
    ),
    request.reason && h("p", "prose", visible(request.reason)),
    block(request.arguments),
    h(
      "div",
      "row wrap",
      act("Approve", "once", "primary"),
      !request.onlyOnce && act("Always this tool", "tool"),
      h("span", "grow"),
      act("Deny", "no", "danger"),
    ),
  );
  return { id: request.id, element, count, tick };
}

/**
 * Keeps the tray in the topmost dialog, since a dialog disables all that is outside it.
 * @param {HTMLElement} tray
 * @param {AbortSignal} signal
 */
function keepOnTop(tray, signal) {
  const observer = new MutationObserver(() => {
    const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
    if (tray.parentElement !== top) top.append(tray);
    if (!toasts.isConnected) document.body.append(toasts);
  });
  observer.observe(document.body, { childList: true });
  signal.addEventListener("abort", () => observer.disconnect());
}

/** @param {AbortSignal} signal */
export function approvalTray(signal) {
  const tray = h("div", { class: "tray stack", "aria-live": "assertive" });
  /** @type {ReturnType<typeof card> | undefined} */
  let shown;
  const show = (/** @type {Waiting[]} */ pending, now = "") => {
    document.title = pending.length > 0 ? `(${pending.length}) aura` : "aura";
    if (shown?.id !== pending[0]?.id) {
      shown = pending.length > 0 ? card(pending[0], now) : undefined;
      fill(tray, shown?.element);
    }
    if (shown) fill(shown.count, pending.length > 1 && `${plural(pending.length - 1, "more call")} after this`);
  };
  const load = async () => {
    const { pending, now } = await call("approvals", {}, signal);
    show(pending, now);
  };
  live(signal, load, () => {}); // the frame shows that the daemon is unreachable
  daemon.addEventListener("offline", () => show([]), { signal });
  const timer = setInterval(() => shown?.tick(), 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
  keepOnTop(tray, signal);
  return tray;
}
