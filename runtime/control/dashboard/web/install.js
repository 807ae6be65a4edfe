// Shows what an install or an update would do, and then makes exactly that change.

import { call, causedBy, pause } from "./api.js";
import { h, plural, visible } from "./dom.js";
import { risk } from "./entry_facts.js";
import { fileName } from "./files.js";
import { inputFields } from "./inputs.js";
import { report } from "./outcome.js";
import { dialog, diff, facts, notice } from "./parts.js";

/** @import { Details, Installed, Step } from "./shapes.js" */

/**
 * @typedef {object} Order
 * @property {"install" | "update"} operation
 * @property {"Install" | "Update"} label what the user would call it: an install can move a server out of its range
 * @property {string} server
 * @property {string} version the one that the user was offered
 * @property {{names: string[], layer: string, as?: string, inputs?: Record<string, string>}} input
 */

/** @typedef {{digest: string, noTest: boolean, secrets: Record<string, string>}} Acceptance */

/** @param {Step} step */
function showStep(step) {
  const versions = step.from && step.from !== step.to ? `${step.from} → ${step.to}` : step.to;
  return h(
    "section",
    "stack tight",
    h("h3", "", visible(step.server), " ", h("span", "muted", visible(versions))),
    facts([
      ["Risk", risk(step.risk.level, step.risk.reasons)],
      ["Becomes", visible(step.movesTo ?? "")],
      ["New tools", step.from && visible(step.toolsAdded?.join(", ") ?? "")],
      ["Tools gone", visible(step.toolsRemoved?.join(", ") ?? "")],
    ]),
    step.diff.length > 0 && diff(step.diff),
  );
}

/**
 * Works an order out, and opens the dialog for what comes next: its review, or what stands in its way.
 * @param {Order} order
 * @param {AbortSignal} [closed] of the dialog that it was ordered in
 */
export async function review(order, closed) {
  try {
    const preview = await call(order.operation, { ...order.input, preview: true }, closed);
    const moves = order.label === "Install" || preview.steps.some((step) => step.changed);
    if (moves) showReview(order, preview);
    else if (preview.young) offerYoung(order, preview.young);
    else
      report(`${order.server} stays as it is`, {
        problem: "No newer release is old enough, and fits this project and this machine.",
      });
  } catch (error) {
    if (closed?.aborted) return;
    const wanted = causedBy(error, "inputs_needed")?.inputs;
    const young = causedBy(error, "too_young");
    const offered = { server: order.server, version: order.version, byPolicy: false };
    if (wanted) askInputs(order, wanted);
    else if (young) offerYoung(order, young.young ?? [offered]);
    else throw error;
  }
}

/**
 * @param {Order} order
 * @param {NonNullable<Details["inputs"]>} wanted
 */
function askInputs(order, wanted) {
  const groups = [...Map.groupBy(wanted, (input) => input.server)].map(([server, inputs]) => ({
    intro: [
      h("h3", "", `${visible(server)} needs`),
      facts([["Risk", risk(inputs[0].risk.level, inputs[0].risk.reasons)]]),
    ],
    fields: inputFields(inputs, () => "It goes to the secret store. Leave it empty to set it later."),
  }));
  const later = Object.fromEntries(wanted.filter((input) => input.secret).map((input) => [input.name, input.later]));
  /** @param {AbortSignal} closed */
  const work = (closed) => {
    const inputs = Object.assign({}, order.input.inputs, later, ...groups.map(({ fields }) => fields.values()));
    return review({ ...order, input: { ...order.input, inputs } }, closed);
  };
  dialog({
    title: `Inputs for ${order.server}`,
    body: groups.map(({ intro, fields }) => [intro, fields.elements]),
    action: { label: "Continue", work },
  });
}

/**
 * Explains that a release is too young. Naming its version lets it off the config's minimum age, and not the policy's.
 * @param {Order} order
 * @param {NonNullable<Details["young"]>} young newest first
 */
function offerYoung(order, young) {
  const { server, version, byPolicy } = young.find((release) => release.server === order.server) ?? young[0];
  const setBy = byPolicy ? "your administrator's policy" : "this project";
  const why = `${server} ${version} is younger than the minimum age of ${setBy}. Most bad releases are found and withdrawn within days.`;
  const canWaive = !byPolicy && server === order.server;
  const entry = order.input.names[0].replace(/(?<=.)@[^/]*$/, "");
  const input = { ...order.input, names: [`${entry}@${version}`] };
  const work = (/** @type {AbortSignal} */ closed) => review({ ...order, operation: "install", input }, closed);
  dialog({
    title: "That release is too new",
    body: [
      notice("warn", visible(why)),
      h("p", "", canWaive ? "Wait, or hold the server to exactly this version." : "Try again once it is old enough."),
    ],
    action: canWaive ? { label: `Review ${version} all the same`, work } : undefined,
  });
}

/**
 * The secrets that a change's servers would lack, as inputs. The name of each ends in that of its entry's input.
 * @param {Installed} preview
 */
