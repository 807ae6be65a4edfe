// Keeps a view of the audit up to date. Reading a large audit takes seconds, so it is read as seldom as will do.

import { call, live } from "./api.js";

/** How often to ask whether the audit has grown, in milliseconds. */
const lookEvery = 3000;
/** How often a period such as the last hour lets its oldest calls go, in milliseconds. */
const slideEvery = 60_000;
/** The rest after a read is this many times as long as the read. */
const restFactor = 5;

/**
 * Runs read now, and again when the audit has grown, until the signal ends it.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} read
 * @param {(error: Error) => void} fail
 * @param {boolean} slides whether the period moves with the clock
 */
export function followAudit(signal, read, fail, slides) {
  /** @type {{end: string, done: number, took: number} | undefined} */
  let last;
  const look = async () => {
    if (last && Date.now() - last.done < restFactor * last.took) return;
    const { end } = await call("audit_end", {}, signal);
    const began = Date.now();
    if (end === last?.end && !(slides && began - last.done > slideEvery)) return;
    await read();
    last = { end, done: Date.now(), took: Date.now() - began };
  };
  const forget = (/** @type {Error} */ error) => {
    last = undefined;
    fail(error);
  };
  live(signal, look, forget, { every: lookEvery });
}
