// An episode's events as a message-sequence chart: a table, with a lifeline for each node.

import { badge, button, clock, counted, el, scroller, shown } from "./dom.js";

const MAX_LANES = 7;
const OTHERS = "other nodes";
/** Rows that are open at first on each side of the alert, and of the rarer kinds. */
const NEAR_ROWS = 3;
const RARE_ROWS = 8;
const TRAFFIC = ["send", "receive"];
/** The event's node is at the arrow's head. */
const INCOMING = ["receive", "node_call"];

/** @typedef {Step & {isAlert?: boolean, causes?: string[], isRecalled?: boolean}} Row */

/** @param {Row} row */
function endsOf({ type, node, subject, peers }) {
  const own = node ?? "any node";
  if (["alert", "cause", "blind", "sighted", "recovered"].includes(type)) return undefined;
  const others = peers?.length ? peers : TRAFFIC.includes(type) && subject ? [subject] : [];
  return { own, others };
}

/**
 * Gives each cause's name to its row. One that was not kept, or that can't be told from
 * another event of its node and instant, gets a row of its own.
 * @param {Row[]} rows
 * @param {Cause[]} causes
 */
function markCauses(rows, causes) {
  for (const { time, event, node } of causes) {
    const alike = rows.filter(
      (it) => it.time === time && (it.node ?? null) === node && it.type !== "clock",
    );
    if (alike.length === 1) {
      alike[0].causes = [...new Set([...(alike[0].causes ?? []), event])];
    } else {
      const next = rows.findIndex((it) => it.time > time || (it.isAlert && it.time === time));
      const row = {
        number: 0,
        time,
        type: "cause",
        reason: node ? `${event}, by ${node}` : event,
        values: [],
      };
      rows.splice(next < 0 ? rows.length : next, 0, { ...row, causes: [event], isRecalled: true });
    }
  }
}

/** @param {Episode} episode */
function rowsOf({ steps, alerts, before, gauges, end, is_raised_by_event }) {
  /** @type {Row[]} */
  const rows = steps.map((step) => ({ ...step }));
  const [{ time, values: told }] = alerts;
  if (!is_raised_by_event) {
    rows.splice(before, 0, { number: 0, time, type: "alert", values: [], isRecalled: true });
  }
  const raising = rows[is_raised_by_event ? before - 1 : before];
  raising.isAlert = true;
  raising.values = gauges.map((it, index) => told[it.name] ?? raising.values[index]);
  markCauses(
    rows,
    alerts.flatMap((it) => it.causes ?? []),
  );
  if (end !== null)
    rows.push({ number: 0, time: end, type: "recovered", values: [], isRecalled: true });
  return rows.filter((it) => it.type !== "clock");
}

/**
 * The nodes of the alert and its causes come first, if there are too many.
 * @param {Row[]} rows
 */
function lanesOf(rows) {
  /** @param {Row[]} some */
  const named = (some) =>
    new Set(some.flatMap((row) => endsOf(row) ?? []).flatMap((it) => [it.own, ...it.others]));
  const all = [...named(rows)];
  if (all.length <= MAX_LANES) return all;
  const marked = rows.filter((it) => it.isAlert || it.causes);
  const chosen = [...named([...marked, ...rows.toReversed()])].slice(0, MAX_LANES - 1);
  return [...all.filter((it) => chosen.includes(it)), OTHERS];
}

/** @param {Row} row */
function labelOf({ type, subject, keys, reason }) {
  if (type === "alert") return "time ran out, with no event";
  if (type === "blind") return `blind: ${reason}`;
  if (type === "cause") return reason ?? "";
  if (type === "sighted") return "sees again";
  const told = (keys ?? []).filter(([, value]) => value !== false && value !== "");
  const words = told.map(([key, value]) => (value === true ? key : `${key}=${shown(value)}`));
  return [type, subject ?? [], words].flat().join(" ");
}

/** @param {Row} row @param {string[]} lanes */
function drawExchange(row, lanes) {
  const [ends, words] = [endsOf(row), labelOf(row)];
  const label = el(
    "span",
    { class: "label", title: [words, row.actor ?? []].flat().join("\n") },
    words,
  );
  const cell = el("td", "lanes", label);
  if (!ends) {
    label.classList.add("note");
    return cell;
  }
  /** @param {string} name */
  const place = (name) =>
    (((lanes.includes(name) ? lanes.indexOf(name) : lanes.length - 1) + 0.5) * 100) / lanes.length;
  const [own, isIncoming] = [place(ends.own), INCOMING.includes(row.type)];
  const others = ends.others.map(place).filter((it) => it !== own);
  for (const other of others) {
    const arrow = el("i", `arrow ${other > own !== isIncoming ? "right" : "left"}`);
    arrow.style.left = `${Math.min(own, other)}%`;
    arrow.style.width = `${Math.abs(other - own)}%`;
    cell.append(arrow);
  }
  const dot = el("i", "dot");
  dot.style.left = `${isIncoming ? (others[0] ?? own) : own}%`;
  const [from, to] = [Math.min(own, ...others), Math.max(own, ...others)];
  const [side, offset] = from < 100 - to + 1 ? ["left", from] : ["right", 100 - to];
  label.style.setProperty(side, `${offset}%`);
  label.style.maxWidth = `${100 - offset}%`;
  const peers =
    ends.others.length > 0 ? ` ${isIncoming ? "from" : "to"} ${ends.others.join(", ")}` : "";
  cell.append(dot, el("span", "unseen", `, ${ends.own}${peers}`));
  return cell;
}

