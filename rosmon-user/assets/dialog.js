// A question that the page waits on.

import { el } from "./dom.js";

/**
 * Gives the choice that was pressed, or nothing. Cancel has the focus, unless there is a field.
 * @param {string} title
 * @param {import("./dom.js").Child[]} body
 * @param {string[]} choices
 * @returns {Promise<string>}
 */
export function ask(title, body, choices) {
  const buttons = choices.map((value) => el("button", { value }, value));
  const cancel = el("button", { value: "", formnovalidate: "" }, "Cancel");
  const form = el(
    "form",
    { class: "stack", method: "dialog" },
    el("h2", { id: "question" }, title),
    ...body,
    el("div", "row", ...buttons, cancel),
  );
  const dialog = document.body.appendChild(el("dialog", { "aria-labelledby": "question" }, form));
  cancel.autofocus = !form.querySelector("input, select");
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    }),
  );
}
