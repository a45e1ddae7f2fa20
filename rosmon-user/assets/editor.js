// The editor's view: the draft, its versions, and what became of it.

import { get } from "./api.js";
import { ask } from "./dialog.js";
import { badge, byId, el, fill, inputById, onAction, refill } from "./dom.js";
import { changeDraft, draftName, openDraft } from "./drafts.js";
import { drawReview } from "./review.js";
import { ACTIONS, check, open, tell, versionsOf } from "./scenarios.js";
import { sheetText, vocabulary } from "./sheet.js";
import { drawStandings, worstFirst } from "./standing.js";
import { refresh, state, update } from "./store.js";
import { drawTrial, tryOut } from "./trial.js";
import { drawDifference, drawVersions, pairsOf } from "./versions.js";

const TYPING_PAUSE_MS = 600;
const MAX_RUNNING_ROWS = 100;
const HINT = "Generate checks the scenario and explains it. Monitor starts it.";

let typedAt = 0;
let typing = 0;
/** @type {{text: string, review: Review} | undefined} */
let checked;
/** @type {typeof state.review} */
let drawnReview;

/** Underlines the mistakes or, if there are none, tries the draft. */
async function inspect() {
  const { text } = state.draft;
  if (text.trim() === "" || Date.now() - typedAt < TYPING_PAUSE_MS) return;
  if (checked?.text !== text) checked = { text, review: await check(text) };
  if (checked.review.mistakes.length === 0) await tryOut(text);
}

export async function load() {
  // The page's poll tells of a lost connection.
  inspect().catch(() => {});
  const [graph, fields, functions, listing] = await Promise.all(
    ["graph", "fields", "functions", "scenarios"].map(get),
  );
  Object.assign(vocabulary, { graph, fields, functions });
  /** @type {ScenarioList} */
  const { scenarios } = listing;
  const name = draftName();
  const isListed = scenarios.some((it) => it.name === name);
  update({
    listing,
    versions: isListed ? await versionsOf(name) : { name, saved: null, running: null, tag: null },
  });
}

function drawMenu() {
  const { listing, drafts, draft } = state;
  /** @type {(value: string, text: string) => HTMLElement} */
  const option = (value, text) => el("option", { value, "data-key": value }, text);
  const others = drafts.filter((it) => it.id !== draft.id);
  refill(
    byId("open"),
    option("", "Open…"),
    option("/new", "A new scenario"),
    ...listing.scenarios.map((it) =>
      option(it.name, it.running ? `${it.name} (running)` : it.name),
    ),
    ...others.map((it) => option(`/draft ${it.id}`, `${it.name} (unsaved draft)`)),
  );
}

/** @param {string} choice A scenario's name has no slash. */
async function openChoice(choice) {
  if (choice.startsWith("/"))
    openDraft(state.drafts.find((it) => choice === `/draft ${it.id}`) ?? {});
  else if (choice) await open(choice);
}

/** @param {Snapshot} snapshot */
export function draw({ properties, episodes }) {
  const { draft, listing, outcome, review } = state;
  const versions = state.versions?.name === draftName() ? state.versions : undefined;
  drawMenu();
  inputById("save").disabled = listing.folder === null;
  byId("save").title =
    listing.folder ?? "Start rosmon with a scenario folder, or with --scenario-dir";
  for (const id of ["rename", "delete"])
    inputById(id).disabled = (versions?.saved ?? versions?.running ?? null) === null;
  refill(byId("versions"), ...(versions ? drawVersions(draft.text, versions) : []));
  const isCurrent = outcome.word && outcome.text === draft.text;
  refill(
    byId("outcome"),
    ...(isCurrent ? [badge(outcome.kind, outcome.word), outcome.words] : [HINT]),
  );
  const own = worstFirst(properties.filter((it) => it.scenario === draftName())).slice(
    0,
    MAX_RUNNING_ROWS,
  );
  refill(byId("running"), own.length > 0 && drawStandings(own, episodes));
  drawTrial();
  const isStale = review !== undefined && review.text !== draft.text;
  byId("stale").hidden = !isStale;
  byId("review").classList.toggle("stale", isStale);
  if (review !== drawnReview)
    fill(byId("review"), ...(review ? drawReview(review.value.records ?? []) : []));
  drawnReview = review;
}

/** @param {() => unknown} action */
async function attempt(action) {
  try {
    await action();
  } catch (error) {
    tell("violated", "Failed", error instanceof Error ? error.message : String(error));
  }
  checked = undefined;
  refresh();
}

byId("fields").addEventListener("input", () => {
  changeDraft({ text: sheetText(), isEdited: true });
  [typedAt, checked] = [Date.now(), undefined];
  clearTimeout(typing);
  typing = setTimeout(refresh, TYPING_PAUSE_MS + 10);
});
byId("name").addEventListener("input", () => changeDraft({ name: inputById("name").value }));
byId("name").addEventListener("change", refresh);
byId("open").addEventListener("change", () => {
  const choice = inputById("open").value;
  inputById("open").value = "";
  attempt(() => openChoice(choice));
});
for (const [id, action] of Object.entries(ACTIONS))
  byId(id).addEventListener("click", () => attempt(action));
onAction(byId("versions"), "compare", ({ pair = "" }) =>
  attempt(async () => {
    const versions = await versionsOf();
    const [one, other] = pairsOf(state.draft.text, versions)[pair];
    const [choice, version] =
      pair.endsWith("draft") && pair.startsWith("File")
        ? /** @type {const} */ (["Open the file", "saved"])
        : /** @type {const} */ (["Open the running version", "running"]);
    if (await ask(pair, [drawDifference(one ?? "", other ?? "")], [choice]))
      await open(versions.name, version);
  }),
);
