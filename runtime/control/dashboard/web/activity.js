// The Activity page: the audit, filtered, under its figures and a chart.

import { addressWith, currentFilter, filterBar, scopeOf } from "./activity_filter.js";
import { followAudit } from "./activity_follow.js";
import { recordsPage } from "./activity_records.js";
import { call, live } from "./api.js";
import { charts, duration } from "./chart.js";
import { h } from "./dom.js";
import { heading, loadedRegion } from "./parts.js";

/** @import { Filter } from "./activity_filter.js" */
/** @import { Bucket, Metrics } from "./shapes.js" */

const pageLength = 100;
const bars = 60;

/**
 * A figure that leads to the calls that it counts.
 * @param {string} name
 * @param {number} count
 * @param {Partial<Filter>} change
 */
function counted(name, count, change) {
  const text = count.toLocaleString("en");
  const link = { href: addressWith(change), "data-key": name, "aria-label": `${name}: ${text}. Show them` };
  return figure(name, count > 0 ? h("a", link, text) : text);
}

/**
 * @param {string} name
 * @param {import("./dom.js").Child} value
 */
function figure(name, value) {
  return h("div", "", h("dt", "muted small", name), h("dd", "", value));
}

/** @param {[Metrics, Filter]} shown */
function summary([{ total, series = [] }, filter]) {
  const onlyAsked = filter.decision === "ask" || filter.decision === "unapproved";
  const addressOf = (/** @type {Bucket} */ { time, until }) => addressWith({ since: time, until });
  return [
    h(
      "dl",
      "figures",
      counted("Calls", total.calls, {}),
      counted("Errors", total.errors, { failed: "true" }),
      counted("Refused", total.refused, { decision: onlyAsked ? "unapproved" : "deny" }),
      figure("Median", duration(total.medianMs)),
      figure("95th percentile", duration(total.p95Ms)),
    ),
    h("div", "charts padded", charts(series, addressOf, filter.until === "")),
  ];
}

/**
 * Makes a panel that keeps one query's result up to date. Another query ends the requests of the one before.
 * @template T
 * @param {AbortSignal} signal
 * @param {(filter: Filter, signal: AbortSignal) => Promise<T>} load
 * @param {(data: T) => import("./dom.js").Child} draw
 */
function queryPanel(signal, load, draw) {
  const element = h("section", { class: "query panel", tabindex: -1 });
  const show = loadedRegion(element, draw);
  let visit = new AbortController();
  let followed = "";
  const follow = (/** @type {Filter} */ filter) => {
    if (JSON.stringify(filter) === followed) return;
    followed = JSON.stringify(filter);
    visit.abort();
    visit = new AbortController();
    const current = AbortSignal.any([signal, visit.signal]);
    const settle = (/** @type {T | Error} */ loaded) => {
      show(loaded);
      element.ariaBusy = null;
    };
    element.ariaBusy = "true";
    const slides = filter.since !== "all" && filter.until === "";
    followAudit(current, async () => settle(await load(filter, current)), settle, slides);
  };
  return { element, follow };
}

/** @param {AbortSignal} signal */
export function activityPage(signal) {
  const bar = filterBar(signal);
  /** @type {(filter: Filter, current: AbortSignal) => Promise<[Metrics, Filter]>} */
  const count = async (filter, current) => {
    const input = { ...scopeOf(filter), ever: filter.since === "all", steps: bars };
    return [await call("metrics", input, current), filter];
  };
  /** @type {(filter: Filter, current: AbortSignal) => Promise<Parameters<typeof recordsPage>[0]>} */
  const find = async (filter, current) => {
    const page = await call("audit", { ...scopeOf(filter), before: filter.before, limit: pageLength }, current);
    bar.offerUsers([...new Set(page.records.flatMap(({ user }) => user ?? []))].sort());
    return [page, filter.before];
  };
  const top = queryPanel(signal, count, summary);
  const list = queryPanel(signal, find, recordsPage);
  list.element.ariaLabel = "Calls";
  top.element.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a")) list.element.focus();
  });

  const navigate = () => {
    const filter = currentFilter();
    bar.show();
    top.follow({ ...filter, before: "" }); // turning a page counts nothing again
    list.follow(filter);
  };
  addEventListener("hashchange", navigate, { signal });
  navigate();
  live(
    signal,
    async () => bar.offerServers((await call("status", {}, signal)).servers.map(({ name }) => name)),
    () => {}, // the list says what is wrong
  );

  return [
    heading("Activity", "Every call in this project, from the audit. Secrets are masked."),
    bar.element,
    top.element,
    list.element,
  ];
}
