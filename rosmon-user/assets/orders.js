// Muting a property, and the gate.

import { send } from "./api.js";
import { ask } from "./dialog.js";
import { badge, button, card, el, onAction } from "./dom.js";
import { refresh, update } from "./store.js";

const MUTES = { "5 minutes": 300, "30 minutes": 1800, "2 hours": 7200, "24 hours": 86400 };

/** @param {string} method @param {string} path */
async function give(method, path) {
  await send(method, path).catch((error) => update({ note: `That failed: ${error.message}.` }));
  refresh();
}

/** @param {GateState} gate */
export function drawGate({ enforcing, protected: names, cut }) {
  const cuts = cut.map(({ node, name, property }) =>
    el(
      "p",
      { class: "row", "data-key": `${node} ${name}` },
      badge("violated", "cut off"),
      `${node} from ${name}, by ${property}`,
      button("Release", "release", { "data-name": node, "aria-label": `Release ${node}` }),
    ),
  );
  const mode = enforcing
    ? badge("ok", "enforcing")
    : badge("blind", "only reporting, without --enforce");
  return card("The gate", el("p", "row", mode, el("code", {}, names.join(", "))), ...cuts);
}

onAction(document, "mute", async ({ name = "" }) => {
  const options = Object.entries(MUTES).map(([text, seconds]) =>
    el("option", { value: String(seconds) }, text),
  );
  const length = el("select", { "aria-label": "How long" }, ...options);
  const effect = el(
    "p",
    {},
    "It will raise no alert and run no handler, so it will not stop the robot. It still counts.",
  );
  if (await ask(`Mute ${name}?`, [effect, length], ["Mute"]))
    give("PUT", `mutes/${encodeURIComponent(name)}?seconds=${length.value}`);
});
onAction(document, "unmute", ({ name = "" }) =>
  give("DELETE", `mutes/${encodeURIComponent(name)}`),
);
onAction(document, "release", async ({ name = "" }) => {
  if (await ask(`Let ${name} send again?`, [], ["Release"]))
    give("DELETE", `cuts?node=${encodeURIComponent(name)}`);
});