function lackingSecrets({ lacking, steps }) {
  const declared = steps.flatMap((step) => step.secrets ?? []);
  return lacking
    .filter((lack) => lack.source === "secret")
    .map(({ name }) => ({ ...declared.find((input) => name.endsWith(input.name)), name, secret: true }));
}

/**
 * @param {Order} order
 * @param {Installed} preview
 */
function showReview(order, preview) {
  const { warnings = [], young = [], replaces = [], tests = [] } = preview;
  const cautions = [
    ...warnings,
    ...young.map((it) => `${it.server} ${it.version} is passed over, since it is younger than the minimum age.`),
    ...replaces.map((name) => `The stored secret \`${name}\` gets the new value, for every server that uses it.`),
    ...preview.lacking
      .filter((lack) => lack.source === "env")
      .map((lack) => `The variable \`${lack.name}\` is not set.`),
  ];
  const secrets = inputFields(lackingSecrets(preview), () => "The server cannot start until this secret is set.");
  const test = h("input", { type: "checkbox", checked: true });
  /** @param {AbortSignal} closed */
  const work = (closed) =>
    make(order, { digest: preview.digest, noTest: !test.checked, secrets: secrets.values() }, closed);
  dialog({
    title: `${order.label} ${order.server}`,
    body: [
      cautions.map((caution) => notice("warn", visible(caution))),
      preview.steps.map(showStep),
      preview.file && facts([["File", fileName(order.input.layer, preview.file)]]),
      secrets.elements,
      tests.length > 0 &&
        h("label", "row tick", test, `Run ${plural(tests.length, "saved test")} on the new version first`),
    ],
    action: { label: order.label, work },
  });
}

/**
 * Asks for a change to be called off, until it is found or has ended. The request may be ahead of the change's own.
 * @param {string} digest
 * @param {Promise<unknown>} change
 */
async function cancel(digest, change) {
  let ended = false;
  change.catch(() => {}).then(() => (ended = true));
  while (!ended && !(await call("install_cancel", { digest })).found) {
    await pause(50);
  }
}

/**
 * Makes a change that the user has accepted. Closing its dialog calls it off, and its own answer says if that worked.
 * @param {Order} order
 * @param {Acceptance} acceptance
 * @param {AbortSignal} closed
 */
async function make(order, acceptance, closed) {
  const change = call(order.operation, { ...order.input, ...acceptance });
  const callOff = () => cancel(acceptance.digest, change).catch(() => {}); // the change's own answer reports a fault
  closed.addEventListener("abort", callOff);
  try {
    tell(order, await change, closed.aborted);
  } catch (error) {
    const tests = causedBy(error, "tests_failed");
    const stale = causedBy(error, "stale");
    const untouched = causedBy(error, "cancelled") || (closed.aborted && (tests || stale));
    if (untouched) report(`Cancelled. Nothing was changed for ${order.server}.`);
    else if (tests) showFailedTests(order, acceptance, tests);
    else if (stale) await reviewAgain(order, closed);
    else throw error;
  } finally {
    closed.removeEventListener("abort", callOff);
  }
}

/**
 * @param {Order} order
 * @param {AbortSignal} closed
 */
async function reviewAgain(order, closed) {
  await review(order, closed);
  report("Nothing was changed", { problem: "The project has changed since the review. Look at it again." });
}

/**
 * @param {Order} order
 * @param {Acceptance} acceptance
 * @param {Details} details
 */
function showFailedTests(order, acceptance, { fact, tests = [] }) {
  const failures = tests.map((test) =>
    h(
      "section",
      "stack tight",
      h("h3", "", visible(test.name)),
      test.diff && diff(test.diff),
      test.problem && h("p", "prose", visible(test.problem)),
    ),
  );
  const work = (/** @type {AbortSignal} */ closed) => make(order, { ...acceptance, noTest: true }, closed);
  dialog({
    title: `${order.server} was not updated`,
    body: [notice("bad", visible(fact)), failures],
    action: { label: "Update all the same", look: "danger", work },
  });
}

/**
 * Says how things stand after a change.
 * @param {Order} order
 * @param {Installed} done
 * @param {boolean} late whether the user tried to cancel it
 */
function tell({ server }, done, late) {
  const { steps, lacking, warnings = [], notes = [], tests = [] } = done;
  const step = steps.find((it) => it.server === server);
  const moved = step?.from && step.from !== step.to;
  const what = moved ? `Updated ${server} to ${step.to}` : `Installed ${server}`;
  const passed = tests.length > 0 ? ` (${plural(tests.length, "saved test")} passed)` : "";
  const failures = Object.entries(done.failures ?? {}).map(([name, why]) => `${name} did not start: ${why}`);
  const problem = late ? "It was too late to cancel." : undefined;
  const outcome = { problem, warnings: [...failures, ...warnings, ...notes], lacking };
  report(what + passed, outcome, { failed: failures.length > 0 });
}
