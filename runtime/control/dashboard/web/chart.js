// The charts of the Activity page: calls over time above, their latency below, on one time axis.

import { h, plural, svg } from "./dom.js";

/** @import { Bucket } from "./shapes.js" */

/** @param {number | null | undefined} milliseconds */
export function duration(milliseconds) {
  if (milliseconds == null) return "–";
  if (milliseconds >= 1000) return `${Number((milliseconds / 1000).toFixed(1))} s`;
  return `${milliseconds < 10 ? Number(milliseconds.toPrecision(2)) : Math.round(milliseconds)} ms`;
}

/**
 * Returns the round number at or above a value, whose half is round too.
 * @param {number} value
 */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10) * power;
}

/**
 * @param {string} title
 * @param {[look: string, name: string][]} legend
 * @param {string[]} ticks from the top down
 * @param {Element[]} plot
 */
function figure(title, legend, ticks, ...plot) {
  return h(
    "figure",
    "chart",
    h(
      "figcaption",
      "row",
      h("h2", "grow", title),
      legend.map(([look, name]) => h("span", "legend row muted small", h("i", look), name)),
    ),
    h(
      "div",
      { class: "ticks muted", "aria-hidden": "true" },
      ticks.map((tick) => h("span", "", tick)),
    ),
    h("div", "plot", plot),
  );
}

/**
 * Lays a link over each bar that has calls. Tab reaches the newest, and the arrow keys move among them.
 * @param {Bucket[]} buckets
 * @param {(time: string) => string} when
 * @param {(bucket: Bucket) => string} addressOf
 */
function barLinks(buckets, when, addressOf) {
  const cells = buckets.map((bucket, x) => {
    if (bucket.calls === 0) return h("span");
    const counts = `${plural(bucket.calls, "call")}, ${plural(bucket.errors, "error")}, ${bucket.refused} refused`;
    const title = `${when(bucket.time)}: ${counts}`;
    const look = bucket.errors > 0 && "errors";
    return h("a", { href: addressOf(bucket), class: look, title, tabindex: -1, "data-key": `bar ${x}` });
  });
  const links = cells.filter((cell) => cell instanceof HTMLAnchorElement);
  links.at(-1)?.removeAttribute("tabindex");
  const onkeydown = (/** @type {KeyboardEvent & {target: HTMLAnchorElement}} */ event) => {
    const at = links.indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 }[event.key];
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    links[to]?.focus();
  };
  return h(
    "div",
    { class: "bars", role: "group", "aria-label": "Bars; the arrow keys move among them", onkeydown },
    cells,
  );
}

/**
 * @param {Bucket[]} buckets
 * @param {Element} links
 */
function callsChart(buckets, links) {
  const most = Math.max(...buckets.map((bucket) => bucket.calls));
  const top = ceiling(Math.max(2, most));
  const bars = buckets.map((bucket, x) => {
    /** @type {[string, number][]} */
    const parts = [
      ["calls", bucket.calls - bucket.errors - bucket.refused],
      ["errors", bucket.errors],
      ["refused", bucket.refused],
    ];
    let y = top;
    return parts.map(([look, height]) => {
      y -= height;
      return height > 0 && svg("rect", { class: look, x: x + 0.14, y, width: 0.72, height });
    });
  });
  const label = `Calls over time, with at most ${most} in one bar`;
  return figure(
    "Calls",
    [
      ["calls", "Succeeded"],
      ["errors", "Errors"],
      ["refused", "Refused"],
    ],
    [top, top / 2, 0].map((tick) => tick.toLocaleString("en")),
    svg(
      "svg",
      { viewBox: `0 0 ${buckets.length} ${top}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      bars,
    ),
    links,
  );
}

/**
 * @param {Bucket[]} buckets
 * @param {(time: string) => string} when
 */
function latencyChart(buckets, when) {
  const most = Math.max(...buckets.map((bucket) => bucket.p95Ms ?? 0));
  const top = ceiling(Math.max(1, most));
  // A line breaks where there were no calls. "h0" draws a point.
  const line = (/** @type {"medianMs" | "p95Ms"} */ measure) =>
    buckets
      .map((bucket, x) => {
        const value = bucket[measure];
        return value == null
          ? ""
          : `${buckets[x - 1]?.[measure] == null ? "M" : "L"}${x + 0.5} ${100 - (100 * value) / top}h0`;
      })
      .join("");
  const draw = (/** @type {string} */ look, /** @type {string} */ d) => [
    svg("path", { class: look, d }),
    svg("path", { class: `${look} points`, d: d.replaceAll("L", "M") }),
  ];
  const reaches = buckets.map((bucket, x) =>
    svg(
      "rect",
      { class: "reach", x, y: 0, width: 1, height: 100 },
      svg(
        "title",
        {},
        `${when(bucket.time)}: median ${duration(bucket.medianMs)}, 95th percentile ${duration(bucket.p95Ms)}`,
      ),
    ),
  );
  const label = `Latency over time, with a 95th percentile of at most ${duration(most)}`;
  return figure(
    "Latency",
    [
      ["median", "Median"],
      ["slow", "95th percentile"],
    ],
    [duration(top), duration(top / 2), "0"],
    svg(
      "svg",
      { viewBox: `0 0 ${buckets.length} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      reaches,
      draw("slow", line("p95Ms")),
      draw("median", line("medianMs")),
    ),
  );
}

/**
 * @param {Bucket[]} buckets at least two
 * @param {(bucket: Bucket) => string} addressOf where a bar leads
 * @param {boolean} upToNow
 */
export function charts(buckets, addressOf, upToNow) {
  const last = buckets[buckets.length - 1];
  const hours = (Date.parse(last.until) - Date.parse(buckets[0].time)) / 3_600_000;
  const format = new Intl.DateTimeFormat(
    undefined,
    hours > 48 ? { month: "short", day: "numeric", hour: "numeric" } : { timeStyle: hours < 0.5 ? "medium" : "short" },
  );
  const when = (/** @type {string} */ time) => format.format(new Date(time));
  const labels = [0, 0.25, 0.5, 0.75].map((part) => when(buckets[Math.floor(part * buckets.length)].time));
  return [
    callsChart(buckets, barLinks(buckets, when, addressOf)),
    latencyChart(buckets, when),
    h(
      "div",
      { class: "times muted", "aria-hidden": "true" },
      [...labels, upToNow ? "now" : when(last.until)].map((label) => h("span", "", label)),
    ),
  ];
}
