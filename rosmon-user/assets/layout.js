// A worker that places boxes and arrows, which for a large graph takes longer than a click may.

importScripts("vendor/dagre/dagre.min.js");

addEventListener("message", (/** @type {MessageEvent<LayoutJob>} */ { data, ports }) => {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ marginx: 10, marginy: 10, ...data.options });
  // dagre keeps ids as the keys of objects, so it is given none from the wire.
  data.boxes.forEach((size, index) => void graph.setNode(String(index), size));
  data.arrows.forEach(
    ({ from, to, label }, index) => void graph.setEdge(`${from}`, `${to}`, label, `${index}`),
  );
  dagre.layout(graph);
  const frames = data.boxes.map((_, index) => graph.node(String(index)));
  const edges = data.arrows.map(({ from, to }, index) =>
    graph.edge(`${from}`, `${to}`, `${index}`),
  );
  const { width, height } = graph.graph();
  ports[0].postMessage({ frames, edges, width, height });
});
