// What the list of servers shows beside each one's state: its cost in tokens, and its advisories.

import { advisoryMark, recallEvery } from "./advisories.js";
import { call, live } from "./api.js";
import { h, plural, region } from "./dom.js";
import { notice } from "./parts.js";

/** @import { Results } from "./shapes.js" */
/** @typedef {{tokens?: number, scanned?: Results["advisories"]["servers"][number]}} Marks */

function newRow() {
  const element = h("div", "marks muted small");
  const show = region(element, (/** @type {Marks} */ { tokens, scanned }) => [
    tokens && h("span", "", plural(tokens, "token")),
    scanned && advisoryMark(scanned),
  ]);
  return { element, show };
}

/** @param {Results["cost"] | undefined} cost */
function totalCost(cost) {
  if (!cost?.estimatedTokens) return null;
  const sum = `The tools listed so far take an estimated ${plural(cost.estimatedTokens, "token")} of a model's context.`;
  return cost.advice ? notice("accent", `${sum} ${cost.advice}`) : h("p", "muted small", sum);
}

/**
 * Loads the marks apart from the list, which so never waits for them.
 * @param {AbortSignal} signal
 */
export function serverMarks(signal) {
  const total = h("div", "total-cost");
  const showTotal = region(total, totalCost);
  /** @type {Map<string, {element: Element, show(marks: Marks): void}>} */
  const rows = new Map();
  /** @type {Results["cost"] | undefined} */
  let cost;
  /** @type {Results["advisories"] | undefined} */
  let advisories;

  const draw = (/** @type {string} */ name) => {
    const tokens = cost?.servers.find((server) => server.name === name)?.estimatedTokens;
    const scanned = advisories?.servers.find(({ server }) => server === name);
    const row = rows.get(name) ?? newRow();
    rows.set(name, row);
    row.show({ tokens, scanned });
    return row.element;
  };
  const drawAll = () => {
    for (const name of rows.keys()) draw(name);
  };
  const none = () => undefined; // the status, or the server's tab, says what is wrong
  const loadCost = async () => {
    cost = await call("cost", { known: true }, signal).catch(none);
    showTotal(cost);
    drawAll();
  };
  const loadAdvisories = async () => {
    advisories = await call("advisories", {}, signal).catch(none);
    drawAll();
  };
  live(signal, loadCost, none);
  live(signal, loadAdvisories, none, { every: recallEvery });
  return { of: draw, total };
}
