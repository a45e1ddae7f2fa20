// The overview: how the properties stand, and the feed of alerts.

import { follow } from "./api.js";
import { badge, byId, card, clock, counted, el, refill } from "./dom.js";
import { episodeAddress, messageOf } from "./episode.js";
import { drawProperties, drawVerdict } from "./properties.js";

const FEED_LENGTH = 200;
const FEED_TYPES = "violation,recovered,blind,sighted,unchecked,checked,finished";

/** @type {Verdict[]} */
let feed = [];
/** @type {Snapshot["episodes"]} */
let episodes = [];
let isFollowing = false;

/** @param {Snapshot["episodes"]} kept @param {string} property */
export function latestEpisodeOf(kept, property) {
  const latest = kept.findLast((it) => it.alerts[0].property === property);
  return latest && episodeAddress(latest.id);
}

/** @param {Alert} alert */
function describeAlert(alert) {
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

/** @param {Verdict} verdict */
function drawEntry(verdict) {
  if (verdict.type === "missed") {
    return el(
      "li",
      "muted",
      el("time"),
      el("span"),
      `${counted(verdict.count, "verdict")} went by too fast`,
    );
  }
  /** @type {(kind: string, names: string[], text: string) => Node[]} */
  const plain = (kind, names, text) => [
    badge(kind, verdict.type),
    el("span", {}, el("b", {}, names.join(", ")), text),
  ];
  const parts = () => {
    switch (verdict.type) {
      case "violation":
        return describeAlert(verdict);
      case "recovered":
        return plain("ok", [verdict.property], `after ${counted(verdict.violations, "violation")}`);
      case "blind":
      case "unchecked":
        return plain(verdict.type, verdict.properties, verdict.reason);
      case "finished":
        return plain("unchecked", [verdict.property], "no longer watches: its verdict was final");
      case "checked":
        return plain("ok", verdict.properties, "has all that it needs");
      default:
        return plain("ok", verdict.properties, "can see again");
    }
  };
  return el("li", {}, el("time", "muted", clock(verdict.time)), ...parts());
}

function drawFeed() {
  const entries = feed.toReversed().map(drawEntry);
  refill(byId("feed"), ...entries, feed.length === 0 && el("p", "muted", "None yet."));
}

/** A broken stream is started over by the next refresh, since rosmon may be another by then. */
async function followVerdicts() {
  [isFollowing, feed] = [true, []];
  try {
    for await (const verdicts of follow(`verdicts?type=${FEED_TYPES}`)) {
      feed = [...feed, ...verdicts].slice(-FEED_LENGTH);
      drawFeed();
    }
  } catch {
    // The next poll tells of the lost connection.
  }
  isFollowing = false;
}

/** @param {Snapshot} snapshot */
export function refreshOverview(snapshot) {
  const { properties, command, packets_lost } = snapshot;
  episodes = snapshot.episodes;
  if (!isFollowing) followVerdicts();
  const guardsLast = properties.toSorted((a, b) => Number(!a.scenario) - Number(!b.scenario));
  const table = drawProperties(guardsLast, (name) => latestEpisodeOf(episodes, name));
  const invitation = el(
    "p",
    "muted",
    "Write a scenario in the ",
    el("a", { href: "#editor" }, "editor"),
    ".",
  );
  refill(
    byId("standing"),
    drawVerdict(properties, `rosmon ${command}`, [["Packets lost", packets_lost]]),
    card("Properties", properties.length > 0 ? table : invitation),
  );
  drawFeed();
}
