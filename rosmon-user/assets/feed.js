// The feed of alerts and other verdicts.

import { follow } from "./api.js";
import { badge, clock, counted, el } from "./dom.js";
import { episodeAddress, messageOf } from "./episode.js";
import { state, update } from "./store.js";

const FEED_LENGTH = 200;
const MAX_NAMES = 8;
const FEED_TYPES =
  "violation,recovered,blind,sighted,unchecked,checked,finished,muted,unmuted,released,target,loop";

/** @type {AbortController | undefined} */
let stream;

/** A stream that has broken is started over, since rosmon may be another by then. */
export async function followFeed() {
  if (stream) return;
  const own = new AbortController();
  stream = own;
  /** @type {Verdict[]} */
  let feed = [];
  try {
    for await (const verdicts of follow(`verdicts?type=${FEED_TYPES}`, own.signal)) {
      feed = [...feed, ...verdicts].slice(-FEED_LENGTH);
      update({ feed });
    }
  } catch {
    // The next poll tells of the lost connection.
  }
  if (stream === own) stream = undefined;
}

export function stopFeed() {
  stream?.abort();
  stream = undefined;
}

/** @param {Alert} alert @param {Snapshot} snapshot */
function describeAlert(alert, { episodes }) {
  /** @param {Alert} it */
  const isSame = (it) =>
    it.property === alert.property && it.time === alert.time && it.node === alert.node;
  const episode = episodes.find((it) => it.alerts.some(isSame));
  const name = episode
    ? el("a", { href: episodeAddress(episode.id) }, alert.property)
    : alert.property;
  const node = alert.node && el("code", "muted", alert.node);
  return [
    badge("violated", alert.severity),
    el("span", {}, el("b", {}, name), messageOf(alert), node),
  ];
}

/** @param {Verdict} verdict @param {Snapshot} snapshot */
function describe(verdict, snapshot) {
  /** @type {(kind: string, names: string[], text: string) => Node[]} */
  const plain = (kind, names, text) => {
    const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : "";
    return [
      badge(kind, verdict.type),
      el("span", {}, el("b", {}, names.slice(0, MAX_NAMES).join(", ") + more), text),
    ];
  };
  switch (verdict.type) {
    case "violation":
      return describeAlert(verdict, snapshot);
    case "recovered":
      return plain(
        "recovered",
        [verdict.property],
        `after ${counted(verdict.violations, "violation")}`,
      );
    case "blind":
    case "unchecked":
      return plain(verdict.type, verdict.properties, verdict.reason);
    case "finished":
      return plain("unchecked", [verdict.property], "no longer watches: its verdict was final");
    case "checked":
      return plain("ok", verdict.properties, "has all that it needs");
    case "sighted":
      return plain("ok", verdict.properties, "can see again");
    case "muted":
    case "unmuted":
      return plain(
        "pending",
        [verdict.property],
        verdict.by ? `by ${verdict.by}` : "its time is up",
      );
    case "released":
      return plain("pending", [verdict.node], `by ${verdict.by}`);
    case "loop":
      return plain("blind", [verdict.property], "rosmon's own message has set it off");
    case "target":
      return plain(
        verdict.ok ? "ok" : "blind",
        [verdict.name],
        verdict.reason ?? "reaches a node again",
      );
    case "missed":
      return plain("blind", [], `${counted(verdict.count, "verdict")} went by too fast`);
  }
}

/** @param {Snapshot} snapshot */
export function drawFeed(snapshot) {
  const entries = state.feed
    .toReversed()
    .map((it) =>
      el(
        "li",
        { "data-key": String(it.cursor) },
        el("time", "muted", "time" in it && clock(it.time)),
        ...describe(it, snapshot),
      ),
    );
  return entries.length > 0 ? entries : [el("li", "muted", "None yet.")];
}
