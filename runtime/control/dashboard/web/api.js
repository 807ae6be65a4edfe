// Talks to the daemon. The session's key is kept for this tab and this port alone: a cookie would go to every port.

const keyName = "aura.key";

/** Fires "change" when servers, files or approvals may have changed, and "online", "offline" and "ended". */
export const daemon = new EventTarget();

/**
 * Parses JSON, and keeps whole numbers that a double cannot hold as they were written.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  const exact = /** @type {JSON & {rawJSON(source: string): unknown}} */ (JSON);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const revive = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context
      ? exact.rawJSON(context.source)
      : value;
  return JSON.parse(text, revive);
}

/** An operation's error. One with details has a cause to act on, and a message with no advice for a terminal. */
export class Failure extends Error {
  /** @param {import("./shapes.js").Stated} stated */
  constructor({ kind, message, details }) {
    super(details?.fact ?? message);
    this.kind = kind;
    this.details = details;
  }
}

/**
 * Returns an error's details, if it has this cause.
 * @param {unknown} error
 * @param {string} cause
 */
export function causedBy(error, cause) {
  return error instanceof Failure && error.details?.cause === cause ? error.details : undefined;
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function send(path, init) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(keyName)}`, "Content-Type": "application/json" };
  const response = await fetch(path, { ...init, headers });
  if (response.status === 401) {
    sessionStorage.removeItem(keyName);
    daemon.dispatchEvent(new Event("ended"));
  }
  if (!response.ok) {
    const body = await response.json().catch(() => null);
    throw new Failure(body?.error ?? { kind: "failed", message: `aura answered ${response.status}` });
  }
  return response;
}

/**
 * Carries out an operation of /api/v1.
 * @template {keyof import("./shapes.js").Results} Name
 * @param {Name} name
 * @param {object} [input]
 * @param {AbortSignal} [signal]
 * @returns {Promise<import("./shapes.js").Results[Name]>}
 */
export async function call(name, input = {}, signal) {
  return parse(await (await send(`/api/v1/${name}`, { method: "POST", body: JSON.stringify(input), signal })).text());
}

/** Tells the pages to load again, after an edit of the user's. */
export function changed() {
  daemon.dispatchEvent(new Event("change"));
}

/** Spends the code of a one-time link, if the address has one, and reports whether there is a session. */
export async function signIn() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) {
    history.replaceState(null, "", "/");
    const response = await fetch("/ui/session", { method: "POST", headers: { Authorization: `Bearer ${code}` } });
    if (response.ok) sessionStorage.setItem(keyName, (await response.json()).key);
  }
  return sessionStorage.getItem(keyName) !== null;
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resume) => setTimeout(resume, milliseconds));
}

/** Follows the daemon's changes for as long as the session lasts. */
export async function follow() {
  while (sessionStorage.getItem(keyName)) {
    try {
      const reader = (await send("/ui/changes", {})).body?.getReader();
      daemon.dispatchEvent(new Event("online"));
      while (reader && !(await reader.read()).done) changed();
    } catch {
      // The next lines report it and try again.
    }
    daemon.dispatchEvent(new Event("offline"));
    await pause(2000);
  }
}

/**
 * Runs load now and after each change, never twice at once, until the signal ends it.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} load
 * @param {(error: Error) => void} fail
 * @param {{every?: number, source?: EventTarget}} [options] every: also at this interval, in milliseconds, while the tab is in view
 * @returns {() => void} asks for another run
 */
export function live(signal, load, fail, { every, source = daemon } = {}) {
  let running = false;
  let wanted = false;
  const refresh = async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted && !signal.aborted; ) {
      wanted = false;
      await load().catch((error) => signal.aborted || fail(error));
    }
    running = false;
  };
  source.addEventListener("change", refresh, { signal });
  if (every) {
    const timer = setInterval(() => document.hidden || refresh(), every);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
  refresh();
  return refresh;
}
