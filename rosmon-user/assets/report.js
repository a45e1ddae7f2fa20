// The page of `--report`.

import {
  byId,
  card,
  clock,
  EARLIEST_UNIX_TIME,
  el,
  fill,
  lasting,
  offerThemes,
  parse,
} from "./dom.js";
import {
  addressedEpisode,
  describeLimits,
  drawEpisode,
  drawEpisodeList,
  episodeAddress,
} from "./episode.js";
import { drawProperties, drawVerdict } from "./properties.js";

/** @type {Run} */
const run = parse(byId("run").textContent ?? "");
const browser = el("div", "browser");
let shownEpisode = new AbortController();

function describeSpan() {
  if (run.start === null || run.end === null) return "Nothing was observed";
  const day = new Date(run.start * 1000).toLocaleDateString("en-GB", { dateStyle: "long" });
  const on = run.start < EARLIEST_UNIX_TIME ? "" : ` on ${day}`;
  return `${lasting(run.end - run.start)} checked, from ${clock(run.start)}${on}`;
}

function drawBlindSpells() {
  const items = run.blind.map(({ time, properties, reason }) =>
    el("li", {}, el("time", "muted", clock(time)), el("b", {}, properties.join(", ")), reason),
  );
  const more = run.blind_left_out > 0 && el("p", "muted", `Left out: ${run.blind_left_out} more.`);
  return card("Blind spells", el("ul", "spells", ...items), more);
}

function showEpisode() {
  const episode = run.episodes.find((it) => it.id === addressedEpisode()) ?? run.episodes.at(0);
  if (!episode) return;
  shownEpisode.abort();
  shownEpisode = new AbortController();
  const scrolled = browser.firstElementChild?.scrollTop ?? 0;
  const list = drawEpisodeList(run.episodes, episode.id);
  fill(browser, list, drawEpisode(episode, shownEpisode.signal));
  list.scrollTop = scrolled;
}

offerThemes();
const begun = run.properties.reduce((total, it) => total + it.episodes, 0);
fill(byId("command"), run.command);
fill(
  byId("report"),
  drawVerdict(run.properties, describeSpan(), [["Packets lost", run.packets_lost]]),
  card(
    "Properties",
    drawProperties(run.properties, (name) => {
      const first = run.episodes.find((it) => it.property === name);
      return first && episodeAddress(first.id);
    }),
  ),
  run.blind.length > 0 && drawBlindSpells(),
  browser,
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
  const current = browser.querySelector("a[aria-current=true]");
  current?.focus();
});
