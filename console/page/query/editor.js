// The SQL editor. Its text is place.sql.
import { catalog } from "../catalog.js";
import { make } from "../dom.js";
import {
  Compartment, EditorView, acceptCompletion, autocompletion, bracketMatching, classHighlighter, closeCompletion, defaultKeymap,
  drawSelection, highlightSpecialChars, history, historyKeymap, keymap, lineNumbers, placeholder, searchKeymap, setDiagnostics,
  syntaxHighlighting, useLayoutEffect, useRef,
} from "../libraries.js";
import { amendTyped, place } from "../place.js";
import { sqlLanguage } from "./completion.js";

const language = new Compartment();
let view;

function createView(parent, onRun) {
  const run = () => {
    onRun();
    return true;
  };
  return new EditorView({
    parent,
    doc: place.sql,
    extensions: [
      EditorView.cspNonce.of(document.querySelector("script").nonce),
      EditorView.darkTheme.of(true),
      EditorView.contentAttributes.of({ "aria-label": "SQL" }),
      EditorView.lineWrapping,
      EditorView.updateListener.of(noteChange),
      // Tab only accepts a completion, so that it can still leave the editor.
      keymap.of([{ key: "Mod-Enter", run }, { key: "Tab", run: acceptCompletion }, ...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      placeholder("SELECT …   Ctrl+Enter runs the selection, or all"),
      language.of([]), autocompletion({ icons: false }), syntaxHighlighting(classHighlighter),
      lineNumbers(), history(), drawSelection(), bracketMatching(), highlightSpecialChars(),
    ],
  });
}

function noteChange(update) {
  if (!update.docChanged) return;
  const sql = update.state.doc.toString();
  if (sql === place.sql) return;
  place.sql = sql;
  // The editor takes no further change while it reports this one.
  queueMicrotask(() => amendTyped({}));
}

// Editor marks a mistake: { from, to, message } in its text, or null.
export function Editor({ database, mistake, onRun }) {
  const parent = useRef();
  useLayoutEffect(() => {
    view = createView(parent.current, onRun);
  }, []);
  useLayoutEffect(() => {
    const isShown = view.state.toText(place.sql).eq(view.state.doc);
    if (!isShown) view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: place.sql } });
  }, [place.sql]);
  useLayoutEffect(() => {
    view.dispatch({ effects: language.reconfigure(sqlLanguage(database)) });
  }, [catalog.databases, database]);
  useLayoutEffect(() => {
    view.dispatch(setDiagnostics(view.state, mistake ? [{ ...mistake, severity: "error" }] : []));
  }, [mistake?.from, mistake?.to, mistake?.message]);
  return make("div#sql", { ref: parent });
}

// textToRun is the selection, or else all. It starts at an offset of the editor's text.
export function textToRun() {
  closeCompletion(view); // Its list would cover the result.
  const { from, to, empty } = view.state.selection.main;
  return empty ? { sql: view.state.doc.toString(), offset: 0 } : { sql: view.state.sliceDoc(from, to), offset: from };
}

export function insert(text) {
  view.dispatch(view.state.replaceSelection(text), { scrollIntoView: true });
  view.focus();
}

export function moveCursor(position) {
  view.dispatch({ selection: { anchor: position }, scrollIntoView: true });
  view.focus();
}
