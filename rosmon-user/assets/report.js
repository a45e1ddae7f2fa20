// The page of `--report`.

import { byId, card, clock, el, fill, lasting, offerThemes, parse, refill } from "./dom.js";
import {
  addressedEpisode,
  describeLimits,
  drawEpisodeList,
  EpisodeView,
  episodeAddress,
} from "./episode.js";
import { drawProperties, drawVerdict } from "./properties.js";

/** @type {Run} */
const run = parse(byId("run").textContent ?? "");
const [list, view] = [el("div", "episode-list"), new EpisodeView()];

function describeSpan() {
  if (run.start === null || run.end === null) return "Nothing was observed";
  return `${lasting(run.end - run.start)} checked, from ${clock(run.start)}`;
}

function drawBlindSpells() {
  const items = run.blind.map(({ time, properties, reason }) =>
    el("li", {}, el("time", "muted", clock(time)), el("b", {}, properties.join(", ")), reason),
  );
  const more = run.blind_left_out > 0 && el("p", "muted", `Left out: ${run.blind_left_out} more.`);
  return card("Blind spells", el("ul", { class: "spells", tabindex: "0" }, ...items), more);
}

function showEpisode() {
  const episode = run.episodes.find((it) => it.id === addressedEpisode()) ?? run.episodes.at(0);
  if (!episode) return;
  refill(list, drawEpisodeList(run.episodes, episode.id));
  view.show(episode, run.end);
}

offerThemes();
const begun = run.properties.reduce((total, it) => total + it.episodes, 0);
fill(byId("command"), run.command);
fill(
  byId("report"),
  drawVerdict(run.properties, describeSpan(), run.packets_lost),
  card(
    "Properties",
    drawProperties(run.properties, (name) => {
      const first = run.episodes.find((it) => it.property === name);
      return first && episodeAddress(first.id);
    }),
  ),
  run.blind.length > 0 && drawBlindSpells(),
  run.episodes.length > 0 && el("div", "browser", list, view.element),
  el(
    "footer",
    "muted",
    `${describeLimits(run.limits, run.episodes.length, begun)} rosmon ${run.version}.`,
  ),
);
showEpisode();
addEventListener("hashchange", () => {
  showEpisode();
  /** @type {HTMLElement | null} */
  const current = list.querySelector("a[aria-current=true]");
  current?.focus();
});
