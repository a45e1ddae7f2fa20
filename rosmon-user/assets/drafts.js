// Drafts. Each lies in the browser's storage from its first edit until it is saved or discarded.

import { inputById } from "./dom.js";
import { showAsItIs } from "./sheet.js";
import { refresh, state, update } from "./store.js";

const PREFIX = "draft ";

const newId = () => `${Date.now()} ${Math.random()}`;

/** @returns {Draft[]} */
function stored() {
  const keys = Object.keys(localStorage).filter((it) => it.startsWith(PREFIX));
  return keys.sort().map((it) => JSON.parse(localStorage.getItem(it) ?? ""));
}

/** Without the ending of a file's name. */
export const draftName = () => state.draft.name.trim().replace(/\.rosmon$/, "") || "draft";

/** @param {Partial<Draft>} change */
export function changeDraft(change) {
  const draft = { ...state.draft, ...change };
  // Another tab has gone on with it, so they part.
  if (stored().some((it) => it.id === draft.id && it.text !== state.draft.text)) draft.id = newId();
  try {
    // Each tab comes back to its own after a reload.
    sessionStorage.setItem("draft", JSON.stringify(draft));
    if (draft.isEdited && draft.text.trim())
      localStorage.setItem(PREFIX + draft.id, JSON.stringify(draft));
    else localStorage.removeItem(PREFIX + draft.id);
  } catch {
    update({
      note: "The browser's storage is full, so this draft will not outlast the page. Save or download it.",
    });
  }
  update({ draft, drafts: stored() });
}

/** The one before it stays among the drafts, if it was edited. @param {Partial<Draft>} draft */
export function openDraft(draft) {
  update({
    draft: { id: newId(), name: "draft", text: "", isEdited: false, ...draft },
    review: undefined,
  });
  changeDraft({});
  inputById("name").value = state.draft.name;
  showAsItIs(state.draft.text);
  refresh();
}

addEventListener("storage", () => update({ drafts: stored() }));
openDraft(JSON.parse(sessionStorage.getItem("draft") ?? "{}"));
