// What a page offers in place of an error that the user can get round.

import { call, causedBy, changed } from "./api.js";
import { h } from "./dom.js";
import { field } from "./fields.js";
import { dialog, toast } from "./parts.js";

/**
 * Puts a free name in a form's box, if the error is that its name is taken.
 * @param {unknown} error
 * @param {HTMLInputElement} box
 * @returns {Promise<unknown>} the error to show
 */
export async function offerFreeName(error, box) {
  const taken = causedBy(error, "name_taken");
  if (!taken) return error;
  const { servers } = await call("status");
  let number = 2;
  while (servers.some((server) => server.name === `${taken.name}-${number}`)) number++;
  box.value = `${taken.name}-${number}`;
  box.focus();
  box.select();
  return new Error(`Another server is named ${taken.name}. This one can be ${box.value}, or a name that you type.`);
}

/**
 * Asks for the value of a secret that a server lacks, and stores it.
 * @param {string} name
 * @param {boolean} global whether it is for every project
 */
export function askSecret(name, global) {
  const value = h("input", { type: "password", required: true, autocomplete: "off" });
  dialog({
    title: `Set ${name}`,
    body: field("Value", value, "It goes to the secret store, never to a file of the project."),
    action: {
      label: "Store",
      async work() {
        const { stored } = await call("secret_set", { name, global, value: value.value });
        toast(`Stored ${name} in ${stored === "keyring" ? "the keyring" : "a file that only you can read"}`);
        changed();
      },
    },
  });
  value.focus();
}
