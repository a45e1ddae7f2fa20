// The console: which view is shown, and its connection to rosmon.

import { get, Refusal, token } from "./api.js";
import {
  badge,
  button,
  byId,
  clock,
  el,
  fill,
  inputById,
  offerThemes,
  onAction,
  refill,
} from "./dom.js";
import * as editor from "./editor.js";
import { addressedEpisode } from "./episode.js";
import * as episodes from "./episodes.js";
import { followFeed, stopFeed } from "./feed.js";
import * as graph from "./graph.js";
import * as overview from "./overview.js";
import { drawBy, ofNoRun, refresh, state, update } from "./store.js";

const POLL_MS = 1000;
/** `load` asks for what the view needs besides the snapshot. @type {Record<string, {load: (snapshot: Snapshot) => Promise<void>, draw: (snapshot: Snapshot) => void}>} */
const VIEWS = { overview, editor, graph, episodes };
const STAGES = {
  attaching: ["pending", "Attaching"],
  live: ["ok", "Live"],
  replaying: ["pending", "Replaying"],
  finished: ["ok", "Recording read"],
};

function followAddress() {
  const linked = /^#token=([!-~]+)$/.exec(location.hash)?.[1];
  if (linked) {
    token.set(linked);
    history.replaceState(null, "", "#overview");
  }
  const name = addressedEpisode() === undefined ? location.hash.slice(1) : "episodes";
  update({ view: !token.get() ? "login" : Object.hasOwn(VIEWS, name) ? name : "overview" });
  refresh();
}

function drawBanners() {
  const { loss, note, heardAt, snapshot } = state;
  const age =
    heardAt && snapshot
      ? ` What you see is from ${clock(heardAt)}, and may no longer be true.`
      : "";
  /** @param {string} text */
  const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
  refill(
    byId("banners"),
    loss &&
      el("p", { id: "lost", class: "violated", "data-key": "lost" }, `${loss}${age} Trying again…`),
    ...(snapshot?.outages ?? []).map((it) => el("p", "outage blind", sentence(it))),
    note &&
      el(
        "p",
        { id: "note", class: "pending", "data-key": "note" },
        note,
        button("Dismiss", "dismiss"),
      ),
  );
  const [kind, word] = loss
    ? ["violated", "Not connected"]
    : snapshot
      ? STAGES[snapshot.state]
      : [];
  refill(byId("state"), kind && badge(kind, word));
}

function draw() {
  const { view, snapshot } = state;
  byId("login").hidden = view !== "login";
  for (const name of Object.keys(VIEWS)) {
    // The editor holds the draft, which is of no run.
    byId(`view-${name}`).hidden = name !== view || (!snapshot && name !== "editor");
    document
      .querySelector(`.tabs [href="#${name}"]`)
      ?.setAttribute("aria-current", String(name === view));
  }
  drawBanners();
  if (snapshot) VIEWS[view]?.draw(snapshot);
}

/** @param {unknown} error */
function noteLoss(error) {
  if (!(error instanceof Refusal)) {
    console.error(error);
    update({ loss: "The connection to rosmon is lost." });
  } else if (error.status !== 401) {
    update({ loss: `rosmon says: ${error.message}.` });
  } else {
    token.forget();
    stopFeed();
    fill(
      byId("login-hint"),
      "That token is not this rosmon's. Each start makes a new one, unless it has a --token-file.",
    );
    update({ ...ofNoRun(), loss: "", view: "login" });
  }
}

/** The tab remembers it, so that a reload does not take an old episode's number for a new one's. @param {string} run */
function noteRun(run) {
  const earlier = sessionStorage.getItem("run");
  sessionStorage.setItem("run", run);
  if (earlier === null || earlier === run) return;
  stopFeed();
  if (addressedEpisode() !== undefined) history.replaceState(null, "", "#episodes");
  update({ ...ofNoRun(), note: "rosmon has restarted. This page shows only the new run." });
}

async function poll() {
  // In this order, episodes can be of a later run than the one that is named, but of no earlier.
  const properties = await get("properties");
  noteRun(properties.run);
  /** @type {Snapshot} */
  const snapshot = { ...properties, ...(await get("episodes")) };
  update({ snapshot, loss: "", heardAt: Date.now() / 1000 });
  followFeed();
  await VIEWS[state.view]?.load(snapshot);
}

let wake = () => {};
drawBy(draw);
offerThemes();
addEventListener("hashchange", followAddress);
addEventListener("refresh", () => wake());
onAction(document, "dismiss", () => update({ note: "" }));
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(inputById("token").value.trim());
  inputById("token").value = "";
  followAddress();
});
followAddress();
for (;;) {
  const { promise, resolve } = Promise.withResolvers();
  wake = () => resolve(undefined);
  if (token.get()) await poll().catch(noteLoss);
  setTimeout(resolve, POLL_MS);
  await promise;
}
