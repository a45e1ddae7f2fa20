// A rule's variables over time, against their limits.

import { colour, EARLIEST_UNIX_TIME, el, fill, printable, shown } from "./dom.js";

const PLOT_HEIGHT = 170;
const PLOT_FONT = "11px system-ui, sans-serif";
/** Lines on one plot differ in more than colour. */
const DASHES = [[], [7, 4], [2, 3]];

/** @param {Scalar | null | undefined} value */
function asNumber(value) {
  const number = value === null || value === "" ? Number.NaN : Number(value);
  return Number.isFinite(number) ? number : null;
}

/** An episode's plot starts this long before its alert, at least. */
const LEAD_SECONDS = 10;

/**
 * @typedef {object} Chart
 * @property {Gauge[]} gauges
 * @property {Pick<Step, "time" | "number" | "type" | "values">[]} steps
 * @property {number} from
 * @property {number} to
 * @property {number} origin The axis counts from it.
 * @property {number[]} alerts
 */

/** @param {Episode} episode @param {number | null} now @returns {Chart} */
export function chartOf({ steps, gauges, alerts: [alert], before, end, is_raised_by_event }, now) {
  const origin = alert.time;
  /** @type {Chart["steps"]} */
  const all = [...steps];
  if (!is_raised_by_event) {
    const values = gauges.map((it) => alert.values[it.name]);
    all.splice(before, 0, {
      time: origin,
      number: steps[before - 1]?.number ?? 0,
      type: "alert",
      values,
    });
  }
  const to = Math.max(end ?? now ?? origin, all.at(-1)?.time ?? origin);
  // A simulated clock stands at zero until its first message.
  const earlier = steps
    .slice(0, before)
    .filter((it) => it.time < EARLIEST_UNIX_TIME === origin < EARLIEST_UNIX_TIME);
  const previous = earlier.findLast((it) => it.time < origin)?.time ?? origin;
  const lead = Math.max(LEAD_SECONDS, to - origin, origin - previous);
  const from = Math.max(earlier.at(0)?.time ?? origin, origin - lead);
  return { gauges, steps: all, from, to, origin, alerts: [origin] };
}

/** @param {Chart} chart @returns {[number, number][]} Their times count from the origin. */
function blindSpells({ steps, from, to, origin }) {
  /** @type {[number, number][]} */
  const spells = [];
  let isBlind = false;
  for (const { type, time } of steps) {
    if (type === "blind" && !isBlind) spells.push([Math.max(time, from), to]);
    if (type === "sighted" && isBlind) spells[spells.length - 1][1] = time;
    isBlind = type === "blind" || (isBlind && type !== "sighted");
  }
  return spells
    .filter(([, end]) => end >= from)
    .map(([start, end]) => [start - origin, end - origin]);
}

/**
 * The times, from the origin, and then each gauge's values. A value holds until the next step, and
 * an age climbs meanwhile. Neither is known through a blind spell, or across steps that were not kept.
 * @param {Chart} chart
 * @param {number[]} indices
 */
function plotData({ steps, gauges, from, to, origin }, indices) {
  /** @type {number[]} */
  const times = [];
  /** @type {(number | null)[][]} */
  const lines = indices.map(() => []);
  /** @type {(number | null)[]} */
  let held = indices.map(() => null);
  let reached = { time: from, number: 0 };
  /** @param {number} time */
  const heldAt = (time) =>
    held.map((it, line) =>
      it !== null && gauges[indices[line]].is_age ? it + time - reached.time : it,
    );
  /** @type {(time: number, values: (number | null)[]) => void} */
  const add = (time, values) => {
    if (time < from) return;
    times.push(time - origin);
    values.forEach((value, line) => void lines[line].push(value));
  };
  for (const step of steps.filter((it) => it.type !== "sighted")) {
    const carried = heldAt(step.time);
    if (times.length === 0 && step.time > from) add(from, heldAt(from));
    if (step.number <= reached.number + 1) add(step.time, carried);
    held = indices.map((gauge, line) =>
      step.type === "alert" && step.values[gauge] === undefined
        ? carried[line]
        : asNumber(step.values[gauge]),
    );
    reached = step;
    add(step.time, held);
  }
  if (times.length === 0) add(from, heldAt(from));
  add(to, heldAt(to));
  return { times, lines };
}

