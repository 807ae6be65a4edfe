// The Marketplace page: entries by search, type and category, all of which the address holds.

import { call, daemon, live } from "./api.js";
import { fill, h, language, plural, region, visible } from "./dom.js";
import { showEntry } from "./entry.js";
import { choice, search } from "./fields.js";
import { badge, busy, button, empty, heading, notice, problem, toneOf } from "./parts.js";
import { updates } from "./updates.js";

/** @import { Listing, Results } from "./shapes.js" */
/** @typedef {Results["marketplace_search"]} Found */
/** @typedef {{query: string, type: string, category: string}} Filter */

/** @type {[string, string][]} */
const types = [
  ["", "All"],
  ["mcp", "Servers"],
  ["skill", "Skills"],
  ["plugin", "Plugins"],
];

const mostCategories = 40;
const pageLength = 60;

/** @param {Listing} entry */
function monogram(entry) {
  const made = h("span", { class: "monogram", "aria-hidden": "true" }, [...entry.name.toUpperCase()][0]);
  made.style.setProperty(
    "--hue",
    String([...entry.name].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0)) % 360, 0)),
  );
  return made;
}

/**
 * @param {Listing} entry
 * @param {boolean} installed
 */
function card(entry, installed) {
  const open = h(
    "button",
    { class: "link", "data-key": entry.use, onclick: () => busy(open, () => showEntry(entry.use)) },
    visible(entry.title),
  );
  return h(
    "li",
    { class: "entry panel", ...language(entry.lang) },
    h(
      "div",
      "row",
      monogram(entry),
      h(
        "div",
        "grow",
        h("h2", "cut", open),
        h("div", "muted small cut", h("bdi", "", visible(`${entry.use} ${entry.version}`))),
      ),
    ),
    h("p", "muted", visible(entry.summary)),
    h(
      "div",
      { class: "row wrap", lang: "en" },
      badge(`${entry.risk} risk`, toneOf(entry.risk)),
      entry.type !== "mcp" && badge(entry.type),
      entry.unconfined && badge("no sandbox"),
      entry.archived && badge("archived"),
      installed && badge("installed", "accent"),
    ),
  );
}

/** @returns {Filter} */
function readAddress() {
  const stated = new URLSearchParams(location.hash.split("?").slice(1).join("?"));
  const type = types.find(([value]) => value === stated.get("type"))?.[0] ?? "";
  return { query: stated.get("query") ?? "", type, category: stated.get("category") ?? "" };
}

/** @param {Filter} filter */
function addressOf(filter) {
  const stated = new URLSearchParams(Object.entries(filter).filter(([, value]) => value));
  return stated.size > 0 ? `#/marketplace/?${stated}` : "#/marketplace";
}

/**
 * Links to each category, the largest first. The chosen one stays, even where nothing in it matches.
 * @param {Record<string, number>} counts
 * @param {Filter} filter
 */
function categoryLinks(counts, filter) {
  const isChosen = (/** @type {string} */ name) => name.toLowerCase() === filter.category.toLowerCase();
  const bySize = Object.entries(counts).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
  const shown = bySize.filter(([name], at) => name && (at < mostCategories || isChosen(name)));
  if (filter.category && !shown.some(([name]) => isChosen(name))) shown.push([filter.category, 0]);
  /** @type {(category: string, ...words: import("./dom.js").Child[]) => HTMLElement} */
  const link = (category, ...words) => {
    const href = addressOf({ ...filter, category });
    return h("a", { href, "aria-current": isChosen(category) && "true", "data-key": `in ${category}` }, words);
  };
  return [
    shown.length > 0 && link("", "All categories"),
    shown.map(([name, count]) => link(name, visible(name), " ", h("span", "count", count.toLocaleString("en")))),
  ];
}

/**
 * Names the marketplaces that the list lacks.
 * @param {Found} found
 * @param {() => void} retry
 */
