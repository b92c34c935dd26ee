// The page for running SQL: the editor, and what came of each statement.
import { make } from "../dom.js";
import { count, counted, duration, joined } from "../format.js";
import { h, useMemo } from "../libraries.js";
import { router } from "../overview.js";
import { Action, Copy, empty, errorLine, panel, state, tab, useFirst } from "../parts.js";
import { address, amend, draftFitsLink, place } from "../place.js";
import { Graph, StatementStages } from "../stages.js";
import { ResultChart } from "./chart.js";
import { Editor, moveCursor } from "./editor.js";
import { errorPlace } from "./error_place.js";
import { Grid } from "./grid.js";
import { download, run, startRun, stopRun } from "./run.js";

export function Query() {
  const { connection } = router.overview;
  const last = run.results.at(-1);
  const mistake = useMemo(() => mistakeOf(last), [last, place.sql]);
  return make("div#query.stack", { hidden: place.page !== "query" },
    make("section#editor.panel",
      make("div.heading",
        make("span#connection.line",
          make("span.tag", { title: "The current database" }, connection.database || "no database"),
          connection.in_transaction && !connection.lost && state("warn", "transaction open")),
        make("span.actions",
          draftFitsLink() && h(Copy, { id: "link", text: () => new URL(address(), location).href }, "Copy link"),
          !run.ended && h(Action, { id: "stop", class: "stop", act: stopRun }, "Stop"),
          make("button#explain", { "aria-disabled": !run.ended, onClick: () => startRun(true) }, "Explain"),
          make("button#run.primary", { "aria-disabled": !run.ended, onClick: () => startRun(false), title: "Ctrl+Enter" }, "Run"))),
      errorLine(connection.lost && lossOf(connection)),
      h(Editor, { database: connection.database, mistake, onRun: () => startRun(false) })),
    run.results.length + Boolean(run.running) + run.skipped > 1 && h(Script),
    outcome(mistake));
}

function lossOf(connection) {
  const transaction = connection.in_transaction ? " Its transaction was rolled back." : "";
  return `The connection has ended, with its settings and temporary tables.${transaction}`;
}

// mistakeOf gives the place of a statement's error, for as long as the editor has the statement where it was.
function mistakeOf(result) {
  const start = run.offset + result?.at;
  if (!result?.error || !result.sql || !place.sql.startsWith(result.sql, start)) return null;
  const [from, to] = errorPlace(result.sql, result.error);
  return { from: start + from, to: start + to, message: result.error };
}

// pickedNumber counts from 0. Unless the user has picked a result, it is the last, or one past that for a running statement.
function pickedNumber() {
  const chosen = Number(place.result) - 1;
  if (run.results[chosen]) return chosen;
  return run.ended ? run.results.length - 1 : run.results.length;
}

function summary(result) {
  if (result.error) return "failed";
  if (run.explains) return "planned, not run";
  // COMMIT, SET and the like reach no table, and a count of 0 would read as a loss.
  if (!result.columns) return result.statement || result.count > 0 ? `${counted(result.count, "row")} changed` : "done";
  if (result.capped) return `the first ${counted(result.rows.length, "row")}`;
  return result.rows.length < result.count ? `the first ${count(result.rows.length)} of ${counted(result.count, "row")}` : counted(result.count, "row");
}

function Script() {
  const picked = pickedNumber();
  const [shown, more] = useFirst(run.results);
  const entry = (statement, i, mark, words) =>
    make("button.entry", { key: i, "aria-pressed": i === picked, onClick: () => amend({ result: String(i + 1), sort: "" }) },
      state(mark, count(i + 1)), make("code", statement.sql.slice(0, 300)), make("span.outcome", words),
      make("span.quiet.number", duration(statement.milliseconds)));
  const facts = joined(`${count(run.results.length)} ended`, run.skipped > 0 && `${counted(run.skipped, "statement")} after the error did not run`);
  return panel("#script", "Statements", make("span.quiet", facts), make("div.scroll",
    shown.map((result, i) => entry(result, i, result.error ? "bad" : "good", summary(result))),
    more,
    run.running && entry(run.running, run.results.length, "warn", "running")));
}