/** @param {uPlot} plot @param {[number, number][]} spells */
function shade(plot, spells) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.fillStyle = colour("--blind");
  ctx.font = `600 ${11 * devicePixelRatio}px system-ui, sans-serif`;
  ctx.textAlign = "center";
  for (const spell of spells) {
    const [left, right] = spell.map((it) => plot.valToPos(it, "x", true));
    ctx.globalAlpha = 0.2;
    ctx.fillRect(left, bbox.top, Math.max(right - left, 2), bbox.height);
    ctx.globalAlpha = 1;
    if (right - left > 36 * devicePixelRatio)
      ctx.fillText("blind", (left + right) / 2, bbox.top + bbox.height / 2);
  }
  ctx.restore();
}

/**
 * @param {uPlot} plot
 * @param {[string, number][]} limits
 * @param {number[]} alerts
 */
function drawMarks(plot, limits, alerts) {
  const { ctx, bbox } = plot;
  const ratio = devicePixelRatio;
  /** @type {(name: string, dashes: number[], ends: number[]) => void} */
  const rule = (name, dashes, [x1, y1, x2, y2]) => {
    ctx.strokeStyle = ctx.fillStyle = colour(name);
    ctx.setLineDash(dashes.map((it) => it * ratio));
    ctx.beginPath();
    ctx.moveTo(x1, y1);
    ctx.lineTo(x2, y2);
    ctx.stroke();
  };
  ctx.save();
  ctx.lineWidth = ratio;
  ctx.font = `600 ${11 * ratio}px system-ui, sans-serif`;
  ctx.textBaseline = "bottom";
  ctx.textAlign = "left";
  for (const [relation, limit] of limits) {
    const y = plot.valToPos(limit, "y", true);
    rule("--blind", [5, 4], [bbox.left, y, bbox.left + bbox.width, y]);
    ctx.fillText(`${relation} ${shown(limit)}`, bbox.left + 4 * ratio, y - 2 * ratio);
  }
  ctx.textAlign = "center";
  for (const x of alerts.map((it) => plot.valToPos(it, "x", true))) {
    rule("--violated", [], [x, bbox.top, x, bbox.top + bbox.height]);
    ctx.fillText(alerts.length > 3 ? "✕" : "alert", x, bbox.top - ratio);
  }
  ctx.restore();
}

/**
 * @param {number[]} values
 * @returns {[number, number]}
 */
function padded(values, share = 0.15) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = (most - least) * share || Math.abs(most) * share || 1;
  return [least - margin, most + margin];
}

/**
 * `undefined` if none of the values is a number or a flag.
 * @param {Chart} chart
 * @param {number[]} indices Of gauges that share a scale.
 * @param {AbortSignal} signal Ends the plot.
 */
