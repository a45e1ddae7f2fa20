// How the properties stand after a whole run: a headline, and a row for each.

import { badge, clock, counted, el, scroller, shown } from "./dom.js";

/** @type {Status[]} */
const WORST_FIRST = ["violated", "blind", "unchecked", "pending", "ok"];

/** @param {PropertyRow[]} properties */
function headline(properties) {
  const all = counted(properties.length, "property", "properties");
  for (const status of ["violated", "blind", "unchecked"]) {
    const count = properties.filter((it) => it.status === status).length;
    if (count > 0) return { status, text: `${count} of ${all} ${status}` };
  }
  if (properties.length === 0) return { status: "blind", text: "Nothing is checked" };
  return { status: "ok", text: `No violation of ${all}` };
}

/**
 * @param {{status: string, text: string}} headline
 * @param {string} subtitle
 * @param {[string, number][]} figures
 */
export function drawHeadline({ status, text }, subtitle, figures) {
  const tiles = figures.map(([name, count]) =>
    el(
      "div",
      { "data-figure": name },
      el("dt", {}, name),
      el("dd", {}, count.toLocaleString("en")),
    ),
  );
  return el(
    "section",
    `card verdict ${status}`,
    el("div", {}, el("h1", {}, badge(status, ""), text), el("p", "muted", subtitle)),
    el("dl", "figures", ...tiles),
  );
}

/** Of a whole run. @param {PropertyRow[]} properties @param {string} subtitle @param {number} lost */
export function drawVerdict(properties, subtitle, lost) {
  /** @param {"violations" | "episodes"} key */
  const sum = (key) => properties.reduce((total, it) => total + it[key], 0);
  return drawHeadline(headline(properties), subtitle, [
    ["Violations", sum("violations")],
    ["Episodes", sum("episodes")],
    ["Blind", properties.filter((it) => it.status === "blind").length],
    ["Unchecked", properties.filter((it) => it.status === "unchecked").length],
    ["Packets lost", lost],
  ]);
}

/** @param {PropertyRow} property */
export function coverage({ status, steps, reason, blind_spells, finished, finished_instances }) {
  if (status === "blind" || status === "unchecked") return reason;
  if (finished) return "No longer watches: its verdict was final";
  if (finished_instances > 0) return `No longer watches ${counted(finished_instances, "instance")}`;
  if (reason) return `${counted(blind_spells, "blind spell")}: ${reason}`;
  return steps === 0 ? "No step: nothing that it mentions was seen" : "Never blind";
}

/** @param {PropertyRow} property */
export function closeness({ margin, margin_time, never_triggered, triggers }) {
  const at = margin_time === undefined ? "" : ` at ${clock(margin_time)}`;
  return [
    margin !== undefined && el("div", {}, shown(margin), el("span", "muted", at)),
    never_triggered && el("div", "muted", "never triggered"),
    !!triggers && el("div", "muted", counted(triggers, "trigger")),
  ];
}

/**
 * @param {PropertyRow[]} properties
 * @param {(property: string) => string | undefined} linkTo The address of one of its episodes.
 */
export function drawProperties(properties, linkTo) {
  /** @param {PropertyRow} property */
  const rank = (property) => WORST_FIRST.indexOf(property.status);
  const rows = properties
    .toSorted((a, b) => rank(a) - rank(b))
    .map((property) => {
      const { name, status, steps, violations, episodes } = property;
      const href = linkTo(name);
      return el(
        "tr",
        { "data-property": name },
        el("td", {}, badge(status)),
        el(
          "th",
          { scope: "row" },
          href ? el("a", { href }, name) : name,
          el("code", { class: "muted", title: property.formula }, property.formula),
        ),
        el("td", {}, property.severity),
        ...[steps, violations, episodes].map((it) => el("td", "number", it.toLocaleString("en"))),
        el("td", "number margin", ...closeness(property)),
        el(
          "td",
          { class: `muted coverage ${status}`, title: property.reason ?? "" },
          coverage(property),
        ),
      );
    });
  const head = el(
    "tr",
    {},
    ...["Status", "Property", "Severity"].map((it) => el("th", {}, it)),
    ...["Steps", "Violations", "Episodes", "Margin"].map((it) => el("th", "number", it)),
    el("th", {}, "Coverage"),
  );
  const table = el("table", "properties", el("thead", {}, head), el("tbody", {}, ...rows));
  return scroller("Properties", table);
}
