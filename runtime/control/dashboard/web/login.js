// The OAuth login of a remote server.

import { call, changed } from "./api.js";
import { h, visible } from "./dom.js";
import { field } from "./fields.js";
import { report } from "./outcome.js";
import { button, dialog, notice } from "./parts.js";

/** The page of each login that is under way, by server. It goes on while the user looks elsewhere. @type {Map<string, string>} */
export const loginPages = new Map();

/** @param {string} server */
async function follow(server) {
  try {
    const outcome = await call("login_end", { server });
    report(outcome.loggedIn ? `Logged in to ${server}.` : `Cancelled the login to ${server}.`, outcome);
  } catch (error) {
    report(`Not logged in to ${server}.`, { problem: /** @type {Error} */ (error).message }, { failed: true });
  } finally {
    loginPages.delete(server);
    changed();
  }
}

/** @param {string} server */
async function logIn(server) {
  const { url } = await call("login_start", { server });
  if (!["http:", "https:"].includes(new URL(url).protocol)) throw new Error("Its login page is not a web address.");
  loginPages.set(server, url);
  open(url, "_blank", "noreferrer");
  changed();
  follow(server);
}

/**
 * Ends a login early. It does not wait, since follow reports how the login has ended.
 * @param {{server: string, cancel?: boolean, pasted?: string}} input
 */
function end(input) {
  call("login_end", input).catch(() => {});
}

/**
 * @param {string} server
 * @param {string} page
 */
function askAddress(server, page) {
  const address = h("input", { type: "url", class: "mono", required: true, autocomplete: "off" });
  const stateOf = (/** @type {string} */ url) => new URL(url).searchParams.get("state");
  dialog({
    title: `Finish the login to ${server}`,
    body: field("Address", address, "If aura runs on another machine, the login ends on a page that does not load."),
    action: {
      label: "Finish",
      async work() {
        if (stateOf(address.value) !== stateOf(page)) throw new Error("That is not where this login has ended.");
        end({ server, pasted: address.value });
      },
    },
  });
  address.focus();
}

/** @param {string} server */
async function logOut(server) {
  const { had, notRevoked } = await call("logout", { server });
  const problem = notRevoked && `Its tokens may be valid until they expire: ${notRevoked}.`;
  report(had ? `Logged out of ${server}.` : `There was no login to ${server}.`, { problem });
}

/**
 * @param {string} server
 * @param {string} label
 * @param {() => unknown} work
 * @param {string} [look]
 */
function loginButton(server, label, work, look) {
  const made = button(label, work, { look });
  made.dataset.key = `login ${server}`; // the focus goes from each to the next
  return made;
}

/**
 * @param {string} server
 * @param {string | undefined} login as the status has it
 * @param {string | undefined} page of the login that is under way
 */
export function loginNotice(server, login, page) {
  if (page) {
    const link = h("a", { href: page, target: "_blank", rel: "noreferrer" }, visible(new URL(page).host));
    return notice(
      "accent",
      ["Waiting for you to log in at ", link, "."],
      [
        button("Paste address…", () => askAddress(server, page), { look: "quiet" }),
        loginButton(server, "Cancel", () => end({ server, cancel: true })),
      ],
    );
  }
  if (login === "needed") {
    const start = loginButton(server, "Log in", () => logIn(server), "primary");
    return notice("warn", "It needs a login, which opens in a new tab.", start);
  }
  const stop = loginButton(server, "Log out", () => logOut(server));
  return login === "stored" && notice("accent", "You have a login to it.", stop);
}
