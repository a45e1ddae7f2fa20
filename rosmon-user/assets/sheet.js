// The text that is being edited, as the paper's fields or as one.

import { complete } from "./completion.js";
import { byId, fill } from "./dom.js";
import { Field } from "./field.js";

const EXAMPLES = {
  Source: "topic: cmd_vel\nnode: planner",
  Var: "speed: cmd_vel.linear.x",
  Event: "too_fast: speed > 1.5",
  Property: 'ltl speed_limit: [] not too_fast\n@violation: print "too fast: {speed}"',
};

/** @type {import("./completion.js").Vocabulary} */
export const vocabulary = { fields: {}, functions: {} };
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

export const sheetText = () => (isText ? whole.text : compose().text);
export const isShownAsText = () => isText;

/** Whether two texts differ at most in how their lines end. @param {string | null | undefined} one @param {string} other */
export function isSame(one, other) {
  /** @param {string} text */
  const plain = (text) => text.replaceAll("\r\n", "\n").trimEnd();
  return typeof one === "string" && plain(one) === plain(other);
}

/** In fields, the text may come out in another order or layout. @param {string} text @param {boolean} asText */
export function show(text, asText) {
  const parts = text
    .replaceAll("\r\n", "\n")
    .split(/^[ \t]*(source|const|var|event|property|violation|test)[ \t]*:[ \t]*\n?/im);
  for (const field of fields) field.text = "";
  const isComment = /^(\s*#.*\n)*\s*$/.test(parts[0]);
  isText = asText || !isComment;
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

/** In fields only if that changes nothing, so that a file is saved as it was written. @param {string} text */
export function showAsItIs(text) {
  show(text, false);
  if (!isSame(sheetText(), text)) show(text, true);
}

/** @param {Mistake[]} mistakes Of the present text, in order. */
export function mark(mistakes) {
  const { text, lines } = compose();
  const bytes = new TextEncoder().encode(text);
  /** @param {number} offset */
  const characters = (offset) =>
    new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes.subarray(0, offset)).length;
  const placed = mistakes.map((mistake) => {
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
}

export function selectFirstMistake() {
  fields.some((it) => it.selectFirstMistake());
}

fill(byId("fields"), ...fields.map((it) => it.element));
