// The draft beside the file and the running scenario of its name.

import { badge, button, el, scroller } from "./dom.js";
import { isSame } from "./sheet.js";

const CONTEXT_LINES = 2;
const DIFF_MS = 50;

/** The lines that lead from one text to the other. @param {string} one @param {string} other */
export function drawDifference(one, other) {
  const [before, after] = [one, other].map((it) => `${it.replaceAll("\r\n", "\n").trimEnd()}\n`);
  const patch = Diff.structuredPatch("", "", before, after, "", "", {
    context: CONTEXT_LINES,
    timeout: DIFF_MS,
  });
  if (!patch) return el("p", "muted", "They differ too much to be compared.");
  /** @type {Record<string, "ins" | "del">} */
  const tags = { "+": "ins", "-": "del" };
  const lines = patch.hunks.flatMap((hunk) => [
    el("span", "muted", `Line ${hunk.newStart}`),
    ...hunk.lines.map((it) => el(tags[it[0]] ?? "span", {}, it.replaceAll("\t", "    "))),
  ]);
  return scroller("Differences", el("pre", "difference", ...lines));
}

/** @param {string} text @param {Versions} versions */
export function drawVersions(text, { saved, running }) {
  /** @type {(label: string, version: string | null, absent: string) => Node} */
  const mark = (label, version, absent) => {
    if (version === null) return badge("cause", absent);
    return isSame(version, text)
      ? badge("ok", `${label} is this draft`)
      : badge("violated", `${label} differs`);
  };
  /** @type {(summary: string, one: string | null, other: string | null) => Node | false} */
  const compared = (summary, one, other) =>
    one !== null &&
    other !== null &&
    !isSame(one, other) &&
    button(summary, "compare", { "data-key": summary, "data-pair": summary });
  return [
    mark("The file", saved, "No file"),
    mark("The running version", running, "Not running"),
    ...Object.entries(pairsOf(text, { saved, running })).map(([summary, [one, other]]) =>
      compared(summary, one, other),
    ),
  ];
}

/**
 * @param {string} text @param {Pick<Versions, "saved" | "running">} versions
 * @returns {Record<string, (string | null)[]>}
 */
export function pairsOf(text, { saved, running }) {
  const isThird = !isSame(saved, text) && !isSame(running, text);
  return {
    "File → draft": [saved, text],
    "Running → draft": [running, text],
    "File → running": [isThird ? saved : null, running],
  };
}
