// Shows a text beside its translation, line by line. Text only ever becomes text nodes.

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A line, cut wherever a word or a warning starts or ends. The server counts Unicode characters.
function lineElement(text, side, result) {
  const characters = Array.from(text);
  const { spans = [], warnings = [] } = result ?? {};
  const cuts = [...new Set([0, characters.length, ...[...spans, ...warnings].flatMap((own) => own[side])])];
  cuts.sort((a, b) => a - b);
  const line = Object.assign(element("div"), { dir: "auto" });
  const parts = cuts.slice(1).map((end, i) => element("span", characters.slice(cuts[i], end).join("")));
  const indexOf = new Map(cuts.map((cut, i) => [cut, i]));
  const partsOf = (own) => parts.slice(...own[side].map((cut) => indexOf.get(cut)));
  // Words match if they belong to the same word of the source.
  for (const span of spans) {
    for (const part of partsOf(span)) part.dataset.word = span.source[0];
  }
  for (const warning of warnings) {
    for (const part of partsOf(warning)) {
      part.classList.add("doubtful");
      part.title = [part.title, warning.message].filter(Boolean).join("; ");
    }
  }
  for (const part of parts) line.append(part);
  return line;
}

export class Panes {
  #rows = [];
  #lit = [];

  constructor(source, mirror, target) {
    Object.assign(this, { source, mirror, target });
    for (const pane of [source, target]) {
      pane.addEventListener("pointermove", (event) => this.#lightAt(event));
      pane.addEventListener("pointerleave", () => this.#light());
    }
    for (const type of ["keyup", "click"]) source.addEventListener(type, () => this.#lightAtCaret());
    source.addEventListener("blur", () => this.#light());
  }

  // A line that has no result yet keeps its last translation, faded.
  show(lines, resultOf) {
    lines.forEach((line, i) => {
      const result = resultOf(line);
      const old = this.#rows[i];
      if (old?.line === line && old.result === result) return;
      const text = result?.translatedText ?? old?.text ?? "";
      const row = { line, result, text };
      row.source = lineElement(line, "source", result);
      row.target = lineElement(text, "target", result);
      row.target.classList.toggle("stale", !result);
      this.#rows[i] = row;
      if (old) {
        old.source.replaceWith(row.source);
        old.target.replaceWith(row.target);
      } else {
        this.mirror.append(row.source);
        this.target.append(row.target);
      }
    });
    for (const row of this.#rows.splice(lines.length)) {
      row.source.remove();
      row.target.remove();
    }
  }

  get translation() {
    return this.#rows.map((row) => row.text).join("\n");
  }

  get isComplete() {
    return this.#rows.every((row) => row.result);
  }

  get warnings() {
    return this.#rows.flatMap((row, i) =>
      (row.result?.warnings ?? []).map(({ message }) => `Line ${i + 1}: ${message}`));
  }

  #light(part) {
    for (const own of this.#lit) own.classList.remove("lit");
    const word = part?.dataset.word;
    const row = word && this.#rows.find((own) => [own.source, own.target].includes(part.parentNode));
    this.#lit = row ? [...row.source.children, ...row.target.children] : [];
    this.#lit = this.#lit.filter((own) => own.dataset.word === word);
    for (const own of this.#lit) own.classList.add("lit");
  }

  // This also finds the mirror's words, under the text area.
  #lightAt({ clientX, clientY }) {
    this.#light(document.elementsFromPoint(clientX, clientY).find((own) => own.dataset.word));
  }

  #lightAtCaret() {
    const before = this.source.value.slice(0, this.source.selectionStart).split("\n");
    let rest = before.at(-1).length;
    const parts = [...(this.#rows[before.length - 1]?.source.children ?? [])];
    this.#light(parts.find((part) => {
      const touches = rest >= 0 && rest <= part.textContent.length;
      rest -= part.textContent.length;
      return touches && part.dataset.word;
    }));
  }
}
