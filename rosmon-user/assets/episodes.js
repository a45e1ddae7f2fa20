// The view of the kept episodes.

import { get, Refusal } from "./api.js";
import { byId, card, el, refill } from "./dom.js";
import { addressedEpisode, describeLimits, drawEpisodeList, EpisodeView } from "./episode.js";
import { state, update } from "./store.js";

const view = new EpisodeView();
byId("episode").append(view.element);

/** Without one in the address, the latest when the view was opened. @param {Snapshot} snapshot */
function chosenId({ episodes }) {
  const shown = episodes.find((it) => it.id === state.episode?.id);
  return addressedEpisode() ?? (shown ?? episodes.at(-1))?.id;
}

/** @param {Snapshot} snapshot */
export async function load(snapshot) {
  const [id, { episode }] = [chosenId(snapshot), state];
  if (episode && episode.id === id && episode.end !== null) return;
  if (!snapshot.episodes.some((it) => it.id === id)) return update({ episode: undefined });
  try {
    update({ episode: await get(`episodes/${id}`) });
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
  }
}

/** @param {Snapshot} snapshot */
export function draw(snapshot) {
  const { episodes, limits, properties, time } = snapshot;
  const id = chosenId(snapshot);
  const begun = properties.reduce((total, it) => total + it.episodes, 0);
  refill(byId("episode-list"), episodes.length > 0 && drawEpisodeList(episodes.toReversed(), id));
  refill(byId("limits"), describeLimits(limits, episodes.length, begun));
  const episode = state.episode?.id === id ? state.episode : undefined;
  const why =
    id === undefined ? "No property has been violated." : "That episode is no longer kept.";
  const isMissing = !episode && !episodes.some((it) => it.id === id);
  refill(byId("no-episode"), isMissing && card("No episode", el("p", "muted", why)));
  view.show(episode, time);
}

// From another view, the tab leads to the latest.
addEventListener(
  "hashchange",
  () => location.hash === "#episodes" && update({ episode: undefined }),
);
