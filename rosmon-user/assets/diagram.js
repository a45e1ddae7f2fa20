// Boxes and arrows, laid out by dagre and drawn as SVG.

import { printable } from "./dom.js";

/** A drawing shrinks to fit, but not until its text can't be read. */
export const LEAST_FIT = 0.78;
const LINE_HEIGHT = 15;
const MAX_LINE = 44;
const layouts = new Worker("layout.js");
const ruler = document.createElement("canvas").getContext("2d");

/** @typedef {Point & {width: number}} Frame */
/** @typedef {{id: string, kind: string, lines: string[], title?: string}} Box */
/** @typedef {{from: string, to: string, kind: string, lines: string[], title?: string}} Arrow */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} line */
export function shortened(line) {
  const text = printable(line);
  return text.length > MAX_LINE ? `${text.slice(0, MAX_LINE - 13)}…${text.slice(-12)}` : text;
}

/** @param {string[]} lines @param {number} margin @param {number} least */
function sizeOf(lines, margin, least = 0) {
  const widths = lines.map((line) => ruler?.measureText(shortened(line)).width ?? 0);
  return {
    width: Math.max(least, ...widths) + 2 * margin,
    height: lines.length * LINE_HEIGHT + margin,
  };
}

/** @param {string[]} lines @param {Point} centre */
function drawLines(lines, { x, y }) {
  const top = y - ((lines.length - 1) * LINE_HEIGHT) / 2;
  return lines.map((line, index) =>
    svg("text", { x, y: top + index * LINE_HEIGHT }, shortened(line)),
  );
}

/** @param {Point} point @param {number} degrees */
function drawTip({ x, y }, degrees) {
  return svg("polygon", {
    points: "0,0 -8,-3.5 -8,3.5",
    transform: `translate(${x} ${y}) rotate(${degrees})`,
  });
}

/** @param {Point[]} points */
function drawCurve(points) {
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    const to =
      index + 3 === points.length ? next : { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 };
    return `Q${point.x} ${point.y} ${to.x} ${to.y}`;
  });
  const [before, tip] = points.slice(-2);
  const angle = (Math.atan2(tip.y - before.y, tip.x - before.x) * 180) / Math.PI;
  return [
    svg("path", { d: `M${points[0].x} ${points[0].y}${bends.join("") || `L${tip.x} ${tip.y}`}` }),
    drawTip(tip, angle),
  ];
}

/**
 * From side to side, and level past each column of boxes, so that it runs through none.
 * @param {Point[]} points From dagre, which has one in each column and one in each gap.
 * @param {Frame[]} frames Of all boxes.
 * @param {Frame} from
 * @param {Frame} to
 */
function drawSideways(points, frames, from, to) {
  const way = Math.sign(to.x - from.x);
  /** @param {number} x */
  const reach = (x) =>
    (way * Math.max(0, ...frames.filter((it) => Math.abs(it.x - x) < 1).map((it) => it.width))) / 2;
  const passed = points.slice(1, -1).filter((_, index) => index % 2 === 1);
  let at = { x: from.x + reach(from.x), y: from.y };
  let path = `M${from.x + (way * from.width) / 2} ${from.y}H${at.x}`;
  for (const { x, y } of [...passed, to]) {
    const [entry, isLast] = [x - reach(x), x === to.x];
    const middle = (at.x + entry) / 2;
    path += `C${middle} ${at.y} ${middle} ${y} ${entry} ${y}`;
    at = { x: isLast ? x - (way * to.width) / 2 : x + reach(x), y };
    path += `H${at.x}`;
  }
  return [svg("path", { d: path }), drawTip(at, way > 0 ? 0 : 180)];
}

/**
 * Each box is a `g` with its `data-id`, and each arrow one with `data-from` and `data-to`.
 * @param {Box[]} boxes
 * @param {Arrow[]} arrows
 * @param {{rankdir: "LR" | "TB"} & Record<string, unknown>} options For dagre.
 */
export async function drawDiagram(boxes, arrows, options) {
  if (ruler) ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  const numbers = new Map(boxes.map((box, index) => [box.id, index]));
  /** @type {LayoutJob} */
  const job = {
    options,
    boxes: boxes.map((box) => sizeOf(box.lines, 10, 48)),
    arrows: arrows.map(({ from, to, lines }) => ({
      from: numbers.get(from) ?? 0,
      to: numbers.get(to) ?? 0,
      label: lines.length > 0 ? { ...sizeOf(lines, 3), labelpos: "c" } : {},
    })),
  };
  const { port1, port2 } = new MessageChannel();
  layouts.postMessage(job, [port2]);
  /** @type {Layout} */
  const { frames, edges, width, height } = await new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
  });
  port1.close();
  const drawnArrows = arrows.map((arrow, index) => {
    const [edge, ends] = [edges[index], job.arrows[index]];
    const about = { class: `edge ${arrow.kind}`, "data-from": arrow.from, "data-to": arrow.to };
    const title = svg("title", {}, printable(arrow.title ?? arrow.lines.join(", ")));
    const [from, to] = [frames[ends.from], frames[ends.to]];
    const isSideways = options.rankdir === "LR" && from !== to;
    const line = isSideways ? drawSideways(edge.points, frames, from, to) : drawCurve(edge.points);
    return svg("g", about, title, ...line, ...drawLines(arrow.lines, edge));
  });
  const drawnBoxes = boxes.map((box, index) => {
    const { x, y, width, height } = frames[index];
    const frame = svg("rect", { x: x - width / 2, y: y - height / 2, width, height });
    const title = svg("title", {}, printable(box.title ?? box.lines.join(" ")));
    return svg(
      "g",
      { class: `box ${box.kind}`, "data-id": box.id },
      title,
      frame,
      ...drawLines(box.lines, { x, y }),
    );
  });
  const about = { class: "diagram", width, height, viewBox: `0 0 ${width} ${height}` };
  return svg("svg", about, ...drawnArrows, ...drawnBoxes);
}
