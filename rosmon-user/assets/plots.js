// An episode's variables over time, against their limits.

import { colour, el, printable, shown } from "./dom.js";

const PLOT_HEIGHT = 170;
const PLOT_FONT = "11px system-ui, sans-serif";
/** Lines on one plot differ in more than colour. */
const DASHES = [[], [7, 4], [2, 3]];

/** @param {Scalar | null | undefined} value */
function asNumber(value) {
  const number = value === null || value === "" ? Number.NaN : Number(value);
  return Number.isFinite(number) ? number : null;
}

/**
 * The times, from the alert, and then each gauge's values. An age climbs between its samples.
 * @param {Episode} episode
 * @param {number[]} indices
 */
function plotData({ steps, gauges, alerts, before, is_raised_by_event }, indices) {
  const origin = alerts[0].time;
  const samples = steps.map(({ time, values }) => ({ time, values }));
  if (!is_raised_by_event) {
    const values = gauges.map((it) => alerts[0].values[it.name] ?? null);
    if (indices.every((it) => values[it] !== null))
      samples.splice(before, 0, { time: origin, values });
  }
  /** @type {number[]} */
  const times = [];
  /** @type {(number | null)[][]} */
  const lines = indices.map(() => []);
  for (const { time, values } of samples.filter((it) => it.values.length > 0)) {
    const passed = time - origin - (times.at(-1) ?? 0);
    if (times.length > 0) {
      times.push(time - origin);
      indices.forEach((gauge, line) => {
        const held = lines[line].at(-1) ?? null;
        lines[line].push(held !== null && gauges[gauge].is_age ? held + passed : held);
      });
    }
    times.push(time - origin);
    indices.forEach((gauge, line) => void lines[line].push(asNumber(values[gauge])));
  }
  return { times, lines };
}

/**
 * @param {uPlot} plot
 * @param {[string, number][]} limits
 */
function drawMarks(plot, limits) {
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
  const x = plot.valToPos(0, "x", true);
  rule("--violated", [], [x, bbox.top, x, bbox.top + bbox.height]);
  ctx.textAlign = "center";
  ctx.fillText("alert", x, bbox.top - ratio);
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
 * @param {Episode} episode
 * @param {number[]} indices Of gauges that share a scale.
 * @param {AbortSignal} signal Ends the plot.
 */
function drawPlot(episode, indices, signal) {
  const gauges = indices.map((it) => episode.gauges[it]);
  const { times, lines } = plotData(episode, indices);
  const numbers = lines.flat().filter((it) => it !== null);
  if (numbers.length === 0) return undefined;
  const isFlag = episode.steps.some((it) => typeof it.values[indices[0]] === "boolean");
  /** @type {[string, number][]} */
  const limits = [];
  for (const [relation, limit] of gauges.flatMap((it) => it.limits)) {
    if (typeof limit === "number") limits.push([relation, limit]);
  }
  const names = gauges.map((it) => it.name).join(", ");
  const bounds = limits.map(([relation, limit]) => `${relation} ${shown(limit)}`).join(", ");
  const label = `${names} over time${bounds && `, compared as ${bounds}`}`;
  const figure = el("figure", { class: "plot", role: "img", "aria-label": label });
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
        x: { time: false, range: padded([0, ...times], 0.02) },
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
      hooks: { draw: [(drawn) => drawMarks(drawn, limits)] },
    },
    [times, ...lines],
    figure,
  );
  const sizes = new ResizeObserver(() =>
    requestAnimationFrame(() => plot.setSize({ width: figure.clientWidth, height: PLOT_HEIGHT })),
  );
  sizes.observe(figure);
  addEventListener("theme", () => plot.redraw(false, true), { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    plot.destroy();
  });
  return figure;
}

/** @param {Episode} episode @param {AbortSignal} signal Ends the plots. */
export function drawPlots(episode, signal) {
  const scales = new Set(episode.gauges.map((it) => it.scale));
  return [...scales].flatMap((scale) => {
    const indices = episode.gauges.flatMap((it, index) => (it.scale === scale ? [index] : []));
    return drawPlot(episode, indices, signal) ?? [];
  });
}
