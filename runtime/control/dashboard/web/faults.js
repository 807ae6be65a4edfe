// What stands between the project's files and running servers: their faults, and what has not been trusted or set.

import { call, daemon, live } from "./api.js";
import { h, plural, region, visible } from "./dom.js";
import { button, notice, problem, withCode } from "./parts.js";
import { askSecret } from "./remedies.js";
import { reviewTrust } from "./trust.js";

/** @import { Diagnostic, Lack, Results, Review, Server } from "./shapes.js" */
/** @typedef {Partial<Pick<Results["status"], "problem" | "stale" | "diagnostics" | "notices">>} Amiss */

const unreachable =
  "aura does not answer, so the servers' state is unknown. If you have stopped it, run `aura ui` again.";

/** Hints, by a fault's code, in place of those that name a command for what the page can do. */
const pageHints = new Map([
  ["literal-secret", "Edit the server under Definition and type a new value, which goes to the secret store."],
  ["untrusted-marketplace", "It is not trusted until you have reviewed it."],
]);

/** @param {Diagnostic} fault */
function diagnostic({ file, line, column, severity, code, message, hint: stated }) {
  const hint = pageHints.get(code) ?? stated;
  return notice(severity === "error" ? "bad" : "warn", [
    visible(message),
    hint && h("div", "muted", withCode(visible(hint))),
    h("div", "small", h("code", "", visible([file, line, column].filter(Boolean).join(":")))),
  ]);
}

/** @param {Review} review */
function untrusted(review) {
  return notice(
    "warn",
    [
      h("strong", "", `${plural(review.items.length, "change")} to review`),
      h("div", "muted", "Nothing in a project's files acts until you have trusted it."),
    ],
    button("Review", () => reviewTrust(review)),
  );
}

/**
 * @param {Lack} lack
 * @param {boolean} global whether only servers of the global file need it
 */
function missingSecret({ name, servers }, global) {
  return notice(
    "warn",
    visible(`${servers.join(", ")} cannot start without the secret \`${name}\`.`),
    button("Set", () => askSecret(name, global), { name: `Set ${name}` }),
  );
}

/**
 * The secret that stops each server. Outside a project there is no review to list them all.
 * @param {Server[]} servers
 * @returns {Lack[]}
 */
function secretsWanted(servers) {
  const bySecret = Map.groupBy(servers, ({ secret }) => secret ?? "");
  bySecret.delete("");
  return [...bySecret].map(([name, some]) => ({ source: "secret", name, servers: some.map((it) => it.name) }));
}

/** @param {Amiss & {review?: Review, secrets?: Lack[], globals?: string[]}} amiss */
function draw({ problem: why, stale, diagnostics = [], notices = [], review, secrets = [], globals = [] }) {
  const isGlobal = (/** @type {string} */ server) => globals.includes(server);
  return [
    why && problem(new Error(why)),
    stale && notice("warn", "The files have errors, so the last good config is still in use."),
    diagnostics.map(diagnostic),
    review?.items.length ? untrusted(review) : notices.map((text) => notice("warn", visible(text))),
    secrets.map((lack) => missingSecret(lack, lack.servers.every(isGlobal))),
  ];
}

/**
 * Shows what is amiss in the project, and keeps that up to date until the signal ends it.
 * @param {AbortSignal} signal
 */
export function projectFaults(signal) {
  const shown = h("div", "faults stack tight");
  const show = region(shown, draw);
  live(
    signal,
    async () => {
      const { project, servers, diagnostics, notices, stale, problem: why } = await call("status", {}, signal);
      const readable = project && !why && !stale;
      const review = readable ? await call("trust_review", {}, signal) : undefined;
      const globals = servers.filter(({ scope }) => scope === "global").map(({ name }) => name);
      const secrets = review?.lacking.filter(({ source }) => source === "secret") ?? secretsWanted(servers);
      show({ problem: why, stale, diagnostics, notices, review, secrets, globals });
    },
    (error) => show({ problem: error instanceof TypeError ? unreachable : error.message }),
  );
  daemon.addEventListener("offline", () => show({ problem: unreachable }), { signal });
  return shown;
}
