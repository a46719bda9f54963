// The spec's text: CodeMirror, with colours, completion and marked mistakes.
import * as cm from "./codemirror/index.js";

const markMistakes = cm.StateEffect.define();
const mistakes = cm.StateField.define({
  create: () => cm.Decoration.none,
  update: (marks, change) =>
    change.effects.find((effect) => effect.is(markMistakes))?.value ?? marks.map(change.changes),
  provide: (field) => cm.EditorView.decorations.from(field),
});

export class Text {
  /** `onChange(edited)` hears of every edit, and of every move of the cursor to another line. */
  constructor(parent, text, words, onChange) {
    this.words = words;
    let line = 1;
    this.view = new cm.EditorView({
      parent,
      doc: text,
      extensions: [
        cm.basicSetup,
        mistakes,
        cm.StreamLanguage.define({
          token: (stream) => this.#colour(stream),
          languageData: { commentTokens: { line: "#" }, autocomplete: (at) => this.#complete(at) },
        }),
        cm.EditorView.lineWrapping,
        cm.EditorView.contentAttributes.of({ "aria-label": "The spec's text" }),
        cm.EditorView.updateListener.of((update) => {
          const before = line;
          line = this.line;
          if (update.docChanged || line !== before) onChange(update.docChanged);
        }),
      ],
    });
  }

  get value() {
    return this.view.state.doc.toString();
  }

  /** One step of the history. Only what differs is replaced, so the cursor stays where it is. */
  set value(text) {
    const old = this.value;
    const shared = Math.min(old.length, text.length);
    let from = 0;
    let kept = 0;
    while (from < shared && old[from] === text[from]) from++;
    while (kept < shared - from && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
    this.view.dispatch({
      changes: { from, to: old.length - kept, insert: text.slice(from, text.length - kept) },
      annotations: cm.isolateHistory.of("full"),
    });
  }

  get line() {
    const state = this.view.state;
    return state.doc.lineAt(state.selection.main.head).number;
  }

  goTo(line, column = 1) {
    this.view.dispatch({ selection: { anchor: this.#place(line, column) }, scrollIntoView: true });
  }

  undo() {
    cm.undo(this.view);
  }

  redo() {
    cm.redo(this.view);
  }

  mark(found) {
    const ranges = found.flatMap(({ line, column, width, severity, reason, hint }) => {
      if (!line) return [];
      const to = this.#place(line, column + width);
      const from = Math.max(0, Math.min(this.#place(line, column), to - 1));
      const attributes = { title: [reason, hint].filter(Boolean).join("\n") };
      const mark = cm.Decoration.mark({ class: `cm-${severity}`, attributes });
      return from < to ? [mark.range(from, to)] : [];
    });
    this.view.dispatch({ effects: markMistakes.of(cm.Decoration.set(ranges, true)) });
  }

  /** The compiler counts characters from 1, and CodeMirror counts UTF-16 units from 0. */
  #place(line, column) {
    const doc = this.view.state.doc;
    const own = doc.line(Math.min(line, doc.lines));
    return own.from + [...own.text].slice(0, column - 1).join("").length;
  }

  #colour(stream) {
    if (stream.match(/#.*/)) return "comment";
    if (stream.match(/"(\\.|[^"\\])*"?/)) return "string";
    if (stream.match(/[-+]?\d[\d.]*/)) return "number";
    const word = stream.match(/[\p{L}_][\p{L}\d_]*/u)?.[0];
    if (!word) return stream.next() && null;
    const type = this.words.find((each) => each.label === word)?.type;
    return { keyword: "keyword", function: "atom", class: "atom" }[type] ?? null;
  }

  #complete(context) {
    const word = context.matchBefore(/[\p{L}_][\p{L}\d_]*/u);
    if (context.matchBefore(/#.*/) || !(word || context.explicit)) return null;
    const typed = word?.text.toLowerCase() ?? "";
    // A whole word is left alone, so that Enter after it begins a new line.
    if (!context.explicit && this.words.some((each) => each.label === typed)) return null;
    const options = this.words.filter((each) => each.label.startsWith(typed));
    return { from: word?.from ?? context.pos, options };
  }
}
