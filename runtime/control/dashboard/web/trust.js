// The review of what a project's files would do, which follows the files for as long as it is open.

import { call, causedBy, changed, live } from "./api.js";
import { fill, h, visible } from "./dom.js";
import { badge, block, dialog, diff, notice, problem, toast } from "./parts.js";

/** @import { Review } from "./shapes.js" */

/** @param {Review["items"][number]} item */
function section(item) {
  return h(
    "section",
    "stack tight",
    h(
      "div",
      "row",
      h("h3", "prose", visible(`${item.kind} ${item.name}`)),
      badge(item.new ? "new" : "changed", "warn"),
    ),
    item.file && h("p", "muted small prose", "In ", h("code", "", visible(item.file))),
    item.diff.length > 0 ? diff(item.diff) : block("(no difference to show)"),
  );
}

/** A review may change just before a press on Trust, so the form is not sent until this is ticked. */
function acknowledgement() {
  const box = h("input", { type: "checkbox", required: true });
  const shown = notice("warn", [
    "The files have changed while this was open. It now shows them as they are.",
    h("label", "acknowledge row", box, "I have read it again"),
  ]);
  shown.role = "alert";
  return shown;
}

/** @param {Review} review */
export function reviewTrust(review) {
  const open = new AbortController();
  const trouble = h("div", "faults");
  const items = h("div", "stack", review.items.map(section));
  let accepting = false;

  const follow = async () => {
    const now = await call("trust_review", {}, open.signal);
    fill(trouble);
    if (accepting || now.digest === review.digest) return;
    review = now;
    if (now.items.length > 0) fill(items, acknowledgement(), now.items.map(section));
    else fill(items, notice("good", "Nothing is left to review."));
  };
  const accept = async () => {
    accepting = true;
    try {
      return await call("trust_accept", { digest: review.digest });
    } catch (error) {
      changed();
      throw causedBy(error, "stale") ? new Error("Nothing was trusted: the files have changed.") : error;
    } finally {
      accepting = false;
    }
  };

  dialog({
    title: "Review and trust",
    body: [
      h("p", "muted prose", `Once you accept, the files of ${visible(review.repository)} may do this.`),
      trouble,
      items,
    ],
    action: {
      label: "Trust",
      async work() {
        if (review.items.length === 0) return;
        const next = await accept();
        open.abort();
        changed();
        if (next.items.length > 0) reviewTrust(next);
        else toast("Trusted");
      },
    },
  });
  items.closest("dialog")?.addEventListener("close", () => open.abort());
  live(open.signal, follow, (error) => fill(trouble, problem(error)));
}