function drawPlot(chart, indices, signal) {
  const gauges = indices.map((it) => chart.gauges[it]);
  const [{ times, lines }, spells] = [plotData(chart, indices), blindSpells(chart)];
  const span = [chart.from, chart.to].map((it) => it - chart.origin);
  const numbers = lines.flat().filter((it) => it !== null);
  if (numbers.length === 0) return undefined;
  const isFlag = chart.steps.some((it) => typeof it.values[indices[0]] === "boolean");
  /** @type {[string, number][]} */
  const limits = [];
  for (const [relation, limit] of gauges.flatMap((it) => it.limits)) {
    if (typeof limit === "number") limits.push([relation, limit]);
  }
  const names = gauges.map((it) => it.name).join(", ");
  const bounds = limits.map(([relation, limit]) => `${relation} ${shown(limit)}`).join(", ");
  const label = `${names} over time${bounds && `, compared as ${bounds}`}`;
  const figure = el("div", { class: "plot", role: "img", "aria-label": label });
  const axis = {
    stroke: () => colour("--muted"),
    grid: { stroke: () => colour("--line"), width: 1 },
    ticks: { show: false },
    font: PLOT_FONT,
  };
  /** @type {uPlot.Axis} */
  const flags = { splits: [0, 1], values: ["false", "true"] };
  const heights = isFlag ? [0, 1] : [...numbers, ...limits.map(([, limit]) => limit)];
  const plot = new uPlot(
    {
      width: 300,
      height: PLOT_HEIGHT,
      padding: [16, 16, 0, 0],
      cursor: { y: false, drag: { x: false }, sync: { key: "episode" } },
      scales: {
        x: { time: false, range: padded(span, 0.02) },
        y: { range: padded(heights) },
      },
      axes: [
        { ...axis, size: 24, values: (_, splits) => splits.map((it) => `${shown(it)} s`) },
        { ...axis, ...(isFlag ? flags : { values: (_, splits) => splits.map(shown) }) },
      ],
      series: [
        { label: "time", value: (_, it) => (it === null ? "" : `${it.toFixed(3)} s`) },
        ...gauges.map((gauge, line) => ({
          label: printable(gauge.name),
          stroke: () => colour(line % 2 ? "--second" : "--accent"),
          dash: DASHES[line % DASHES.length],
          width: 2,
          points: { show: times.length < 4, size: 7 },
          /** @type {(plot: unknown, value: number | null) => string} */
          value: (_, it) => (it === null ? "" : shown(isFlag ? it === 1 : it)),
        })),
      ],
      hooks: {
        drawAxes: [(drawn) => shade(drawn, spells)],
        draw: [
          (drawn) =>
            drawMarks(
              drawn,
              limits,
              chart.alerts.map((it) => it - chart.origin),
            ),
        ],
      },
    },
    [times, ...lines],
    figure,
  );
  const sizes = new ResizeObserver(() =>
    plot.setSize({ width: figure.clientWidth, height: PLOT_HEIGHT }),
  );
  sizes.observe(figure);
  addEventListener("theme", () => plot.redraw(false, true), { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    plot.destroy();
  });
  /** @param {number[]} ends */
  const stretch = (ends) => ends.map((it) => `${shown(Number(it.toFixed(2)))} s`).join(" to ");
  const caption = [
    `From ${stretch(span)}.`,
    !isFlag && `Least ${shown(Math.min(...numbers))}, greatest ${shown(Math.max(...numbers))}.`,
    spells.length > 0 && `Blind from ${spells.slice(-3).map(stretch).join(", ")}.`,
  ];
  return el("figure", {}, figure, el("figcaption", "muted", caption.filter((it) => it).join(" ")));
}

/** Draws into a place that `refill` leaves alone, and only if there is something new. */
export class Plots {
  #end = new AbortController();
  #drawn = "";
  /** @type {Element | null} */
  #place = null;

  static place = () => el("div", { class: "plots", "data-key": "plots", "data-drawn-apart": "" });

  /** @param {Element | null} place @param {Chart[]} charts */
  draw(place, charts) {
    const drawn = JSON.stringify(charts.map((it) => ({ ...it, steps: it.steps.at(-1) })));
    if (drawn === this.#drawn && place === this.#place) return;
    this.#end.abort();
    [this.#end, this.#drawn, this.#place] = [new AbortController(), drawn, place];
    const figures = charts.flatMap((chart) =>
      [...new Set(chart.gauges.map((it) => it.scale))].map((scale) => {
        const indices = chart.gauges.flatMap((it, index) => (it.scale === scale ? [index] : []));
        return drawPlot(chart, indices, this.#end.signal);
      }),
    );
    if (place) fill(place, ...figures);
  }
}
