// One episode, and a list to choose it from.

import { badge, clock, counted, el, lasting, onAction, refill, shown, timeOfDay } from "./dom.js";
import { chartOf, Plots } from "./plots.js";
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
  return explanation.replace(/\b\d{10}\.\d+\b/g, (seconds) => timeOfDay(Number(seconds)));
}

/**
 * @param {{id: number, alerts: Alert[]}[]} episodes
 * @param {number | undefined} chosen
 */
export function drawEpisodeList(episodes, chosen) {
  const links = episodes.map(({ id, alerts: [alert] }) =>
    el(
      "a",
      { href: episodeAddress(id), "data-key": String(id), "aria-current": String(id === chosen) },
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

/** @param {Episode} episode @param {number[][]} unfolded */
function drawEpisode(episode, unfolded) {
  const [alert, ...later] = episode.alerts;
  const unshown = episode.gauges_left_out;
  return el(
    "article",
    { class: "card episode", "data-key": String(episode.id) },
    el("h2", {}, badge("violated", alert.severity), `${episode.property}: ${messageOf(alert)}`),
    el("code", "formula", episode.formula),
    alert.explanation && el("p", "explanation", el("b", {}, "Why: "), whyOf(alert)),
    ...later.map((it) =>
      el("p", {}, `Then, at ${clock(it.time)} (${it.severity}): ${messageOf(it)}`),
    ),
    el("dl", "facts", ...factsOf(episode)),
    Plots.place(),
    drawSequence(episode, unfolded),
    unshown > 0 && el("p", "muted", `Left out: ${counted(unshown, "more variable")}.`),
  );
}

/** It can be shown again as the episode goes on, and the reader's folds stay open. */
export class EpisodeView {
  element = el("div");
  #plots = new Plots();
  /** @type {number[][]} */
  #unfolded = [];
  /** @type {Episode | undefined} */
  #episode;

  constructor() {
    onAction(this.element, "unfold", ({ from, to }) => {
      this.#unfolded.push([Number(from), Number(to)]);
      /** @type {HTMLElement | null} */
      const chart = this.element.querySelector(".scrolls");
      chart?.focus({ preventScroll: true });
      if (this.#episode) refill(this.element, drawEpisode(this.#episode, this.#unfolded));
    });
  }

  /** @param {Episode | undefined} episode @param {number | null} now */
  show(episode, now) {
    if (episode?.id !== this.#episode?.id) this.#unfolded = [];
    if (episode !== this.#episode)
      refill(this.element, episode && drawEpisode(episode, this.#unfolded));
    this.#episode = episode;
    this.#plots.draw(this.element.querySelector(".plots"), episode ? [chartOf(episode, now)] : []);
  }
}

/** @param {Limits} limits @param {number} kept @param {number} all */
export function describeLimits(limits, kept, all) {
  const missing = all - kept;
  return [
    missing > 0 ? `Left out: ${missing.toLocaleString("en")} of ${counted(all, "episode")}.` : "",
    `At most ${limits.episodes} episodes are kept, with each property's first and latest.`,
    `Each has up to ${limits.steps_before} steps before its alert,`,
    `${limits.rare_steps} older ones that are not messages, ${limits.steps_after} after it,`,
    "which in a long episode are its extremes and its latest,",
    `and ${limits.gauges} variables. Strings are cut at ${limits.text_bytes} bytes.`,
  ].join(" ");
}
