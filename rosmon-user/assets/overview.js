// The overview: what is wrong now.

import { get } from "./api.js";
import { button, byId, card, counted, el, inputById, onAction, refill } from "./dom.js";
import { drawFeed } from "./feed.js";
import { drawGate } from "./orders.js";
import { drawHeadline } from "./properties.js";
import { census, conditionsOf, drawStandings, worstFirst } from "./standing.js";
import { state, update } from "./store.js";
import { drawTimeline } from "./timeline.js";

/** The table grows by so many rows, so that a large robot's page stays quick. */
const PAGE = state.rows;
const TILES = ["failing", "blind", "unchecked", "recovered", "ok"];

/** @param {Snapshot} snapshot */
function drawSummary({ properties, command, packets_lost, state: stage }) {
  const counts = census(properties);
  const all = counted(properties.length, "property", "properties");
  const worst = counts.find((it) => it.count > 0);
  const when = worst?.name !== "failing" ? "" : stage === "finished" ? " at the end" : " now";
  const headline = !worst
    ? { status: "blind", text: "Nothing is checked" }
    : ["ok", "pending"].includes(worst.name)
      ? { status: "ok", text: `No violation of ${all}` }
      : {
          status: worst.kind,
          text: `${worst.count.toLocaleString("en")} of ${all} ${worst.name}${when}`,
        };
  const tiles = counts.filter((it) => it.count > 0 || TILES.includes(it.name));
  /** @type {[string, number][]} */
  const figures = tiles.map(({ name, count }) => [name[0].toUpperCase() + name.slice(1), count]);
  return drawHeadline(headline, `rosmon ${command}`, [...figures, ["Packets lost", packets_lost]]);
}

/** @param {Snapshot} snapshot */
export async function load({ state: stage, properties }) {
  const key = JSON.stringify([stage, properties.map((it) => [it.name, it.formula, it.steps])]);
  if (["replaying", "finished"].includes(stage) && key !== state.timeline?.key)
    update({ timeline: { key, value: await get("timeline") } });
}

/** @param {Snapshot} snapshot */
export function draw(snapshot) {
  const { properties, episodes, gate } = snapshot;
  const { sought, rows, timeline } = state;
  /** @param {Standing} it */
  const isSought = (it) =>
    [it.name, it.scenario, ...conditionsOf(it).map(({ name }) => name)]
      .join(" ")
      .toLowerCase()
      .includes(sought);
  const found = worstFirst(sought ? properties.filter(isSought) : properties);
  const [listed, more] = [found.slice(0, rows), found.length - rows];
  refill(byId("standing"), drawSummary(snapshot));
  refill(byId("gate"), gate && drawGate(gate));
  refill(byId("timeline"), timeline && card("The recording", drawTimeline(timeline.value, listed)));
  refill(
    byId("properties"),
    listed.length > 0 && drawStandings(listed, episodes, snapshot.state === "live"),
    more > 0 &&
      el(
        "p",
        "row",
        button(`Show ${Math.min(more, PAGE)} more`, "more"),
        `${more} are not shown, and none of them stands worse.`,
      ),
    properties.length > 0 && listed.length === 0 && el("p", "muted", "No property matches."),
    properties.length === 0 &&
      el("p", "muted", "Write a scenario in the ", el("a", { href: "#editor" }, "editor"), "."),
  );
  refill(byId("feed"), ...drawFeed(snapshot));
}

onAction(document, "more", () => update({ rows: state.rows + PAGE }));
byId("sought").addEventListener("input", () =>
  update({ sought: inputById("sought").value.trim().toLowerCase(), rows: PAGE }),
);
