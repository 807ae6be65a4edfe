// The frame of the dashboard: sign-in, navigation and the theme.

import { activityPage } from "./activity.js";
import { call, daemon, follow, live, signIn } from "./api.js";
import { approvalTray } from "./approvals.js";
import { fill, h } from "./dom.js";
import { guardPresses } from "./guard.js";
import { icon } from "./icons.js";
import { marketplacePage } from "./marketplace.js";
import { empty, toasts } from "./parts.js";
import { permissionsPage } from "./permissions.js";
import { serversPage } from "./servers.js";

/** Each page draws itself, and keeps itself up to date until its signal ends it. */
const pages = /** @type {const} */ ([
  { name: "servers", title: "Servers", draw: serversPage },
  { name: "marketplace", title: "Marketplace", draw: marketplacePage },
  { name: "permissions", title: "Permissions", draw: permissionsPage },
  { name: "activity", title: "Activity", draw: activityPage },
]);

const session = new AbortController();

/** @param {number} size */
function logo(size) {
  return h("img", { src: "/ui/logo.svg", alt: "", width: size, height: size });
}

function showSignedOut() {
  session.abort();
  const invitation = empty("Open the dashboard from a terminal", [
    "Run ",
    h("code", "", "aura ui"),
    " in your project. Its link works once, so that nobody else can use it.",
  ]);
  invitation.prepend(logo(48));
  fill(document.body, h("main", "gate stack", invitation));
}

function themeButton() {
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  const onclick = () => {
    root.dataset.theme = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    localStorage.setItem("aura.theme", root.dataset.theme === system() ? "" : root.dataset.theme);
  };
  return h(
    "button",
    { class: "quiet", "aria-label": "Switch between light and dark", title: "Light or dark", onclick },
    icon("theme"),
  );
}

function connection() {
  const shown = h("span", { class: "row grow muted small", role: "status" });
  daemon.addEventListener("online", () => fill(shown, h("span", "dot good"), "Live"));
  daemon.addEventListener("offline", () => fill(shown, h("span", "dot bad"), "Daemon unreachable"));
  return shown;
}

function projectCard() {
  const name = h("strong", "", "…"); // so that the links below do not move when it is known
  const card = h("div", "project", h("div", "muted small", "Project"), h("div", "cut", name));
  live(
    session.signal,
    async () => {
      const { project } = await call("status");
      card.title = project;
      fill(name, project.split("/").pop() || "None; global servers");
    },
    () => {},
  ); // the page in view reports what is wrong
  return card;
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const typing = event.target instanceof Element && event.target.matches("input:not([type=radio]), textarea, select");
  const box = document.querySelector("main [type=search]");
  if (event.key === "/" && !typing && box instanceof HTMLElement) {
    event.preventDefault();
    box.focus();
  }
}

function showDashboard() {
  const main = h("main", { class: "stack", tabindex: -1 });
  const links = pages.map(({ name, title }) => h("a", { class: "row", href: `#/${name}` }, icon(name), title));
  fill(
    document.body,
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page"),
    h(
      "div",
      "frame",
      h(
        "aside",
        "sidebar",
        h("div", "brand row", logo(26), "aura"),
        projectCard(),
        h("nav", { "aria-label": "Pages" }, links),
        h("footer", "row", connection(), themeButton()),
      ),
      main,
    ),
    approvalTray(session.signal),
    toasts,
  );

  let visit = new AbortController();
  let current = -1;
  const navigate = () => {
    const at = Math.max(
      0,
      pages.findIndex(({ name }) => name === location.hash.split("/")[1]),
    );
    if (at === current) return;
    visit.abort();
    visit = new AbortController();
    for (const [index, link] of links.entries()) link.ariaCurrent = index === at ? "page" : null;
    fill(main, pages[at].draw(AbortSignal.any([visit.signal, session.signal])));
    if (current >= 0) main.querySelector("h1")?.focus();
    current = at;
  };
  addEventListener("hashchange", navigate, { signal: session.signal });
  addEventListener("keydown", focusSearch);
  navigate();
  follow();
}

document.documentElement.dataset.theme = localStorage.getItem("aura.theme") ?? "";
guardPresses();
daemon.addEventListener("ended", showSignedOut);
// A new link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.hash.startsWith("#code=") && location.reload());
if (await signIn()) showDashboard();
else showSignedOut();
