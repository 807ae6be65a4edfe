// A server's Log tab.

import { call, live } from "./api.js";
import { h, region, visible } from "./dom.js";

/** @import { View } from "./server.js" */

const logLines = 500;
const logEvery = 1500;

/** @type {View} */
export function logView(name, signal, source) {
  const log = h("pre", { class: "log", tabindex: 0, dir: "ltr", "aria-label": `Log of ${name}` });
  const show = region(
    log,
    (/** @type {string} */ text) => visible(text) || h("span", "muted", "It has written nothing to stderr."),
  );
  live(
    signal,
    async () => {
      const { lines } = await call("logs", { server: name, lines: logLines }, signal);
      const following = log.scrollHeight - log.scrollTop - log.clientHeight < 24;
      show(lines.map(({ time, text }) => `${new Date(time).toLocaleTimeString()}  ${text}`).join("\n"));
      if (following) log.scrollTop = log.scrollHeight;
    },
    (error) => show(error.message),
    { source, every: logEvery },
  );
  return log;
}
