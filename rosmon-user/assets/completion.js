// What can follow at the caret: topics, nodes, services and message fields of the graph.

const MAX_CHOICES = 8;
/** The last word before the caret. */
const WORD = /[\p{L}\p{N}_/.[\]]*$/u;

/** @typedef {{graph?: RosGraph, fields: Record<string, string[]>}} Vocabulary */
/** @typedef {{text: string, note: string}} Choice */

/**
 * Each name by which the scenario can call a topic, with that topic.
 * @param {string} scenario
 */
function aliasesIn(scenario) {
  const lists = scenario.replace(/#.*/g, "").matchAll(/\btopic\s*:([^:]*?)(?=\S+\s*:|$)/gi);
  const entries = [...lists].flatMap(([, list]) => list.split(/[,\n]/));
  return entries.flatMap((entry) => {
    const [name, alias] = entry.trim().split(/\s+as\s+/i);
    const topic = name.startsWith("/") ? name : `/${name}`;
    return name ? [{ alias: alias ?? topic.split("/").at(-1), topic }] : [];
  });
}

/**
 * @param {string} label Of the entry that the caret is in.
 * @param {string} scenario
 * @param {Vocabulary} vocabulary
 * @returns {Choice[]}
 */
function candidates(label, scenario, { graph, fields }) {
  if (label === "topic")
    return graph?.topics.map((it) => ({ text: it.name, note: it.type ?? "topic" })) ?? [];
  if (label === "node") return graph?.nodes.map((it) => ({ text: it.name, note: "node" })) ?? [];
  if (label === "service")
    return graph?.services.map((it) => ({ text: it.name, note: "service" })) ?? [];
  return aliasesIn(scenario).flatMap(({ alias, topic }) =>
    (fields[topic] ?? []).map((path) => ({ text: `${alias}.${path}`, note: topic })),
  );
}

/**
 * @param {string} before The field's text up to the caret.
 * @param {string} scenario All of it.
 * @param {Vocabulary} vocabulary
 */
export function complete(before, scenario, vocabulary) {
  const word = WORD.exec(before.slice(-200))?.[0] ?? "";
  const label = /(\w+)\s*:[^:]*$/.exec(before.slice(-2000))?.[1].toLowerCase() ?? "";
  const isName = ["topic", "node", "service"].includes(label);
  const isDue = word !== "" || (isName && /[:,] $/.test(before));
  const all = isDue ? candidates(label, scenario, vocabulary) : [];
  const fitting = all.filter(({ text }) => (isName ? text.includes(word) : text.startsWith(word)));
  const choices = fitting.filter(({ text }) => text !== word && text !== `/${word}`);
  return { word, choices: choices.slice(0, MAX_CHOICES) };
}
