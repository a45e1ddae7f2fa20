// Elements and words. Strings only ever become text nodes, so nothing from the wire is markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes A string is the class.
 * @param {...Child} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const present = children.flatMap((child) => (child ? [child] : []));
  parent.replaceChildren(...present.map((it) => (typeof it === "string" ? printable(it) : it)));
  return parent;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Shows control characters, and those that reorder text, as escapes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

/**
 * A whole number that a double would round keeps its digits, as a string.
 * @param {string} json
 */
export function parse(json) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const revive = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
      ? (context?.source ?? value)
      : value;
  return JSON.parse(json, /[^.\d]\d{16}/.test(json) ? revive : undefined);
}

/** @type {Record<string, string>} */
const SIGNS = { ok: "✓", violated: "✕", pending: "…", blind: "?", unchecked: "∅", recovered: "↺" };

/** @param {string} kind @param {string} word */
export function badge(kind, word = kind) {
  const sign = SIGNS[kind];
  return el("span", `badge ${kind}`, sign && el("b", { "aria-hidden": "true" }, sign), word);
}

/** @param {number} count @param {string} one @param {string} many */
export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** @param {Scalar | null | undefined} value */
export function shown(value) {
  if (value === null || value === undefined) return "unknown";
  if (typeof value !== "number" || Number.isInteger(value)) return String(value);
  return String(Math.abs(value) < 1000 ? Number(value.toPrecision(6)) : Number(value.toFixed(3)));
}

/** Earlier times count from a recording's or a simulation's start. */
export const EARLIEST_UNIX_TIME = 1e9;

/** @type {Intl.DateTimeFormatOptions} */
const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 };
/** @type {Intl.DateTimeFormatOptions} */
const DATE = { day: "numeric", month: "short", year: "numeric", timeZoneName: "short" };
const [TIME_FORMAT, FULL_FORMAT] = [TIME, { ...DATE, ...TIME }].map(
  (it) => new Intl.DateTimeFormat("en-GB", it),
);

/** With its date and zone. @param {number} seconds */
export function clock(seconds, format = FULL_FORMAT) {
  // A recording may have a time that no calendar reaches.
  const isDate = seconds >= EARLIEST_UNIX_TIME && seconds < 1e12;
  return isDate ? format.format(seconds * 1000) : `${seconds.toFixed(3)} s`;
}

/** For a time that stands beside one with a date. @param {number} seconds */
export function timeOfDay(seconds) {
  return clock(seconds, TIME_FORMAT);
}

/** @param {number} seconds */
export function lasting(seconds) {
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  return seconds < 6000 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {string} title @param {...Child} children */
export function card(title, ...children) {
  return el("section", "card", el("h2", {}, title), ...children);
}

/** @param {string} name A custom property of the style sheet. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/** Follows the system's theme until the button is pressed. A change is told by a `theme` event. */
export function offerThemes() {
  const [root, button] = [document.documentElement, byId("theme")];
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const choose = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    button.textContent = isDark ? "Light theme" : "Dark theme";
    dispatchEvent(new Event("theme"));
  };
  button.addEventListener("click", () => choose(root.dataset.theme !== "dark"));
  system.addEventListener("change", () => choose(system.matches));
  choose(system.matches);
}

/** @param {Node | null} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/** @param {Node} old @param {Node} fresh Of the same kind. */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes])
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // The page's policy forbids a style as an attribute.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!fresh.hasAttribute("data-drawn-apart")) patchChildren(old, [...fresh.childNodes]);
}

/** @param {Element} parent @param {ChildNode[]} wanted */
function patchChildren(parent, wanted) {
  const keyed = new Map([...parent.children].map((it) => [keyOf(it), it]));
  const keys = new Set(wanted.map(keyOf));
  for (const [key, old] of keyed) if (key !== null && !keys.has(key)) old.remove();
  const held = [document.activeElement, getSelection()?.anchorNode ?? null];
  let at = parent.firstChild;
  const drop = () => {
    const gone = at;
    at = at?.nextSibling ?? null;
    gone?.remove();
  };
  for (const fresh of wanted) {
    const key = keyOf(fresh);
    const match = key === null ? keyOf(at) === null && at : keyed.get(key);
    const old = match && match.nodeName === fresh.nodeName ? match : undefined;
    if (old) patch(old, fresh);
    // A node that is moved loses the focus and the selection, so the others move around it.
    if (old && held.some((it) => old.contains(it))) while (at && at !== old) drop();
    if (old && old === at) at = old.nextSibling;
    else parent.insertBefore(old ?? fresh, at);
  }
  while (at) drop();
}

/**
 * Like `fill`, but it changes only what differs, so the selection, focus and scrolling stay. A child
 * that may change its place has a `data-key`. Elements get no listeners this way.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
  patchChildren(parent, [...fill(el("div"), ...children).childNodes]);
}

/** @param {string} text @param {string} action @param {Record<string, string>} attributes */
export function button(text, action, attributes = {}) {
  return el("button", { type: "button", "data-action": action, ...attributes }, text);
}

/**
 * Listens for each `button` with this action that is or will be inside `place`.
 * @param {EventTarget} place @param {string} action @param {(data: DOMStringMap) => unknown} act
 */
export function onAction(place, action, act) {
  place.addEventListener("click", ({ target }) => {
    const pressed = target instanceof Element && target.closest(`[data-action="${action}"]`);
    if (pressed instanceof HTMLElement) act(pressed.dataset);
  });
}

/** The keyboard can scroll it. @param {string} label @param {...Child} children */
export function scroller(label, ...children) {
  return el(
    "div",
    { class: "scrolls", tabindex: "0", role: "group", "aria-label": label },
    ...children,
  );
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}