/** @param {Row} row @param {string[]} lanes @param {Episode} episode */
function drawRow(row, lanes, { gauges, alerts }) {
  const names = row.causes?.join(", ");
  const offset = row.time - alerts[0].time;
  const values = gauges.map((_, index) => row.values[index]);
  const mark = row.isAlert ? "alert" : row.causes ? "cause" : "";
  return el(
    "tr",
    { class: `step ${mark}`, ...(endsOf(row) && { "data-key": String(row.number) }) },
    el(
      "td",
      { class: "number", title: clock(row.time) },
      `${offset > 0 ? "+" : ""}${offset.toFixed(3)}`,
    ),
    el(
      "td",
      { class: "mark", title: names ?? "" },
      mark && badge(row.isAlert ? "violated" : "cause", mark),
      names && el("code", {}, names),
    ),
    drawExchange(row, lanes),
    ...values.map((it) => el("td", "number value", it !== undefined && shown(it))),
  );
}

/** @param {Row[]} rows @param {number[][]} unfolded */
function openRows(rows, unfolded) {
  const at = rows.findIndex((it) => it.isAlert);
  /** @param {Row[]} some */
  const rare = (some) => some.filter((it) => !TRAFFIC.includes(it.type));
  return new Set([
    ...rows.slice(Math.max(0, at - NEAR_ROWS), at + NEAR_ROWS + 1),
    ...rare(rows.slice(0, at)).slice(-RARE_ROWS),
    ...rare(rows.slice(at)).slice(0, NEAR_ROWS),
    ...rows.filter((it) => it.causes || it.isRecalled),
    ...rows.filter(({ number }) => unfolded.some(([from, to]) => from <= number && number <= to)),
    // The latest, while the episode goes on.
    ...(rows.at(-1)?.type === "recovered" ? [] : rows.slice(-NEAR_ROWS)),
  ]);
}

/**
 * @param {Episode} episode
 * @param {number[][]} unfolded The first and the last number of each fold that has been opened.
 */
export function drawSequence(episode, unfolded) {
  const rows = rowsOf(episode);
  const [lanes, open] = [lanesOf(rows), openRows(rows, unfolded)];
  const body = el("tbody");
  /** @param {import("./dom.js").Child} content */
  const aside = (content) =>
    el(
      "tr",
      "aside",
      el("td", { colspan: "2" }),
      el("td", "lanes", el("span", "label note", content)),
      ...episode.gauges.map(() => el("td")),
    );
  /** @type {Row[]} */
  let folded = [];
  const endFold = () => {
    const hidden = folded;
    folded = [];
    if (hidden.length < 2) return body.append(...hidden.map((row) => drawRow(row, lanes, episode)));
    const [from, to] = [hidden[0], hidden[hidden.length - 1]].map((it) => String(it.number));
    const fold = aside(
      button(`Show ${hidden.length} more events`, "unfold", { "data-from": from, "data-to": to }),
    );
    body.appendChild(fold).dataset.key = `fold ${from}`;
  };
  // A long episode keeps its extremes alone, and a row for each hole between them would bury them.
  const rest = rows.slice(rows.findIndex((it) => it.isAlert));
  const isThinned =
    rest.filter(
      (it, at) => at > 0 && it.number > rest[at - 1].number + 1 && !rest[at - 1].isRecalled,
    ).length > NEAR_ROWS;
  let [reached, hasAlerted] = [0, false];
  /** @param {number} number Of the last event before the next row. */
  const account = (number) => {
    if (number <= reached || (isThinned && hasAlerted)) return;
    endFold();
    const why = episode.alerts[0].binding ? "not kept, or of other instances" : "not kept";
    body.append(aside(`${counted(number - reached, "event")} ${why}`));
    reached = number;
  };
  for (const row of rows) {
    if (row.type === "recovered") account(episode.last_number);
    if (!row.isRecalled) {
      account(endsOf(row) ? row.number - 1 : row.number);
      reached = row.number;
    }
    hasAlerted ||= row.isAlert === true;
    if (open.has(row)) {
      endFold();
      body.append(drawRow(row, lanes, episode));
    } else {
      folded.push(row);
    }
  }
  endFold();
  account(episode.last_number);
  if (isThinned) body.append(aside("Some events after the alert are left out"));
  const heads = lanes.map((name) => el("span", { title: name }, el("b", {}, name)));
  const head = el(
    "tr",
    {},
    el("th", "number time", "Seconds"),
    el("th", "mark", el("span", "unseen", "Mark")),
    el("th", "lanes", el("div", "heads", ...heads)),
    ...episode.gauges.map(({ name }) => el("th", { class: "number value", title: name }, name)),
  );
  const table = el("table", "sequence", el("thead", {}, head), body);
  table.style.setProperty("--lanes", String(Math.max(lanes.length, 1)));
  table.style.setProperty("--gauges", String(episode.gauges.length));
  return scroller("Events", table);
}