function gaps({ warnings = [], leftOut = [] }, retry) {
  return warnings.map((warning) => {
    const missing = leftOut.find((it) => it.warning === warning);
    const subject = `The marketplace \`${visible(missing?.name ?? "")}\``;
    if (missing?.state === "unfetched") {
      return notice("accent", `${subject} has not answered yet, so its entries are missing.`);
    }
    if (missing?.state === "untrusted") {
      return notice("warn", `${subject} is left out until you trust it.`, h("a", { href: "#/servers" }, "Review"));
    }
    return notice("warn", visible(warning), button("Try again", retry));
  });
}

/**
 * @param {Found} found
 * @param {string[]} installed
 * @param {() => void} showMore
 */
function entries(found, installed, showMore) {
  if (found.entries.length === 0) {
    const advice = "Try fewer words or another category, or add a server by hand on the Servers page.";
    return empty("Nothing found", found.suggest ? `Did you mean ${visible(found.suggest)}?` : advice);
  }
  const cards = found.entries.map((entry) => card(entry, installed.includes(entry.use)));
  const rest = h("span", "muted small", plural(found.more, "more result"));
  return [h("ul", "entries", cards), found.more > 0 && h("div", "more", rest, button("Show more", showMore))];
}

/** @param {AbortSignal} signal */
export function marketplacePage(signal) {
  let filter = readAddress();
  let limit = pageLength;
  /** @type {Found | undefined} */
  let found;
  /** @type {string[]} */
  let installed = [];
  let searching = new AbortController();
  let complete = ""; // the last search that every marketplace has had its time for

  const [controls, trouble, list] = [h("div", "row wrap"), h("div", "stack tight"), h("div")];
  const categories = h("div", { class: "categories", role: "group", "aria-label": "Categories" });
  const showMore = () => {
    limit += pageLength;
    load();
  };
  const drawCategories = region(categories, (/** @type {[Record<string, number>, Filter]} */ [counts, chosen]) =>
    categoryLinks(counts, chosen),
  );
  const drawList = region(list, (/** @type {[Found, string[]]} */ [some, used]) => entries(some, used, showMore));
  const draw = () => {
    if (!found) return;
    fill(trouble, gaps(found, load));
    drawCategories([found.categories ?? {}, filter]);
    drawList([found, installed]);
  };

  // What is on this machine is shown at once, and the rest when it comes.
  async function load() {
    searching.abort();
    searching = new AbortController();
    const wanted = AbortSignal.any([signal, searching.signal]);
    const asked = { ...filter, limit, lang: navigator.language, count: true };
    try {
      for (const wait of JSON.stringify(asked) === complete ? ["long"] : ["none", "long"]) {
        complete = "";
        found = await call("marketplace_search", { ...asked, wait }, wanted);
        draw();
      }
      complete = JSON.stringify(asked);
    } catch (error) {
      if (!wanted.aborted) fill(trouble, problem(/** @type {Error} */ (error)));
    }
  }

  /** @param {Partial<Filter>} change */
  const set = (change) => {
    filter = { ...filter, ...change };
    limit = pageLength;
    history.replaceState(null, "", addressOf(filter));
    load();
  };
  const box = search("Search by name, topic or tool", (query) => set({ query }));
  const followAddress = () => {
    const typed = /** @type {HTMLInputElement} */ (box.querySelector("input"));
    filter = readAddress();
    limit = pageLength;
    typed.value = filter.query;
    fill(
      controls,
      box,
      choice("Type", types, filter.type, (type) => set({ type })),
    );
    load();
  };
  addEventListener("hashchange", followAddress, { signal });
  daemon.addEventListener("change", load, { signal });
  followAddress();

  const loadInstalled = async () => {
    installed = (await call("overview", {}, signal)).servers.map((server) => server.use ?? "");
    draw();
  };
  live(signal, loadInstalled, () => {}); // the Servers page reports a config that cannot be read

  return [
    heading("Marketplace", "Servers, skills and plugins, each pinned in aura.lock when you install it."),
    controls,
    categories,
    trouble,
    updates(signal),
    list,
  ];
}
