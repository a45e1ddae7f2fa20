// A text field that underlines its mistakes and offers completions.

import { el, fill, refill } from "./dom.js";

/** @typedef {(before: string) => {word: string, choices: import("./completion.js").Choice[]}} Completer */

export class Field {
  /** @type {Mistake[]} In the text's own offsets. */
  #mistakes = [];
  /** @type {ReturnType<Completer>} */
  #offer = { word: "", choices: [] };
  #chosen = -1;
  /** Lies under the text, and gives the field its height and its underlines. */
  #mirror = el("pre", { "aria-hidden": "true" });
  #notes = el("ul", "mistakes violated");
  #menu = el("ul", { class: "choices", role: "listbox", "aria-label": "Completions" });

  /** @param {string} id @param {string} label @param {string} example @param {Completer} completer */
  constructor(id, label, example, completer) {
    this.#notes.id = `${id}-mistakes`;
    this.#menu.id = `${id}-choices`;
    this.input = el("textarea", {
      id,
      placeholder: example,
      spellcheck: "false",
      autocapitalize: "off",
      "aria-autocomplete": "list",
      "aria-controls": this.#menu.id,
      "aria-describedby": this.#notes.id,
    });
    const sheet = el("div", "sheet", this.#mirror, this.input, this.#menu);
    this.element = el("div", "field", el("label", { for: id }, label), sheet, this.#notes);
    this.input.addEventListener("input", () => {
      this.showMistakes([]);
      this.#show(completer(this.input.value.slice(0, this.input.selectionStart)));
    });
    this.input.addEventListener("keydown", (event) => this.#steer(event));
    for (const type of ["blur", "click"]) this.input.addEventListener(type, () => this.#show());
    this.text = "";
  }

  get text() {
    return this.input.value;
  }

  set text(text) {
    this.input.value = text;
    this.showMistakes([]);
    this.#show();
  }

  /** @param {Mistake[]} mistakes In order. */
  showMistakes(mistakes) {
    const { text } = this;
    this.#mistakes = mistakes;
    const pieces = [];
    let reached = 0;
    for (const { start, end } of mistakes.filter((it) => it.end > it.start)) {
      const mark = el("mark");
      mark.textContent = text.slice(Math.max(start, reached), end);
      pieces.push(text.slice(reached, start), mark);
      reached = Math.max(reached, end);
    }
    this.#mirror.replaceChildren(...pieces, `${(text || this.input.placeholder).slice(reached)} `);
    const notes = mistakes.map(({ start, message, help }) => {
      const line = text.slice(0, start).split("\n").length;
      return el(
        "li",
        {},
        el("b", {}, `✕ Line ${line}: ${message}`),
        help && el("span", "muted", help),
      );
    });
    refill(this.#notes, ...notes);
    this.input.setAttribute("aria-invalid", String(mistakes.length > 0));
  }

  /** Says whether there is one. */
  selectFirstMistake() {
    const first = this.#mistakes.at(0);
    if (first) {
      this.input.focus();
      this.input.setSelectionRange(first.start, first.end);
    }
    return first !== undefined;
  }

  /** @param {ReturnType<Completer>} offer */
  #show(offer = { word: "", choices: [] }, chosen = -1) {
    [this.#offer, this.#chosen] = [offer, chosen];
    const options = offer.choices.map(({ text, note }, index) => {
      const about = {
        id: `${this.#menu.id}-${index}`,
        role: "option",
        "aria-selected": String(index === chosen),
      };
      const option = el("li", about, el("code", {}, text), el("span", "muted", note));
      option.addEventListener("mousedown", (event) => {
        event.preventDefault();
        this.#accept(index);
      });
      return option;
    });
    fill(this.#menu, ...options);
    if (options[chosen]) this.input.setAttribute("aria-activedescendant", options[chosen].id);
    else this.input.removeAttribute("aria-activedescendant");
    const written = this.#mirror.firstChild;
    if (options.length > 0 && written instanceof Text) {
      const caret = new Range();
      caret.setStart(written, Math.min(this.input.selectionStart, written.length - 1));
      caret.setEnd(written, caret.startOffset + 1);
      const top = caret.getBoundingClientRect().bottom - this.input.getBoundingClientRect().top;
      this.#menu.style.top = `${top + 4}px`;
    }
  }

  /** @param {number} index */
  #accept(index) {
    const [{ word, choices }, caret] = [this.#offer, this.input.selectionStart];
    this.input.setRangeText(choices[index].text, caret - word.length, caret, "end");
    this.input.dispatchEvent(new Event("input", { bubbles: true }));
    this.#show();
  }

  /**
   * Enter stays a line break until an arrow has picked a choice, and Tab always leaves.
   * @param {KeyboardEvent} event
   */
  #steer(event) {
    const count = this.#offer.choices.length;
    if (count === 0) return;
    if (event.key === "ArrowDown") this.#show(this.#offer, (this.#chosen + 1) % count);
    else if (event.key === "ArrowUp")
      this.#show(this.#offer, (this.#chosen > 0 ? this.#chosen : count) - 1);
    else if (event.key === "Enter" && this.#chosen >= 0) this.#accept(this.#chosen);
    else return this.#show();
    event.preventDefault();
  }
}
