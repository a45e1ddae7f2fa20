// The editor: a scenario as the paper's fields or as one text, and its buttons.

import { get, request, send } from "./api.js";
import { complete } from "./completion.js";
import { badge, byId, counted, el, fill, inputById, refill } from "./dom.js";
import { Field } from "./field.js";
import { latestEpisodeOf } from "./overview.js";
import { drawProperties } from "./properties.js";
import { drawReview } from "./review.js";

const TYPING_PAUSE_MS = 900;
const HINT = "Generate checks the scenario and explains it. Monitor starts it.";
const EXAMPLES = {
  Source: "topic: cmd_vel\nnode: planner",
  Var: "speed: cmd_vel.linear.x",
  Event: "too_fast: speed > 1.5",
  Property: 'ltl speed_limit: [] not too_fast\n@violation: print "too fast: {speed}"',
};

/** @type {import("./completion.js").Vocabulary} */
const vocabulary = { fields: {}, functions: {} };
/** @type {import("./field.js").Completer} */
const completer = (before) => complete(before, compose().text, vocabulary);
const sections = Object.entries(EXAMPLES).map(([name, example]) => ({
  name,
  field: new Field(name.toLowerCase(), name, example, completer),
}));
const rest = new Field("rest", "Other sections", "", completer);
const whole = new Field(
  "text",
  "File",
  "Source:\n    topic: cmd_vel\nProperty:\n    …\n",
  completer,
);
const fields = [...sections.map((it) => it.field), rest, whole];
/** The comments before the first section, which no field shows. */
let preamble = "";
let isText = false;
let typing = 0;

/** The scenario, and for each of its lines where a field has it. */
function compose() {
  /** @type {{field: Field, start: number, from: number, length: number}[]} */
  const lines = [];
  let text = isText ? "" : preamble;
  /** @type {(field: Field, heading: string, indent: string) => void} */
  const add = (field, heading, indent) => {
    if (field.text.trim() === "") return;
    text += heading;
    let from = 0;
    for (const line of field.text.replace(/\n$/, "").split("\n")) {
      lines.push({
        field,
        start: text.length + (line && indent).length,
        from,
        length: line.length,
      });
      text += `${line && indent}${line}\n`;
      from += line.length + 1;
    }
  };
  for (const { name, field } of isText ? [] : sections) add(field, `${name}:\n`, "    ");
  add(isText ? whole : rest, "", "");
  return { text, lines };
}

/** @param {string} text */
function load(text) {
  const parts = text
    .replaceAll("\r\n", "\n")
    .split(/^[ \t]*(source|const|var|event|property|violation|test)[ \t]*:[ \t]*\n?/im);
  for (const field of fields) field.text = "";
  const isComment = /^(\s*#.*\n)*\s*$/.test(parts[0]);
  isText ||= !isComment;
  [preamble, whole.text] = isText ? ["", text] : [parts[0], ""];
  for (let at = 1; at < parts.length && !isText; at += 2) {
    const [name, body] = [parts[at], parts[at + 1].trimEnd()];
    const own = sections.find((it) => it.name.toLowerCase() === name.toLowerCase())?.field;
    const field = own ?? rest;
    const added = own ? body.replace(/^( {1,4}|\t)/gm, "") : `${name}:\n${body}`;
    field.text = field.text ? `${field.text}\n${added}` : added;
  }
  for (const field of fields) field.element.hidden = (field === whole) !== isText;
  rest.element.hidden ||= rest.text === "";
  byId("mode").textContent = isText ? "Edit as fields" : "Edit as text";
}

/** Sends the scenario to be checked, and marks its mistakes unless it has changed meanwhile. */
async function check(explain = false) {
  clearTimeout(typing);
  const { text, lines } = compose();
  /** @type {Review} */
  const review = await send("POST", `check?explain=${explain}`, text);
  if (compose().text !== text) return review;
  const bytes = new TextEncoder().encode(text);
  /** @param {number} offset */
  const characters = (offset) =>
    new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, offset)).length;
  const placed = review.mistakes.map((mistake) => {
    const [start, end] = [characters(mistake.start), characters(mistake.end)];
    const line = lines.findLast((it) => it.start <= start) ?? lines.at(0);
    const last = lines.findLast((it) => it.start <= end && it.field === line?.field) ?? line;
    /** @type {(it: typeof line, offset: number) => number} */
    const within = (it, offset) =>
      it ? it.from + Math.max(0, Math.min(offset - it.start, it.length)) : 0;
    const field = line?.field ?? (isText ? whole : sections[0].field);
    return { field, mistake: { ...mistake, start: within(line, start), end: within(last, end) } };
  });
  for (const field of fields)
    field.showMistakes(placed.filter((it) => it.field === field).map((it) => it.mistake));
  return review;
}

