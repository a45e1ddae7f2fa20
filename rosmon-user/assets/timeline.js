// A bar for each property, with its episodes, its blind spells and its margin.

import { clock, counted, el, shown } from "./dom.js";

const MAX_TOLD = 5;

/** @param {Timeline} timeline @param {string} name @returns {Track} */
export function trackOf({ tracks }, name) {
  return Object.hasOwn(tracks, name) ? tracks[name] : { failing: [], blind: [] };
}

/** @param {Timeline} timeline @param {Standing[]} properties */
export function drawTimeline(timeline, properties) {
  if (!timeline.extent) return el("p", "muted", "Nothing has been observed.");
  const [start, end] = timeline.extent;
  /** @param {number} time */
  const place = (time) => Math.min(100, Math.max(0, (100 * (time - start)) / (end - start || 1)));
  /** @type {(kind: string, title: string, from: number, to: number) => HTMLElement} */
  const mark = (kind, title, from, to) => {
    const drawn = el("i", { class: kind, title });
    drawn.style.left = `${place(from)}%`;
    drawn.style.width = `${place(to) - place(from)}%`;
    return drawn;
  };
  /** @type {(kind: string, word: string, spans: Span[]) => HTMLElement[]} */
  const marks = (kind, word, spans) =>
    spans.map(([from, to]) =>
      mark(
        kind,
        `${word} from ${clock(Math.max(from, start))} to ${clock(to ?? end)}`,
        from,
        to ?? end,
      ),
    );
  const rows = properties.map(({ name, episodes, margin, margin_time: at }) => {
    const { failing, blind } = trackOf(timeline, name);
    const all = [
      ...marks("violated", "failing", failing),
      ...marks("blind", "blind", blind),
      ...(at === undefined
        ? []
        : [mark("closest", `margin ${shown(margin)} at ${clock(at)}`, at, at)]),
    ];
    const label = [
      counted(episodes, "episode"),
      ...all.slice(0, MAX_TOLD).map((it) => it.title),
    ].join("; ");
    return el(
      "div",
      { class: "track", "data-key": name },
      el("span", { title: name }, name),
      el("div", { role: "img", "aria-label": label }, ...all),
    );
  });
  const key = [
    ["violated", "failing"],
    ["blind", "blind"],
    ["closest", "least margin"],
  ];
  return el(
    "div",
    "timeline",
    ...rows,
    el("p", "ends muted", el("time", {}, clock(start)), el("time", {}, clock(end))),
    el("p", "key muted", ...key.map(([kind, word]) => el("span", {}, el("i", kind), word))),
  );
}
