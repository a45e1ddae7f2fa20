// The graph view: a drawing, and a list of nodes and topics from which to pick a part of it.

import { get } from "./api.js";
import { drawDiagram, LEAST_FIT, shortened } from "./diagram.js";
import { badge, byId, counted, el, fill, inputById, refill } from "./dom.js";
import { state, update } from "./store.js";
import { blindness, nodeId, rateText, topicId, topology } from "./topology.js";

const LOGGING = inputById("logging").value.split(" ");
const MAX_LISTED = 200;

const ZOOM_STEP = 1.25;

const map = byId("map");
/** What the layout depends on, so that a change of rate moves nothing. */
let shape = "";
let isBeingLaidOut = false;
let zoom = 1;

function scale() {
  const diagram = map.querySelector("svg");
  if (!diagram) return;
  const { width, height } = diagram.viewBox.baseVal;
  const fit = Math.max(
    LEAST_FIT,
    Math.min(1.2, (map.clientWidth - 4) / width, (map.clientHeight - 4) / height),
  );
  diagram.style.width = `${width * fit * zoom}px`;
  diagram.style.height = `${height * fit * zoom}px`;
}

/** @param {ReturnType<typeof topology>} plan */
function drawMap(plan) {
  if (!plan?.boxes.length) {
    shape = "";
    const why = plan
      ? "No node has been seen."
      : "This is too large to draw. Pick a node or a topic from the list.";
    return fill(map, el("p", "muted", why));
  }
  const outline = JSON.stringify([
    state.around,
    plan.boxes.map((it) => [it.id, it.kind, it.lines.length]),
    plan.arrows,
  ]);
  if (isBeingLaidOut) return;
  if (outline !== shape) {
    isBeingLaidOut = true;
    drawDiagram(plan.boxes, plan.arrows, {
      rankdir: "LR",
      nodesep: 16,
      edgesep: 7,
      ranksep: 44,
    }).then((diagram) => {
      [shape, isBeingLaidOut] = [outline, false];
      fill(map, diagram);
      scale();
      update({});
    });
    return;
  }
  map.querySelectorAll(".box").forEach((box, index) => {
    const { id, lines } = plan.boxes[index];
    box.classList.toggle("first", id === state.around);
    box.querySelectorAll("text").forEach((text, line) => {
      if (text.textContent !== shortened(lines[line])) text.textContent = shortened(lines[line]);
    });
  });
}

/** @param {string[]} nodes @param {Topic[]} topics @param {import("./topology.js").Marked} marked */
function drawDirectory(nodes, topics, { offenders, dead }) {
  const sought = inputById("search").value.trim().toLowerCase();
  /** @type {(heading: string, entries: {id: string, name: string, note: import("./dom.js").Child}[]) => Node[]} */
  const list = (heading, entries) => {
    const found = entries.filter((it) => it.name.toLowerCase().includes(sought));
    const buttons = found.slice(0, MAX_LISTED).map(({ id, name, note }) => {
      const about = {
        type: "button",
        "data-key": id,
        "aria-pressed": String(id === state.around),
        title: name,
      };
      return el("button", about, el("span", {}, name), note);
    });
    const more = found.length > MAX_LISTED ? `, the first ${MAX_LISTED}` : "";
    return [el("h3", { "data-key": heading }, `${heading} (${found.length}${more})`), ...buttons];
  };
  const byOffence = nodes.toSorted((a, b) => Number(offenders.has(b)) - Number(offenders.has(a)));
  refill(
    byId("directory"),
    ...list(
      "Nodes",
      byOffence.map((name) => ({
        id: nodeId(name),
        name,
        note: dead.includes(name)
          ? badge("violated", "dead")
          : offenders.has(name) && badge("violated", "offender"),
      })),
    ),
    ...list(
      "Topics",
      topics.map((it) => ({
        id: topicId(it.name),
        name: it.name,
        note: blindness(it) ? badge("blind") : el("small", "muted", rateText(it.rate)),
      })),
    ),
  );
}

/** @param {Snapshot} snapshot */
export function draw({ episodes }) {
  const { graph, around: focus } = state;
  if (!graph) return;
  const alerts = episodes.flatMap((it) => it.alerts).filter((it) => it.severity !== "info");
  const marked = { offenders: new Set(alerts.map((it) => it.node)), dead: graph.dead };
  const nodes = [...new Set([...graph.dead, ...graph.nodes.map((it) => it.name)])];
  const topics = graph.topics.filter(
    (it) => inputById("logging").checked || !LOGGING.includes(it.name),
  );
  const census = `${counted(nodes.length, "node")}, ${counted(topics.length, "topic")}`;
  refill(byId("scope"), focus ? `Around the ${shortened(focus)}` : census);
  byId("whole").hidden = focus === undefined;
  const reasons = [
    ...graph.blind,
    ...(graph.omitted > 0 ? [`${graph.omitted} entries are past a limit`] : []),
  ];
  refill(byId("unseen-links"), ...reasons.map((it) => el("p", {}, badge("blind"), ` ${it}`)));
  drawMap(topology(nodes, topics, marked, focus));
  drawDirectory(nodes, topics, marked);
}

/** @param {string | undefined} id */
function choose(id) {
  zoom = 1;
  update({ around: id === state.around ? undefined : id });
}

/** @param {Event} event @param {string} key */
function picked({ target }, key) {
  return (
    (target instanceof Element && target.closest(`:is(button, g)[${key}]`)?.getAttribute(key)) ||
    undefined
  );
}

/** Brings out one box's own arrows. @param {string | undefined} id */
function highlight(id) {
  map.classList.toggle("tracing", id !== undefined);
  for (const edge of map.querySelectorAll(".edge")) {
    edge.classList.toggle(
      "traced",
      [edge.getAttribute("data-from"), edge.getAttribute("data-to")].some((it) => it === id),
    );
  }
}

export async function load() {
  update({ graph: await get("graph") });
}

for (const [place, key] of [
  ["map", "data-id"],
  ["directory", "data-key"],
]) {
  byId(place).addEventListener(
    "click",
    (event) => picked(event, key) && choose(picked(event, key)),
  );
}
map.addEventListener("pointerover", (event) => highlight(picked(event, "data-id")));
map.addEventListener("pointerleave", () => highlight(undefined));
byId("whole").addEventListener("click", () => choose(undefined));
byId("search").addEventListener("input", () => update({}));
byId("logging").addEventListener("change", () => update({}));
for (const [id, factor] of Object.entries({ "zoom-in": ZOOM_STEP, "zoom-out": 1 / ZOOM_STEP })) {
  byId(id).addEventListener("click", () => {
    zoom = Math.min(4, Math.max(0.2, zoom * factor));
    scale();
  });
}
addEventListener("resize", scale);
