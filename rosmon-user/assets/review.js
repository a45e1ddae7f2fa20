// What Generate shows: each property's automaton and a trace that violates it, and the tests.

import { drawDiagram, LEAST_FIT } from "./diagram.js";
import { badge, card, counted, el } from "./dom.js";

const LINE_WIDTH = 30;
const MAX_LINES = 6;

/** @param {string} text */
function wrapped(text) {
  const lines = text.match(new RegExp(`\\S.{0,${LINE_WIDTH}}(?=\\s|$)|\\S+`, "gu")) ?? [""];
  return lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES - 1), "…"] : lines;
}

/** @param {Automaton} automaton */
function drawAutomaton({ states, edges }) {
  /** @type {Record<string, string>} */
  const kinds = { verdict: "violated", pending: "pending" };
  const boxes = states.map(({ label, role }, index) => ({
    id: String(index),
    kind: `${kinds[role] ?? ""} ${index === 0 ? "first" : ""}`,
    lines: wrapped(`${role === "verdict" ? "✕ " : index === 0 ? "▶ " : ""}${label}`),
    title: label,
  }));
  const arrows = edges.map(({ from, to, conditions }) => ({
    from: String(from),
    to: String(to),
    kind: "",
    lines: wrapped(conditions.join(" | ")),
    title: conditions.join(" | "),
  }));
  const about = { class: "scrolls automaton", tabindex: "0", role: "img" };
  const place = el("div", {
    ...about,
    "aria-label": `An automaton of ${counted(states.length, "state")}`,
  });
  drawDiagram(boxes, arrows, { rankdir: "TB", nodesep: 30, ranksep: 30 }).then((diagram) => {
    diagram.style.minWidth = `${LEAST_FIT * Number(diagram.getAttribute("width"))}px`;
    place.append(diagram);
  });
  return place;
}

/** @param {unknown} value @param {string} path @returns {string[]} */
function assignments(value, path) {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    return [`${path} = ${JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([key, it]) =>
    assignments(it, path ? `${path}.${key}` : key),
  );
}

/** @param {TraceLine} line */
function drawStep({ time, node_event, message }) {
  /** @type {Record<string, Scalar>} */
  const event = node_event ?? { node: "", type: "send" };
  const { node, type, topic, service, param, ...keys } = event;
  const subject = topic ?? service ?? param ?? Object.keys(message ?? {}).join(", ");
  const values = [keys, ...Object.values(message ?? {})].flatMap((it) => assignments(it, ""));
  return el(
    "tr",
    {},
    el("td", "number muted", `${time} s`),
    el("td", {}, node_event || message ? `${node} ${type} ${subject}` : "time passes"),
    el("td", {}, el("code", {}, values.join(", "))),
  );
}

/** @param {PropertyReview} property */
function drawTrace({ search, witness, shortest, within }) {
  if (search === "impossible") return [el("p", {}, "No trace can violate it.")];
  if (!witness)
    return [el("p", {}, `No violating trace was found within ${counted(within ?? 0, "step")}.`)];
  const heading = el("h3", {}, shortest ? "A shortest violating trace" : "A violating trace");
  return [heading, el("table", "trace", ...witness.map(drawStep))];
}

/** @param {TestReview} test */
function drawTest({ name, passed, failures }) {
  const faults = failures.map(
    (it) => `${it.property} was ${it.got.status}, where ${it.expected.status} was expected`,
  );
  return el(
    "p",
    {},
    passed ? badge("ok", "passed") : badge("violated", "failed"),
    ` ${[name, ...faults].join("; ")}`,
  );
}

/** @param {(PropertyReview | TestReview)[]} records */
export function drawReview(records) {
  const tests = records.filter((it) => it.type === "test");
  const properties = records.filter((it) => it.type === "property");
  const cards = properties.map((property) =>
    card(
      property.name,
      el("code", "formula", property.parenthesised),
      ...property.warnings.map((it) => el("p", {}, badge("blind", "warning"), ` ${it.message}`)),
      property.automaton && drawAutomaton(property.automaton),
      ...drawTrace(property),
    ),
  );
  return [tests.length > 0 && card("Tests", ...tests.map(drawTest)), ...cards];
}
