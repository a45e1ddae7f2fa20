// Which boxes and arrows stand for a graph, or for the part of it around one node or topic.

import { counted } from "./dom.js";

/** With more nodes and topics than this, topics become the arrows between nodes. */
const MAX_DETAILED = 45;
/** With more arrows than this, the layout takes too long to be of use. */
const MAX_ARROWS = 800;
/** A topic's box has a line for each of so many. */
const MAX_PUBLISHERS = 6;
/** Kinds of coverage that hide no message from a rule. */
const VISIBLE = ["seen", "no publisher", "not recorded", "no definition"];

/** @typedef {import("./diagram.js").Box} Box */
/** @typedef {import("./diagram.js").Arrow} Arrow */

/** @typedef {{offenders: Set<string | null>, dead: string[]}} Marked */

/** A node and a topic may have the same name. */
export const nodeId = (/** @type {string} */ name) => `node ${name}`;
export const topicId = (/** @type {string} */ name) => `topic ${name}`;

/** @param {number | null} rate */
export function rateText(rate) {
  if (rate === null) return "no rate";
  if (rate === 0) return "silent";
  return rate < 999.5 ? `${rate.toPrecision(3)} Hz` : `${(rate / 1000).toPrecision(3)} kHz`;
}

/**
 * Why the topic's links can't be seen; only those of `publisher` and `subscriber`, where given.
 * @param {Topic} topic @param {string} [publisher] @param {string} [subscriber]
 */
export function blindness({ links }, publisher, subscriber) {
  const own = links.filter(
    (it) =>
      (publisher ?? it.publisher) === it.publisher &&
      (subscriber ?? it.subscriber) === it.subscriber,
  );
  return [...new Set(own.map((it) => it.coverage).filter((it) => !VISIBLE.includes(it)))].join(
    "; ",
  );
}

/** @param {Topic} topic */
function subscribersOf({ subscribers, links }) {
  return [...new Set([...subscribers, ...links.flatMap((it) => it.subscriber ?? [])])];
}

/** With those that have unregistered, and kept a link. @param {Topic} topic */
function publishersOf({ publishers, links }) {
  return [
    ...new Set([...publishers.map((it) => it.node), ...links.flatMap((it) => it.publisher ?? [])]),
  ];
}

/** @param {Topic} topic @returns {Box} */
function topicBox(topic) {
  const why = blindness(topic);
  const detail = why ? `? blind: ${why}` : rateText(topic.rate);
  const lines = [
    topic.name,
    why && topic.rate !== null ? `${rateText(topic.rate)} · ? blind` : detail,
    ...(topic.publishers.length > 1 ? topic.publishers : [])
      .slice(0, MAX_PUBLISHERS)
      .map((it) => `${it.node}: ${rateText(it.rate)}`),
  ];
  return {
    id: topicId(topic.name),
    kind: `topic ${why && "blind"}`,
    lines,
    title: `${topic.name} ${topic.type ?? ""} ${why}`,
  };
}

/** @param {string} from @param {string} to @param {string} why @returns {Arrow} */
function arrow(from, to, why) {
  return { from, to, kind: why && "blind", lines: [], title: why && `blind: ${why}` };
}

/** @param {Topic} topic @param {string} [only] The one node that a neighbourhood is about. */
function arrowsThrough(topic, only) {
  const [senders, takers] = [publishersOf(topic), subscribersOf(topic)];
  const [id, sends, takes] = [
    topicId(topic.name),
    only && senders.includes(only),
    only && takers.includes(only),
  ];
  // Those who share a bus such as /tf with it, on the same side, are no neighbours of it.
  const from = only && sends && !takes ? [only] : senders;
  const to = only && takes && !sends ? [only] : takers;
  return [
    ...from.map((node) => arrow(nodeId(node), id, blindness(topic, node))),
    ...to.map((node) => arrow(id, nodeId(node), blindness(topic, undefined, node))),
  ];
}

/**
 * One arrow for each pair of nodes. A topic with many ends on both sides keeps its box.
 * @param {Topic[]} topics
 */
function condensed(topics) {
  /** @param {Topic} it */
  const isBus = (it) =>
    it.publishers.length * it.subscribers.length > it.publishers.length + it.subscribers.length;
  /** @type {Map<string, Arrow>} */
  const pairs = new Map();
  for (const topic of topics.filter((it) => !isBus(it))) {
    for (const node of publishersOf(topic)) {
      for (const subscriber of subscribersOf(topic)) {
        const key = JSON.stringify([node, subscriber]);
        const pair = pairs.get(key) ?? arrow(nodeId(node), nodeId(subscriber), "");
        const why = blindness(topic, node, subscriber);
        pair.kind ||= why && "blind";
        pair.title += `${pair.title && ", "}${topic.name}${why && ` (blind: ${why})`}`;
        pairs.set(key, pair);
      }
    }
  }
  const buses = topics.filter(isBus);
  return {
    boxes: buses.map(topicBox),
    arrows: [...pairs.values(), ...buses.flatMap((it) => arrowsThrough(it))],
  };
}

/** @param {string} name @param {Topic[]} topics @param {Marked} marked @param {boolean} sums @returns {Box} */
function nodeBox(name, topics, { offenders, dead }, sums) {
  const [offends, isDead] = [offenders.has(name), dead.includes(name)];
  const own = sums ? topics.filter((topic) => topic.publishers.some((it) => it.node === name)) : [];
  const rates = own.flatMap((topic) =>
    topic.publishers.flatMap((it) => (it.node === name ? (it.rate ?? []) : [])),
  );
  const total = rates.length > 0 ? rates.reduce((sum, it) => sum + it) : null;
  const hidden = own.filter((topic) => blindness(topic, name)).length;
  const marks = [isDead && "† dead", offends && "✕ offender", hidden > 0 && `? ${hidden} blind`]
    .filter((it) => it)
    .join(" · ");
  const sum = own.length > 0 ? `${counted(own.length, "topic")}, ${rateText(total)}` : "";
  const lines = [name, sum, marks].filter((it) => it);
  return {
    id: nodeId(name),
    kind: `node ${isDead ? "dead violated" : offends ? "violated" : hidden > 0 ? "blind" : ""}`,
    lines,
  };
}

/**
 * `undefined` if it is too large to draw.
 * @param {string[]} nodes @param {Topic[]} topics @param {Marked} marked
 * @param {string | undefined} focus The id of a node or topic.
 */
export function topology(nodes, topics, marked, focus) {
  const isCondensed = focus === undefined && nodes.length + topics.length > MAX_DETAILED;
  const only = nodes.find((it) => nodeId(it) === focus);
  /** @param {Topic} topic */
  const isNear = (topic) =>
    focus === undefined ||
    topicId(topic.name) === focus ||
    [...publishersOf(topic), ...subscribersOf(topic)].some((it) => it === only);
  const near = topics.filter(isNear);
  const { boxes, arrows } = isCondensed
    ? condensed(topics)
    : { boxes: near.map(topicBox), arrows: near.flatMap((it) => arrowsThrough(it, only)) };
  const ends = new Set([focus, ...arrows.flatMap((it) => [it.from, it.to])]);
  const named = new Set([...nodes, ...near.flatMap(publishersOf), ...near.flatMap(subscribersOf)]);
  const drawn = [...named].filter((it) => focus === undefined || ends.has(nodeId(it)));
  if (arrows.length + drawn.length > MAX_ARROWS) return undefined;
  return {
    boxes: [...drawn.map((it) => nodeBox(it, topics, marked, isCondensed)), ...boxes],
    arrows,
  };
}
