// Tells the user what an operation has done, from what it returned.

import { changed } from "./api.js";
import { toast } from "./parts.js";

/** @import { Lack } from "./shapes.js" */

/**
 * @typedef {object} Outcome
 * @property {string} [problem] why the result is not what was asked for
 * @property {string[]} [warnings]
 * @property {Lack[]} [lacking]
 * @property {string[]} [secrets] the names of those that went to the secret store
 */

/** @param {Lack} lack */
function need({ source, name, servers }) {
  return `${servers.join(", ")} needs the ${source === "secret" ? "secret" : "variable"} \`${name}\`.`;
}

/**
 * Shows an outcome, and has the pages load again. It is green only if nothing is amiss, and else stays until closed.
 * @param {string} headline what has happened, which must be true whatever else the outcome says
 * @param {Outcome} [outcome]
 * @param {{failed?: boolean}} [options] failed: what was asked for did not come about
 */
export function report(headline, { problem, warnings = [], lacking = [], secrets = [] } = {}, { failed } = {}) {
  const amiss = [problem, ...warnings, ...lacking.map(need)].filter(Boolean);
  const stored = secrets.length > 0 && `Moved to the secret store: ${secrets.join(", ")}`;
  const tone = amiss.length > 0 ? "warn" : "good";
  toast([headline, ...amiss, stored].filter(Boolean).join("\n"), failed ? "bad" : tone);
  changed();
}