/** @param {string} kind @param {string} word @param {string} text */
function tell(kind, word, text) {
  fill(byId("outcome"), word && badge(kind, word), text);
}

/** The review, unless it has mistakes. */
async function vet(explain = false) {
  const review = await check(explain);
  if (review.mistakes.length === 0) return review;
  tell(
    "violated",
    counted(review.mistakes.length, "mistake"),
    "Each is marked where it stands. Nothing has changed.",
  );
  fill(byId("review"));
  fields.some((it) => it.selectFirstMistake());
  return undefined;
}

const name = () =>
  inputById("name")
    .value.trim()
    .replace(/\.rosmon$/, "") || "draft";
const address = () => `scenarios/${encodeURIComponent(name())}`;

/** @type {Record<string, () => void | Promise<void>>} */
const ACTIONS = {
  async generate() {
    tell("pending", "Checking", "");
    const records = (await vet(true))?.records;
    if (!records) return;
    const count = records.filter((it) => it.type === "property").length;
    tell("ok", "Checked", `${counted(count, "property", "properties")}, with no mistake.`);
    fill(byId("review"), ...drawReview(records));
  },
  async monitor() {
    tell("pending", "Starting", "");
    if (!(await vet())) return;
    const { started } = await send("PUT", address(), compose().text);
    if (started) tell("ok", "Started", `${name()} is being checked.`);
    else tell("pending", "Queued", `${name()} starts as soon as rosmon is free.`);
  },
  async reset() {
    /** @type {{scenarios: {name: string, running: boolean}[]}} */
    const { scenarios } = await get("scenarios");
    const runs = scenarios.some((it) => it.running && it.name === name());
    if (runs) await send("DELETE", address());
    load("");
    fill(byId("review"));
    tell("ok", runs ? "Stopped" : "", runs ? `${name()} is no longer checked.` : HINT);
  },
  async save() {
    if (!(await vet())) return;
    await send("PUT", `${address()}?save=true&start=false`, compose().text);
    tell("ok", "Saved", `${name()}.rosmon is in the scenario folder.`);
  },
  download() {
    const href = URL.createObjectURL(new Blob([compose().text]));
    el("a", { href, download: `${name()}.rosmon` }).click();
    URL.revokeObjectURL(href);
  },
  mode() {
    const { text } = compose();
    isText = !isText;
    load(text);
  },
  async open() {
    const menu = inputById("open");
    if (menu.value === "") return;
    inputById("name").value = menu.value;
    menu.value = "";
    load(await (await request(address())).text());
    fill(byId("review"));
    tell("", "", HINT);
  },
};

/** @param {Snapshot} snapshot */
export async function refreshEditor({ properties, episodes }) {
  const own = properties.filter((it) => it.scenario === name());
  refill(
    byId("running"),
    own.length > 0 && drawProperties(own, (it) => latestEpisodeOf(episodes, it)),
  );
  const [graph, paths, functions, { folder, scenarios }] = await Promise.all(
    ["graph", "fields", "functions", "scenarios"].map(get),
  );
  Object.assign(vocabulary, { graph, fields: paths, functions });
  /** @param {{name: string, running: boolean}} it */
  const option = (it) =>
    el("option", { value: it.name }, it.running ? `${it.name} (running)` : it.name);
  refill(byId("open"), el("option", { value: "" }, "Open…"), ...scenarios.map(option));
  if (document.activeElement !== byId("open")) inputById("open").value = "";
  inputById("open").disabled = scenarios.length === 0;
  inputById("save").disabled = folder === null;
  byId("save").title = folder ?? "Start rosmon with a scenario folder, or with --scenario-dir";
}

fill(byId("fields"), ...fields.map((it) => it.element));
byId("fields").addEventListener("input", () => {
  clearTimeout(typing);
  // The page's poll tells of a lost connection.
  typing = setTimeout(() => check().catch(() => {}), TYPING_PAUSE_MS);
});
for (const [id, action] of Object.entries(ACTIONS)) {
  byId(id).addEventListener(id === "open" ? "change" : "click", async () => {
    try {
      await action();
    } catch (error) {
      tell("violated", "Failed", error instanceof Error ? error.message : String(error));
    }
    dispatchEvent(new Event("refresh"));
  });
}
load("");
tell("", "", HINT);
