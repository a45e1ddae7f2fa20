// All that the page knows. Views read it, and are drawn again after each change.

/** What belongs to one run of rosmon, and goes with it. */
export const ofNoRun = () => ({
  /** @type {Snapshot | undefined} */
  snapshot: undefined,
  /** @type {Verdict[]} */
  feed: [],
  /** @type {Episode | undefined} */
  episode: undefined,
  /** @type {RosGraph | undefined} */
  graph: undefined,
  /** With what it was asked for. @type {{key: string, value: Timeline} | undefined} */
  timeline: undefined,
  /** Of the scenario that the editor names. @type {Versions & {name: string} | undefined} */
  versions: undefined,
  /** With the text that was tried. @type {{text: string, value?: Trial, error?: string} | undefined} */
  trial: undefined,
});

export const state = {
  ...ofNoRun(),
  /** `login` without a token. */
  view: "login",
  /** Why rosmon does not answer. */
  loss: "",
  /** What the reader has yet to dismiss. */
  note: "",
  /** @type {number | undefined} */
  heardAt: undefined,
  /** What the overview's table is narrowed to, and how many rows it may have. */
  sought: "",
  rows: 30,
  /** The id of the node or topic that the graph is drawn around. @type {string | undefined} */
  around: undefined,
  /** @type {ScenarioList} */
  listing: { folder: null, scenarios: [] },
  /** @type {Draft} */
  draft: { id: "", name: "", text: "", isEdited: false },
  /** @type {Draft[]} */
  drafts: [],
  /** @type {{text: string, value: Review} | undefined} */
  review: undefined,
  /** The editor's last word, and the text that it was about. */
  outcome: { kind: "", word: "", words: "", text: "" },
};

/** @typedef {typeof state} State */

let draw = () => {};
let isDue = false;

/** @param {() => void} drawAll */
export function drawBy(drawAll) {
  draw = drawAll;
}

/** Changes that come together are drawn once. @param {Partial<State>} change */
export function update(change) {
  Object.assign(state, change);
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

/** Has rosmon asked again at once. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
