// Small parts that several pages use.
import { make, redraw } from "./dom.js";
import { count } from "./format.js";
import { Fragment, h, useEffect, useRef, useState } from "./libraries.js";
import { refresh } from "./overview.js";

export const panel = (selector, title, aside, ...children) =>
  make(`section${selector}.panel`, make("div.heading", make("h2", title), aside), ...children);

export const empty = (words) => make("p.empty", words);

export const errorLine = (message) => message && make("p.error", { role: "alert" }, message);

// state is a word with a dot whose colour is good, warn, bad or idle.
export const state = (colour, words) => make(`span.state.${colour}`, words);

export const bar = (share, colour) => make("span.bar", make("i", { class: colour, style: { width: `${Math.min(100 * share, 100)}%` } }));

export const tab = (id, words, isPicked, onClick) => make("button.tab", { id, "aria-pressed": isPicked, onClick }, words);

export function choice(id, label, value, options, choose) {
  return make("label.choice", label,
    make("select", { id, value, onChange: (event) => choose(event.target.value) },
      options.map(([option, words]) => make("option", { value: option }, words))));
}

// listing is a table whose rows become cards on a narrow screen. A column is [heading, class, function from item to cell].
export function listing(columns, items, propertiesOf) {
  return make("table.listing",
    make("thead", make("tr", columns.map(([heading, style]) => make("th", { class: style, scope: "col" }, heading)))),
    make("tbody", items.map((item) => make("tr", propertiesOf(item),
      columns.map(([heading, style, cell]) => make("td", { class: style, "data-heading": heading }, cell(item)))))));
}

// useFirst gives the start of a long list, and a button that shows more of it.
export function useFirst(items, step = 200) {
  const [most, setMost] = useState(step);
  const left = items.length - most;
  return [items.slice(0, most), left > 0 && make("button.more", { onClick: () => setMost(most + step) }, `Show more (${count(left)} left)`)];
}

// useAnswer gives { answer } or { failure } once a request has ended. The request ends with its component.
export function useAnswer(request, dependencies) {
  const [outcome, setOutcome] = useState({});
  useEffect(() => {
    const controller = new AbortController();
    request(controller.signal)
      .then((answer) => ({ answer }), (error) => ({ failure: error.message }))
      .then((next) => controller.signal.aborted || setOutcome(next));
    return () => controller.abort();
  }, dependencies);
  return outcome;
}

// Action is a button for one request, with its failure beside it. It is never disabled, as that would take the focus.
export function Action({ act, children, ...properties }) {
  const [{ busy, failure }, setOutcome] = useState({});
  const onClick = async () => {
    if (busy) return;
    setOutcome({ busy: true });
    setOutcome(await act().then(() => ({}), (error) => ({ failure: error.message })));
    refresh();
  };
  return h(Fragment, null, make("button", { ...properties, "aria-disabled": Boolean(busy), onClick }, children), errorLine(failure));
}

// Copy puts what text() gives on the clipboard.
export function Copy({ text, children = "Copy", ...properties }) {
  const [outcome, setOutcome] = useState("");
  const onClick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      setOutcome("Copied");
    } catch {
      setOutcome("The browser refused; copy it by hand");
    }
  };
  return make("button.copy", { ...properties, onClick, onBlur: () => setOutcome(""), "aria-live": "polite" }, outcome || children);
}

// sqlText shows all of a statement.
export const sqlText = (sql) => make("div.sql-text", make("pre", { tabIndex: 0 }, sql), h(Copy, { text: () => sql }));

let reading = null;

export function readWhole(title, text) {
  reading = { title, text };
  redraw();
}

// Reader is the dialog of readWhole.
export function Reader() {
  const dialog = useRef();
  useEffect(() => {
    if (reading) dialog.current.showModal();
  }, [reading]);
  const onClose = () => {
    reading = null;
    redraw();
  };
  return make("dialog#reader.panel", { ref: dialog, onClose, "aria-label": reading?.title }, reading && [
    make("div.heading", make("h2", reading.title),
      make("span.actions", h(Copy, { text: () => reading.text }), make("button.close", { onClick: () => dialog.current.close() }, "Close"))),
    make("pre", { tabIndex: 0 }, reading.text),
  ]);
}
