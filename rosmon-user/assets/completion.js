// What can follow at the caret: the graph's names and fields, constants and functions.

const MAX_CHOICES = 8;
/** The last word before the caret. */
const WORD = /[\p{L}\p{N}_/.[\]]*$/u;

/**
 * @typedef {object} Vocabulary
 * @property {RosGraph} [graph]
 * @property {Record<string, string[]>} fields By topic.
 * @property {Record<string, string>} functions Each with how it is called.
 */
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

/** @param {string} scenario */
function constantsIn(scenario) {
  const sections = /\bconst\s*:(.*?)(?=\b(?:source|var|event|property|violation|test)\s*:|$)/gis;
  const bodies = [...scenario.replace(/#.*/g, "").matchAll(sections)].map(([, body]) => body);
  return [...bodies.join("\n").matchAll(/([\p{L}_][\p{L}\p{N}_]*)\s*:/gu)].map(([, name]) => name);
}

/**
 * @param {string} topic It may have a `$` parameter for a namespace.
 * @param {string} real
 */
function standsFor(topic, real) {
  const [own, other] = [topic.split("/"), real.split("/")];
  return own.length === other.length && own.every((it, at) => it === other[at] || it[0] === "$");
}

/**
 * @param {string} label Of the entry that the caret is in.
 * @param {string} scenario
 * @param {Vocabulary} vocabulary
 * @returns {Choice[]}
 */
function candidates(label, scenario, { graph, fields, functions }) {
  if (label === "topic")
    return graph?.topics.map((it) => ({ text: it.name, note: it.type ?? "topic" })) ?? [];
  if (label === "node") return graph?.nodes.map((it) => ({ text: it.name, note: "node" })) ?? [];
  if (label === "service")
    return graph?.services.map((it) => ({ text: it.name, note: "service" })) ?? [];
  const paths = aliasesIn(scenario).flatMap(({ alias, topic }) => {
    const [, own = []] = Object.entries(fields).find(([real]) => standsFor(topic, real)) ?? [];
    return own.map((path) => ({ text: `${alias}.${path}`, note: topic }));
  });
  return [
    ...paths,
    ...constantsIn(scenario).map((text) => ({ text, note: "constant" })),
    ...Object.entries(functions).map(([name, usage]) => ({
      text: `${name}(`,
      note: usage.replaceAll("`", ""),
    })),
  ];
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
