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
  return JSON.parse(json, /\d{16}/.test(json) ? revive : undefined);
}

/** @type {Record<string, string>} */
const SIGNS = { ok: "✓", violated: "✕", pending: "…", blind: "?" };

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

/** @param {number} seconds */
export function clock(seconds) {
  if (seconds < EARLIEST_UNIX_TIME) return `${seconds.toFixed(3)} s`;
  return new Date(seconds * 1000).toLocaleTimeString("en-GB", {
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    fractionalSecondDigits: 3,
  });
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

/**
 * Like `fill`, but nothing moves if nothing has changed, and the focus and scrolling stay.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
  const fresh = fill(/** @type {HTMLElement} */ (parent.cloneNode()), ...children);
  if (fresh.isEqualNode(parent)) return;
  /** @param {Element | null} it */
  const keyOf = (it) => it?.getAttribute("href") ?? it?.getAttribute("data-key");
  const focused = parent.contains(document.activeElement) && keyOf(document.activeElement);
  const scrolled = parent.firstElementChild?.scrollTop ?? 0;
  parent.replaceChildren(...fresh.childNodes);
  if (parent.firstElementChild) parent.firstElementChild.scrollTop = scrolled;
  /** @type {HTMLElement[]} */
  const controls = focused ? Array.from(parent.querySelectorAll("[href], [data-key]")) : [];
  controls.find((it) => keyOf(it) === focused)?.focus({ preventScroll: true });
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}
