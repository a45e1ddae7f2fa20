// How each property stands at present.

import { badge, button, clock, counted, el, lasting } from "./dom.js";
import { episodeAddress, messageOf } from "./episode.js";
import { closeness, coverage } from "./properties.js";

/** @typedef {{name: string, kind: string, holds: (it: Standing) => unknown}} Condition */

/** The worst first. A property may be in several of the first three. @type {Condition[]} */
const CONDITIONS = [
  { name: "failing", kind: "violated", holds: (it) => it.open_episodes > 0 },
  { name: "blind", kind: "blind", holds: (it) => it.blind !== null },
  { name: "unchecked", kind: "unchecked", holds: (it) => it.unchecked !== null },
  { name: "recovered", kind: "recovered", holds: (it) => it.violations > 0 },
  { name: "was blind", kind: "blind", holds: (it) => it.status === "blind" },
  { name: "pending", kind: "pending", holds: (it) => it.status === "pending" },
  { name: "ok", kind: "ok", holds: () => true },
];
const TROUBLES = CONDITIONS.slice(0, 3);

/** @param {Standing} property */
export function conditionsOf(property) {
  const troubles = TROUBLES.filter((it) => it.holds(property));
  return troubles.length > 0 ? troubles : CONDITIONS.filter((it) => it.holds(property)).slice(0, 1);
}

/** Guards come after the scenarios' properties that stand alike. @param {Standing[]} properties */
export function worstFirst(properties) {
  const ranked = properties.map((it) => ({
    it,
    rank: 2 * CONDITIONS.indexOf(conditionsOf(it)[0]) + Number(!it.scenario),
  }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ it }) => it);
}

/** @param {Standing[]} properties */
export function census(properties) {
  const all = properties.flatMap(conditionsOf);
  return CONDITIONS.map((it) => ({ ...it, count: all.filter((own) => own === it).length }));
}

/** @param {Standing} property @param {Alert | undefined} alert Its latest. */
function detailsOf(property, alert) {
  const { open_episodes, blind, unchecked, recovered, episodes, violations, reason } = property;
  const said = alert && `${messageOf(alert)}, since ${clock(alert.time)}`;
  const when = recovered === null ? "" : `, last at ${clock(recovered)}`;
  const lines = [
    open_episodes > 0 && (said ?? counted(open_episodes, "open episode")),
    open_episodes === 0 && violations > 0 && `Recovered ${counted(episodes, "time")}${when}`,
    blind,
    unchecked,
  ].filter((it) => it);
  const hasMore =
    property.finished || property.finished_instances > 0 || (reason && !blind && !unchecked);
  if (lines.length === 0 || hasMore) lines.push(coverage(property));
  return lines.map((it) => el("div", {}, it));
}

/** @param {Standing} property */
function drawMute({ name, muted }) {
  const [word, action] = muted === undefined ? ["Mute", "mute"] : ["Unmute", "unmute"];
  return el(
    "td",
    "orders",
    button(word, action, { "data-name": name, "aria-label": `${word} ${name}` }),
  );
}

/**
 * @param {Standing[]} properties
 * @param {Snapshot["episodes"]} episodes
 * @param {boolean} canMute
 */
export function drawStandings(properties, episodes, canMute = false) {
  const latest = new Map(episodes.map((it) => [it.alerts[0].property, it]));
  const open = new Map(
    episodes.filter((it) => it.is_open).map((it) => [it.alerts[0].property, it]),
  );
  const counts = ["Steps", "Violations", "Episodes"];
  const rows = properties.map((property) => {
    const { name, severity, steps, violations, episodes, muted } = property;
    const episode = open.get(name) ?? latest.get(name);
    return el(
      "tr",
      { "data-key": name, "data-property": name },
      el(
        "td",
        "now",
        ...conditionsOf(property).map((it) => badge(it.kind, it.name)),
        muted !== undefined && badge("cause", `muted for ${lasting(muted)}`),
      ),
      el(
        "th",
        { scope: "row" },
        episode ? el("a", { href: episodeAddress(episode.id) }, name) : name,
        el("span", "muted", ` ${severity}`),
        el("code", { class: "muted", title: property.formula }, property.formula),
      ),
      el("td", "details", ...detailsOf(property, open.get(name)?.alerts.at(-1))),
      ...[steps, violations, episodes].map((it, at) =>
        el("td", { class: "number", "data-label": counts[at] }, it.toLocaleString("en")),
      ),
      el(
        "td",
        { class: "margin", "data-label": property.margin === undefined ? "" : "Margin" },
        ...closeness(property),
      ),
      canMute && drawMute(property),
    );
  });
  const head = el(
    "tr",
    {},
    ...["Now", "Property", "Details"].map((it) => el("th", {}, it)),
    ...counts.map((it) => el("th", "number", it)),
    el("th", {}, "Margin"),
    canMute && el("th", {}, el("span", "unseen", "Mute")),
  );
  const table = el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows));
  return el("div", "standings", table);
}
