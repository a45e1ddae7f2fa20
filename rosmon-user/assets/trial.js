// The draft, tried on the recent traffic or the recording.

import { send } from "./api.js";
import { badge, byId, clock, counted, el, lasting, refill } from "./dom.js";
import { Plots } from "./plots.js";
import { closeness } from "./properties.js";
import { mark } from "./sheet.js";
import { state, update } from "./store.js";
import { drawTimeline, trackOf } from "./timeline.js";

const MAX_LISTED = 20;

const plots = new Plots();
/** @type {{text: string, end: AbortController, done: Promise<void>} | undefined} */
let running;

/** @param {string} text @param {AbortSignal} signal */
async function run(text, signal) {
  const outcome = await send("POST", "trial", text, signal).then(
    (value) => ({ value }),
    (error) => ({ error: error.message }),
  );
  if (signal.aborted) return;
  running = undefined;
  update({ trial: { text, ...outcome } });
  if (text === state.draft.text && "value" in outcome) mark(outcome.value.mismatches);
}

/** Live traffic moves on, but a recording is read once for each text. @param {string} text It has no mistake. */
export async function tryOut(text) {
  const isKnown =
    state.snapshot?.state !== "live" && state.trial?.text === text && state.trial.value;
  if (isKnown) return mark(isKnown.mismatches);
  if (running?.text !== text) {
    running?.end.abort();
    const end = new AbortController();
    running = { text, end, done: run(text, end.signal) };
  }
  await running.done;
}

/** @param {Standing} property @param {Timeline} timeline */
function drawFinding(property, timeline) {
  const { name, status, episodes, reason } = property;
  const first = trackOf(timeline, name).failing.at(0);
  const finding = first
    ? [
        badge("violated", "would have fired"),
        `${counted(episodes, "time")}, first at ${clock(first[0])}`,
      ]
    : status === "blind" || status === "unchecked"
      ? [badge(status), reason]
      : [badge("ok", "would not have fired")];
  return el(
    "div",
    { class: "row", "data-key": name, "data-tried": name },
    el("b", {}, name),
    ...finding,
    el("div", "row", property.margin !== undefined && "margin", ...closeness(property)),
  );
}

/** @param {Trial} trial @returns {import("./plots.js").Chart[]} */
function chartsOf({ traces, properties, timeline }) {
  if (!timeline.extent) return [];
  const [from, to] = timeline.extent;
  const origin = state.snapshot?.state === "live" ? to : from;
  return traces.map((trace, at) => {
    const alerts = trackOf(timeline, properties[at].name).failing.map(([start]) => start);
    return { ...trace, from, to, origin, alerts };
  });
}

export function drawTrial() {
  const { trial, draft, snapshot } = state;
  const [place, tried] = [byId("trial"), trial?.value];
  place.hidden = !trial || draft.text.trim() === "" || tried?.properties.length === 0;
  const [from, to] = tried?.timeline.extent ?? [0, 0];
  const what =
    snapshot?.state === "live"
      ? `the last ${lasting(to - from)}`
      : tried?.whole === false
        ? `the recording's first ${lasting(to - from)}`
        : "the recording";
  const listed = tried?.properties.slice(0, MAX_LISTED) ?? [];
  refill(
    place,
    el(
      "h2",
      "row",
      tried ? `Tried on ${what}` : "Not tried",
      trial?.text !== draft.text && badge("blind", "stale"),
    ),
    el(
      "div",
      "stack",
      trial?.error,
      ...(tried ? listed.map((it) => drawFinding(it, tried.timeline)) : []),
    ),
    el("div", {}, tried && drawTimeline(tried.timeline, listed)),
    Plots.place(),
  );
  plots.draw(place.querySelector(".plots"), tried ? chartsOf(tried) : []);
}
