// What the last scan found in a server's packages. Nothing is sent anywhere until the user starts a scan.

import { call, changed, live } from "./api.js";
import { h, plural, region, visible } from "./dom.js";
import { field } from "./fields.js";
import { report } from "./outcome.js";
import { badge, button, dialog, empty, facts, loadedRegion } from "./parts.js";

/** @import { View } from "./server.js" */
/** @import { Results } from "./shapes.js" */
/** @typedef {Results["advisories"]["servers"][number]} Scanned */
/** @typedef {Scanned["findings"][number]} Finding */

/** Worst first. */
const severities = ["malware", "critical", "high", "moderate", "low", "unrated"];

/** In milliseconds. The daemon does not tell of a scan in a terminal, or of a newly accepted advisory. */
export const recallEvery = 3000;

/** A scan goes on while the user looks at other pages. */
let scanning = false;

/** @param {Finding} finding */
function severityOf({ malware, severity }) {
  return malware ? "malware" : (severity ?? "unrated");
}

/** @param {Finding[]} findings */
function countOpen(findings) {
  return findings.filter(({ accepted }) => !accepted).length;
}

/** @param {number} count */
function counted(count) {
  return count === 1 ? "1 advisory" : `${count.toLocaleString("en")} advisories`;
}

/**
 * Sums a server's scan up for the list.
 * @param {Scanned} scanned
 */
export function advisoryMark({ checked, findings }) {
  const open = countOpen(findings);
  if (open > 0) return badge(counted(open), "bad");
  if (!checked) return h("span", "", "not checked");
  return h("span", "", findings.length > 0 ? `${findings.length} accepted` : "no advisories");
}

/** @param {string} database */
async function scan(database) {
  scanning = true;
  changed();
  try {
    const { findings, packages, diagnostics } = await call("scan", { database });
    const open = countOpen(findings);
    const warnings = diagnostics.filter(({ severity }) => severity === "warning").map(({ message }) => message);
    const found = open > 0 ? `Found ${counted(open)}.` : undefined;
    report(`Scanned ${plural(packages, "package")}.`, { problem: found, warnings });
  } catch (error) {
    report("Nothing was scanned.", { problem: /** @type {Error} */ (error).message }, { failed: true });
  } finally {
    scanning = false;
    changed();
  }
}

/** @param {string} service where the packages' names would go */
function askToScan(service) {
  const folder = h("input", { class: "mono", spellcheck: "false", value: localStorage.getItem("aura.osv") });
  dialog({
    title: "Scan for advisories",
    body: [
      h(
        "p",
        "prose",
        "This sends the name and version of each locked package, private ones included, to ",
        h("code", "", visible(service)),
        ". It covers this project, those below it, and your personal and global servers.",
      ),
      field("Folder of OSV's archives", folder, "With a folder, nothing is sent.", "optional"),
    ],
    action: {
      label: "Scan",
      async work() {
        localStorage.setItem("aura.osv", folder.value.trim());
        scan(folder.value.trim()); // the page does not wait for it
      },
    },
  });
}

/** @param {Finding} finding */
function showFinding(finding) {
  const { id, summary, version, fixed, path, accepted } = finding;
  const severity = severityOf(finding);
  const tone = severities.indexOf(severity) <= severities.indexOf("high") ? "bad" : "warn";
  const page = { href: `https://osv.dev/vulnerability/${encodeURIComponent(id)}`, target: "_blank", rel: "noreferrer" };
  return h(
    "li",
    "finding stack tight",
    h("div", "row wrap", h("a", page, visible(id)), badge(severity, accepted ? "plain" : tone)),
    summary && h("p", { class: "prose", dir: "auto" }, visible(summary)),
    facts([
      ["Package", h("code", "", visible(`${finding.package} ${version}`))],
      ["Fixed in", fixed ? h("code", "", visible(fixed)) : "No version yet"],
      ["Through", path.length > 1 && visible(path.slice(0, -1).join(" › "))],
      ["Accepted", accepted && visible(`until ${accepted.until}: ${accepted.reason}`)],
    ]),
  );
}

/** @param {Scanned | undefined} scanned */
function showScan(scanned) {
  if (!scanned) return empty("Not checked", "It has no locked packages, and a scan covers only those.");
  const { packages, checked, findings } = scanned;
  if (packages === 0) return empty("Not checked", "It is an image, whose content a scan does not cover.");
  if (!checked) return empty("Not checked", `No scan has covered its ${plural(packages, "package")} as now locked.`);
  const when = `${plural(packages, "package")}, scanned ${new Date(checked).toLocaleString()}.`;
  if (findings.length === 0) return empty("No advisories", when);
  const rank = (/** @type {Finding} */ finding) => severities.indexOf(severityOf(finding));
  return [h("p", "muted small", when), h("ul", "", findings.toSorted((a, b) => rank(a) - rank(b)).map(showFinding))];
}

/** @type {View} */
export function advisoriesView(name, signal, source, bar) {
  const shown = h("div", "stack tight");
  const show = loadedRegion(shown, showScan);
  const showBar = region(bar, (/** @type {{service: string, covered: boolean, busy: boolean}} */ state) => {
    if (state.busy) return h("span", { class: "muted small", role: "status" }, "Scanning…");
    return state.covered && button("Scan…", () => askToScan(state.service));
  });
  live(
    signal,
    async () => {
      const { servers, service } = await call("advisories", {}, signal);
      const scanned = servers.find(({ server }) => server === name);
      show(scanned);
      showBar({ service, covered: Boolean(scanned?.packages), busy: scanning });
    },
    show,
    { source, every: recallEvery },
  );
  return h("div", "tab-body advisories", shown);
}
