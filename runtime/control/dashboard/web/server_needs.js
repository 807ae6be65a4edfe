// What a server needs of the user: a login, a grant, or a change that the policy allows.

import { h, region } from "./dom.js";
import { refusalNotice } from "./grant.js";
import { loginNotice, loginPages } from "./login.js";
import { forbiddenNotice } from "./policy.js";

/** @import { Server } from "./shapes.js" */

/**
 * Takes out of a server's problem and warnings what serverNeeds shows, since their words are for a terminal.
 * @param {Server} server
 * @returns {Server}
 */
export function withoutNeeds(server) {
  const refusals = (server.refused ?? []).map(({ text }) => text);
  const rest = refusals.reduce((problem, text) => problem.replace(text, ""), server.problem ?? "");
  return {
    ...server,
    problem: server.login === "needed" || server.forbidden ? undefined : rest.trim(),
    warnings: server.warnings?.filter((warning) => !refusals.includes(warning)),
  };
}

/** @param {string} name */
export function serverNeeds(name) {
  const element = h("div", "needs stack tight");
  /** @typedef {Pick<Server, "login" | "forbidden" | "refused"> & {page?: string}} Needs */
  const draw = region(element, (/** @type {Needs} */ { login, page, forbidden, refused }) => [
    forbidden && forbiddenNotice(forbidden),
    loginNotice(name, login, page),
    refused?.map((refusal) => refusalNotice(name, refusal)),
  ]);
  return {
    element,
    /** @param {Server} server */
    show({ login, forbidden, refused = [] }) {
      // The status has the latest last, so a server that keeps trying would shuffle the buttons.
      const sorted = refused.toSorted((a, b) => a.fact.localeCompare(b.fact));
      draw({ login, forbidden, refused: sorted, page: loginPages.get(name) });
    },
  };
}
