// The console: its views, and its connection to rosmon.

import { get, Refusal, token } from "./api.js";
import { badge, byId, card, clock, el, fill, inputById, offerThemes, refill } from "./dom.js";
import { refreshEditor } from "./editor.js";
import { addressedEpisode, describeLimits, drawEpisode, drawEpisodeList } from "./episode.js";
import { refreshGraph } from "./graph.js";
import { refreshOverview } from "./overview.js";

const POLL_MS = 1000;
/** @type {Record<string, (snapshot: Snapshot) => void | Promise<void>>} */
const VIEWS = {
  overview: refreshOverview,
  editor: refreshEditor,
  graph: refreshGraph,
  episodes: refreshEpisodes,
};
const STATES = {
  attaching: badge("pending", "Attaching"),
  live: badge("ok", "Live"),
  replaying: badge("pending", "Replaying"),
  finished: badge("ok", "Recording read"),
};

/** @type {number | undefined} */
let heardAt;
let drawn = { key: "", end: new AbortController() };
let wake = () => {};

function addressedView() {
  const name = addressedEpisode() === undefined ? location.hash.slice(1) : "episodes";
  return Object.hasOwn(VIEWS, name) ? name : "overview";
}

function showView() {
  const linked = /^#token=([!-~]+)$/.exec(location.hash)?.[1];
  if (linked) {
    token.set(linked);
    history.replaceState(null, "", "#overview");
  }
  const current = token.get() ? addressedView() : undefined;
  byId("login").hidden = current !== undefined;
  for (const name of Object.keys(VIEWS)) {
    byId(`view-${name}`).hidden = name !== current;
    document
      .querySelector(`.tabs [href="#${name}"]`)
      ?.setAttribute("aria-current", String(name === current));
  }
  wake();
}

/** @param {Snapshot} snapshot */
async function refreshEpisodes({ episodes, limits, properties }) {
  const id = addressedEpisode() ?? episodes.at(-1)?.id;
  const chosen = episodes.find((it) => it.id === id);
  const begun = properties.reduce((total, it) => total + it.episodes, 0);
  refill(byId("episode-list"), episodes.length > 0 && drawEpisodeList(episodes.toReversed(), id));
  refill(byId("limits"), describeLimits(limits, episodes.length, begun));
  const place = byId("episode");
  // A reader who has opened its folds is not interrupted.
  const isSettled =
    drawn.key === `${id} over` ||
    (drawn.key.startsWith(`${id} `) && place.contains(document.activeElement));
  if (chosen && isSettled) return;
  /** @type {Episode | undefined} */
  const episode = chosen && (await get(`episodes/${id}`));
  const key = episode
    ? `${id} ${episode.end === null ? episode.last_number : "over"}`
    : `none ${id}`;
  if (key === drawn.key) return;
  drawn.end.abort();
  drawn = { key, end: new AbortController() };
  const why =
    id === undefined ? "No property has been violated." : "That episode is no longer kept.";
  fill(
    place,
    episode ? drawEpisode(episode, drawn.end.signal) : card("No episode", el("p", "muted", why)),
  );
}

/** @param {unknown} error */
function showLoss(error) {
  if (error instanceof Refusal && error.status === 401) {
    token.forget();
    fill(
      byId("login-hint"),
      "That token is not this rosmon's. Each start makes a new one, unless it has a --token-file.",
    );
    byId("lost").hidden = true;
    refill(byId("state"));
    return showView();
  }
  const cause =
    error instanceof Refusal
      ? `rosmon says: ${error.message}.`
      : "The connection to rosmon is lost.";
  const age = heardAt
    ? ` What you see is from ${clock(heardAt).slice(0, 8)}, and may no longer be true.`
    : "";
  refill(byId("lost"), `${cause}${age} Trying again…`);
  refill(byId("state"), badge("violated", "Not connected"));
  byId("lost").hidden = false;
}

async function refresh() {
  const [overview, list] = await Promise.all([get("properties"), get("episodes")]);
  /** @type {Snapshot} */
  const snapshot = { ...overview, ...list };
  heardAt = Date.now() / 1000;
  byId("lost").hidden = true;
  refill(byId("state"), STATES[snapshot.state].cloneNode(true));
  await VIEWS[addressedView()](snapshot);
}

offerThemes();
addEventListener("hashchange", showView);
addEventListener("refresh", () => wake());
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(inputById("token").value.trim());
  inputById("token").value = "";
  showView();
});
showView();
for (;;) {
  const woken = Promise.withResolvers();
  wake = () => woken.resolve(undefined);
  if (token.get()) {
    await refresh().catch((error) => {
      showLoss(error);
      if (!(error instanceof Refusal)) console.error(error);
    });
  }
  await Promise.race([woken.promise, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
}
