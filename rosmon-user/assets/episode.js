// One episode, and a list to choose it from.

import { badge, clock, counted, el, lasting, shown } from "./dom.js";
import { drawPlots } from "./plots.js";
import { drawSequence } from "./sequence.js";

/** @param {number} id */
export function episodeAddress(id) {
  return `#episode-${id}`;
}

/** The episode that the page's address names. */
export function addressedEpisode() {
  const id = /^#episode-(\d+)$/.exec(location.hash)?.[1];
  return id === undefined ? undefined : Number(id);
}

/** @param {Alert} alert */
export function messageOf(alert) {
  return alert.message.replaceAll("\n", " | ");
}

/** With its Unix times as the page writes them. @param {Alert} alert */
function whyOf({ explanation = "" }) {
  return explanation.replace(/\b\d{10}\.\d+\b/g, (seconds) => clock(Number(seconds)));
}

/**
 * @param {{id: number, alerts: Alert[]}[]} episodes
 * @param {number | undefined} chosen
 */
export function drawEpisodeList(episodes, chosen) {
  const links = episodes.map(({ id, alerts: [alert] }) =>
    el(
      "a",
      { href: episodeAddress(id), "aria-current": String(id === chosen) },
      el("b", {}, alert.property),
      el("time", "muted", clock(alert.time)),
      el("span", "muted", messageOf(alert)),
    ),
  );
  return el("nav", { class: "card episodes", "aria-label": "Episodes" }, ...links);
}

/** @param {Episode} episode */
function factsOf({ alerts: [alert], end, violations }) {
  const program = [alert.exe, alert.script].filter((it) => it).join(" ");
  /** @type {[string, string | false | null | undefined][]} */
  const facts = [
    ["Began", clock(alert.time)],
    ["Recovered", end === null ? "no" : `after ${lasting(end - alert.time)}`],
    ["Violations", violations?.toLocaleString("en")],
    ["Verdict", alert.verdict],
    ["Node", alert.node],
    ["Process", alert.pid ? `pid ${alert.pid}, ${program}, user ${alert.user}` : undefined],
    ["From", alert.peer],
  ];
  for (const [name, value] of Object.entries(alert.binding ?? {}))
    facts.push([`$${name}`, shown(value)]);
  for (const [name, value] of Object.entries(alert.values)) facts.push([name, shown(value)]);
  return facts.map(([name, text]) => text && el("div", {}, el("dt", {}, name), el("dd", {}, text)));
}

/** @param {Episode} episode @param {AbortSignal} signal Given when it leaves the page. */
export function drawEpisode(episode, signal) {
  const [alert, ...later] = episode.alerts;
  const plots = drawPlots(episode, signal);
  const unshown = episode.gauges_left_out;
  return el(
    "article",
    { class: "card episode", "data-episode": String(episode.id) },
    el("h2", {}, badge("violated", alert.severity), `${episode.property}: ${messageOf(alert)}`),
    el("code", "formula", episode.formula),
    alert.explanation && el("p", "explanation", el("b", {}, "Why: "), whyOf(alert)),
    ...later.map((it) =>
      el("p", {}, `Then, at ${clock(it.time)} (${it.severity}): ${messageOf(it)}`),
    ),
    el("dl", "facts", ...factsOf(episode)),
    plots.length > 0 && el("div", "plots", ...plots),
    drawSequence(episode),
    unshown > 0 && el("p", "muted", `Left out: ${counted(unshown, "more variable")}.`),
  );
}

/** @param {Limits} limits @param {number} kept @param {number} all */
export function describeLimits(limits, kept, all) {
  const missing = all - kept;
  return [
    missing > 0 ? `Left out: ${missing.toLocaleString("en")} of ${counted(all, "episode")}.` : "",
    `At most ${limits.episodes} episodes are kept, with each property's first and latest.`,
    `Each has up to ${limits.steps_before} steps before its alert,`,
    `${limits.rare_steps} older ones that are not messages, ${limits.steps_after} after it,`,
    `and ${limits.gauges} variables. Strings are cut at ${limits.text_bytes} bytes.`,
  ].join(" ");
}
