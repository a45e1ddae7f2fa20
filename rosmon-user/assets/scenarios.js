// What the editor's buttons do. None replaces or discards a text without asking.

import { get, send } from "./api.js";
import { ask } from "./dialog.js";
import { counted, el, inputById } from "./dom.js";
import { changeDraft, draftName, openDraft } from "./drafts.js";
import { isSame, isShownAsText, mark, selectFirstMistake, sheetText, show } from "./sheet.js";
import { state, update } from "./store.js";
import { tryOut } from "./trial.js";
import { drawDifference } from "./versions.js";

const address = (name = draftName()) => `scenarios/${encodeURIComponent(name)}`;

/** @param {string} kind @param {string} word @param {string} words */
export function tell(kind, word, words, text = state.draft.text) {
  update({ outcome: { kind, word, words, text } });
}

/** @returns {Promise<Versions & {name: string}>} */
export async function versionsOf(name = draftName()) {
  return { name, ...(await get(`${address(name)}/versions`)) };
}

/** Marks the mistakes, unless the text has changed meanwhile. @param {string} text @returns {Promise<Review>} */
export async function check(text, explain = false) {
  const review = await send("POST", `check?explain=${explain}`, text);
  if (text === state.draft.text && review.mistakes.length > 0) mark(review.mistakes);
  return review;
}

/** The review, unless it has mistakes. @param {string} text */
async function vet(text, explain = false) {
  const review = await check(text, explain);
  if (review.mistakes.length === 0) return review;
  tell(
    "violated",
    counted(review.mistakes.length, "mistake"),
    "Each is marked where it stands. Nothing has changed.",
    text,
  );
  selectFirstMistake();
  return undefined;
}

/** What the author last saw under this name. */
function known(name = draftName()) {
  return state.draft.known?.name === name
    ? state.draft.known
    : { name, saved: null, running: null };
}

/** @param {string} name @param {"saved" | "running"} [version] */
export async function open(name, version) {
  const versions = await versionsOf(name);
  const text = version ? versions[version] : (versions.saved ?? versions.running);
  if (text === null) throw new Error(`${name} is no longer there`);
  openDraft({ name, text, known: versions });
}

async function generate() {
  const { text } = state.draft;
  tell("pending", "Checking", "");
  const review = await vet(text, true);
  if (!review?.records) return;
  update({ review: { text, value: review } });
  await tryOut(text);
  const all = counted(
    review.records.filter((it) => it.type === "property").length,
    "property",
    "properties",
  );
  const failed = review.records
    .filter((it) => it.type === "test" && !it.passed)
    .map((it) => it.name);
  const tried = state.trial?.text === text ? state.trial.value : undefined;
  const mismatches = tried?.mismatches ?? [];
  if (failed.length > 0)
    tell("violated", counted(failed.length, "test fails", "tests fail"), failed.join(", "), text);
  else if (mismatches.length > 0)
    tell(
      "unchecked",
      counted(mismatches.length, "mismatch", "mismatches"),
      `${all}. What does not fit the robot is underlined.`,
      text,
    );
  else if (!tried?.whole)
    tell("pending", "Checked", `${all}. Their names could not be compared with the robot's.`, text);
  else tell("ok", "Checked", `${all}, with no mistake.`, text);
}

async function monitor() {
  const [name, { text }] = [draftName(), state.draft];
  if (!(await vet(text))) return;
  const { running } = await versionsOf(name);
  if (running !== null && !isSame(running, text) && running !== known(name).running) {
    const question = `Another version of ${name} is running. Replace it?`;
    if (!(await ask(question, [drawDifference(running, text)], ["Replace it"]))) return;
  }
  tell("pending", "Starting", "");
  const { started } = await send("PUT", address(name), text);
  changeDraft({ known: { ...known(name), running: text } });
  if (started) tell("ok", "Started", `${name} is being checked.`, text);
  else tell("pending", "Queued", `${name} starts as soon as rosmon is free.`, text);
}

async function save() {
  const [name, { text, id }] = [draftName(), state.draft];
  if (!(await vet(text))) return;
  const { saved, tag } = await versionsOf(name);
  if (tag !== "none" && !isSame(saved, text) && (saved === null || saved !== known(name).saved)) {
    const what = known(name).saved === null ? "exists already" : "has changed on disk";
    const body = [
      el(
        "p",
        {},
        "Saving would make these changes to it. If you open it instead, your draft is kept.",
      ),
      drawDifference(saved ?? "", text),
    ];
    const choice = await ask(`${name}.rosmon ${what}`, body, ["Overwrite it", "Open it instead"]);
    if (choice === "Open it instead") await open(name, "saved");
    if (choice !== "Overwrite it") return;
  }
  const written = saved?.includes("\r\n") ? text.replace(/\r?\n/g, "\r\n") : text;
  await send("PUT", `${address(name)}?save=true&start=false&over=${tag}`, written);
  if (state.draft.id === id)
    changeDraft({ known: { ...known(name), saved: written }, isEdited: state.draft.text !== text });
  tell("ok", "Saved", `${name}.rosmon is in the scenario folder.`, text);
}

async function reset() {
  const [{ name, running }, { isEdited, text }] = [await versionsOf(), state.draft];
  const losses = [
    running !== null && `${name} will no longer be checked.`,
    isEdited && text.trim() !== "" && "The draft has not been saved, and will be discarded.",
  ].filter((it) => it);
  if (
    losses.length > 0 &&
    !(await ask("Reset the editor?", [el("p", {}, losses.join(" "))], ["Reset"]))
  )
    return;
  if (running !== null) await send("DELETE", address(name));
  changeDraft({ isEdited: false });
  openDraft({ name });
  if (running !== null) tell("ok", "Stopped", `${name} is no longer checked.`);
}

async function rename() {
  const from = draftName();
  const field = el("input", {
    value: from,
    required: "",
    maxlength: "60",
    "aria-label": "New name",
  });
  if (
    !(await ask(
      `Rename ${from}`,
      [el("p", {}, "Its file is renamed too, and its rules run on."), field],
      ["Rename"],
    ))
  )
    return;
  const { name } = await send("PUT", `${address(from)}/name`, field.value);
  changeDraft({ name, known: { ...known(from), name } });
  inputById("name").value = name;
  tell("ok", "Renamed", `${from} is now ${name}.`);
}

async function remove() {
  const { name, saved, running } = await versionsOf();
  const effects = [
    running !== null && "It will no longer be checked.",
    saved !== null && "Its file will be deleted.",
    "The editor's text stays, as a draft.",
  ];
  if (
    !(await ask(`Delete ${name}?`, [el("p", {}, effects.filter((it) => it).join(" "))], ["Delete"]))
  )
    return;
  await send("DELETE", `${address(name)}?file=${saved !== null}`);
  changeDraft({ isEdited: true, known: undefined });
  tell("ok", "Deleted", `${name} is gone.`);
}

function download() {
  const href = URL.createObjectURL(new Blob([state.draft.text]));
  el("a", { href, download: `${draftName()}.rosmon` }).click();
  URL.revokeObjectURL(href);
}

async function mode() {
  const { text } = state.draft;
  show(text, !isShownAsText());
  const changed = sheetText();
  if (isSame(text, changed)) return changeDraft({ text: changed });
  if (
    await ask("Fields would lay the text out anew", [drawDifference(text, changed)], ["Use fields"])
  )
    changeDraft({ text: changed, isEdited: true });
  else show(text, true);
}

/** By each button's id. @type {Record<string, () => void | Promise<void>>} */
export const ACTIONS = { generate, monitor, save, reset, rename, delete: remove, download, mode };