function outcome(mistake) {
  const number = pickedNumber();
  const result = run.results[number];
  const hasRows = Boolean(result?.columns) && !run.explains;
  const show = ["chart", "stages"].includes(place.show) ? place.show : "";
  const showTab = (name, words) => tab(`show-${name || "rows"}`, words, show === name, () => amend({ show: name }));
  const status = result
    ? joined(summary(result), duration(result.milliseconds))
    : !run.ended && joined(router.failure ? "no answer" : "running", run.running && duration(run.running.milliseconds));
  return make("section#result.panel", { "aria-busy": !run.ended, "data-run": run.number },
    make("div.heading",
      result && !run.explains ? make("span.tabs", showTab("", "Rows"), showTab("chart", "Chart"), showTab("stages", "Stages")) : make("h2", "Result"),
      make("span#summary.quiet.end", { role: run.ended ? "status" : undefined }, status),
      hasRows && make("span.actions", ["csv", "json"].map((format) =>
        h(Action, { id: `download-${format}`, title: "Download all rows", act: () => download(number, format) }, `↓ ${format.toUpperCase()}`)))),
    errorLine(run.refusal),
    downloadNote(),
    result && notes(result, result === run.results.at(-1) && mistake, show),
    result ? body(result, show) : waiting());
}

function waiting() {
  const id = run.running?.statement;
  if (id) return h(StatementStages, { key: id, id, brief: true });
  return !run.refusal && empty(run.ended ? "Rows appear here." : "Running…");
}

function body(result, show) {
  if (run.explains) return !result.error && h(Explained, { key: `${run.number} ${result.at}`, result });
  if (show === "stages") {
    const id = result.statement;
    return id ? h(StatementStages, { key: id, id, brief: true }) : empty("This statement has no stages to show.");
  }
  if (!result.columns) return !result.error && empty(summary(result) === "done" ? "Done." : `Done: ${summary(result)}.`);
  if (show === "chart") return result.rows.length > 0 ? h(ResultChart, result) : empty("There are no rows to draw.");
  return h(Grid, { key: `${run.number} ${result.at}`, columns: result.columns, rows: result.rows, sort: place.sort, setSort: (sort) => amend({ sort }) });
}

function Explained({ result }) {
  const plan = useMemo(() => JSON.parse(result.rows[0][0]), [result]);
  return h(Graph, { plan });
}

function notes(result, mistake, show) {
  const isCut = Boolean(result.columns) && result.rows.length < result.count;
  const line = mistake && place.sql.slice(0, mistake.from).split("\n").length;
  const words = [
    result.error && result.was_in_transaction && (result.in_transaction ? "The transaction is still open." : "The transaction has ended."),
    !result.error && !result.was_in_transaction && /^(commit|rollback)\b/i.test(result.sql) && "No transaction was open.",
    isCut && show === "chart" && "The chart has only the first rows. Group them in the query to draw all.",
    isCut && show === "" && place.sort && "Only the rows shown are sorted. Add ORDER BY to the query to sort all.",
    ...(result.warnings ?? []).map((warning) => `Warning: ${warning}`),
  ];
  return make("div.notes",
    result.error && make("div.failure", errorLine(result.error),
      mistake && make("button#to-error", { onClick: () => moveCursor(mistake.from) }, `Go to line ${line}`)),
    words.filter(Boolean).map((text) => make("p.note", text)));
}

function downloadNote() {
  const { download: file } = router.overview;
  if (!file || (file.ended && sessionStorage.downloadedRun !== String(run.number))) return null;
  if (file.error) return errorLine(`The download failed, and any file is incomplete: ${file.error}`);
  return make("p#download.note", file.ended
    ? `Downloaded ${counted(file.rows, "row")}.`
    : [`Downloading: ${counted(file.rows, "row")} so far. `, h(Action, { class: "stop", act: stopRun }, "Stop")]);
}
