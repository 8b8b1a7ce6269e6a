// Puts CodeMirror in the place of a textarea, which goes on holding the text.
import * as cm from "./codemirror.min.js";
import { completionFrom } from "./editor-completion.js";

const CHECK_AFTER_MS = 400;

// The library's own marks are images in data: addresses, which the page's policy blocks.
const THEME = cm.EditorView.theme({
  "&": { maxHeight: "70vh", border: "1px solid var(--stopped)", borderRadius: "7px" },
  "&.cm-focused": { outline: "2px solid var(--link)" },
  ".cm-scroller": { overflow: "auto", borderRadius: "7px", fontFamily: "ui-monospace, monospace" },
  ".cm-content, .cm-gutter": { minHeight: "22em" },
  ".cm-content": { caretColor: "var(--text)" },
  ".cm-gutters": { color: "var(--quiet)", background: "var(--wash)", border: "none" },
  ".cm-tooltip, .cm-panels": { color: "var(--text)", background: "var(--card)" },
  ".cm-lintRange-error": { backgroundImage: "none", textDecoration: "underline wavy var(--bad)" },
  ".cm-lint-marker-error": { content: "normal", background: "var(--bad)", borderRadius: "50%", scale: "0.7" },
});

const COLOURS = cm.HighlightStyle.define([
  { tag: cm.tags.propertyName, color: "var(--link)" },
  { tag: cm.tags.string, color: "var(--good)" },
  { tag: cm.tags.comment, color: "var(--quiet)", fontStyle: "italic" },
]);

// Left to type over coloured text, Chromium keeps the colour in a style attribute, and then reports that as a violation.
const TYPING_OVER = cm.EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== "insertText" || !data || state.selection.main.empty) return false;
    view.dispatch(cm.insertBracket(state, data) ?? state.update(state.replaceSelection(data), { userEvent: "input.type" }));
    return true;
  },
});

// `check` gives the mistakes in the textarea, each with its line.
export function mountEditor(textarea, { model, schemaAddress, check }) {
  let complete = null;

  async function completions(context) {
    complete ??= await fetch(schemaAddress).then(
      async (response) => (response.ok ? completionFrom(await response.json(), model) : null),
      () => null,
    );
    return complete?.(context) ?? null;
  }

  async function diagnostics({ state: { doc } }) {
    return (await check()).map(({ line, message }) => {
      const { from, to, text } = doc.line(Math.min(line, doc.lines));
      return { from: from + text.search(/\S|$/), to, severity: "error", message };
    });
  }

  // In a shadow root the library adopts its styles, and needs no inline <style>, which the page's policy forbids.
  const host = Object.assign(document.createElement("div"), { className: "source" });
  textarea.parentElement.after(host);
  const root = host.attachShadow({ mode: "open" });
  const view = new cm.EditorView({
    doc: textarea.value,
    root,
    parent: root,
    extensions: [
      cm.yaml(),
      cm.lineNumbers(),
      cm.history(),
      cm.closeBrackets(),
      cm.bracketMatching(),
      cm.syntaxHighlighting(COLOURS),
      cm.autocompletion({ override: [completions], icons: false }),
      cm.linter(diagnostics, { delay: CHECK_AFTER_MS }),
      cm.lintGutter(),
      cm.keymap.of([{ key: "Tab", run: cm.acceptCompletion }, cm.indentWithTab]),
      cm.keymap.of([...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap, ...cm.lintKeymap]),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": "YAML" }),
      cm.EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged) return;
        textarea.value = state.doc.toString();
        textarea.dispatchEvent(new Event("input", { bubbles: true }));
      }),
      TYPING_OVER,
      THEME,
    ],
  });
  textarea.parentElement.hidden = true;

  return {
    setText: (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } }),
    goToLine(line) {
      const { doc } = view.state;
      view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).to }, scrollIntoView: true });
      view.focus();
    },
  };
}
