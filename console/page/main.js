// Signing in, polling, the SQL box and the list of statements.
import { showCluster } from "./cluster.js";
import { byId, count, counted, duration, make, titled } from "./dom.js";
import { showNoPlan, showPlan } from "./graph.js";

const pollInterval = 1000;
const unreachable = "The router does not answer.";

let engines = {};
// shown is the statement whose stages are drawn, and live says that it is still running.
let shown = { id: null, live: false };

// call throws an Error with the router's own words.
async function call(method, path, body, signal) {
  const response = await fetch(`api/${path}`, {
    method, signal, body: body && JSON.stringify(body), headers: { Authorization: `Bearer ${sessionStorage.token}` },
  }).catch(() => {
    throw new Error(signal?.aborted ? "Stopped. The connection was reset, with its settings and any transaction." : unreachable);
  });
  const answer = await response.json();
  if (response.status === 401 && sessionStorage.token) leave();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// leave loads the page anew, so that nothing of one account stays for the next.
function leave() {
  sessionStorage.clear();
  location.reload();
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
    byId("offline").textContent = "";
  } catch (error) {
    byId("offline").textContent = error.message;
  }
  setTimeout(poll, pollInterval);
}

async function refresh() {
  const overview = await call("GET", "overview");
  engines = Object.fromEntries([["router", "duckdb"], ...overview.shards.map((shard) => [shard.name, shard.engine])]);
  showCluster(overview);
  showStatements(overview.statements ?? []);
  if (shown.live) await inspect(shown.id);
}

// showStatements keeps the rows that have not changed, and so the focus.
function showStatements(statements) {
  const list = byId("statements");
  const ended = (statement) => ["done", "failed"].includes(statement.state);
  const known = new Map([...list.children].map((row) => [row.dataset.ended, row]));
  const rows = statements.sort((a, b) => ended(a) - ended(b)).map((statement) => {
    const row = known.get(statement.id) ?? statementRow(statement);
    if (ended(statement)) row.dataset.ended = statement.id;
    row.classList.toggle("picked", statement.id === shown.id);
    return row;
  });
  if (rows.length !== list.children.length || rows.some((row, i) => row !== list.children[i])) list.replaceChildren(...rows);
}

function statementRow(statement) {
  const state = { done: "good", failed: "bad" }[statement.state] ?? "warn";
  const row = make("tr",
    make("td", titled(make(`span.state.${state}`, statement.state), statement.error ?? "")),
    make("td.quiet", new Date(statement.began).toLocaleTimeString("en-GB")),
    make("td", statement.user),
    make("td.wide", make("button", statement.sql)),
    make("td.number", count(statement.rows)),
    make("td.number", duration(statement.milliseconds)));
  row.onclick = () => inspect(statement.id).catch((error) => showNoPlan(error.message));
  return row;
}

async function inspect(id) {
  const again = shown.id === id;
  shown = { id, live: false };
  const statement = await call("GET", `statements/${encodeURIComponent(id)}`);
  if (shown.id !== id) return statement;
  shown.live = ["running", "queued"].includes(statement.state);
  byId("about").textContent = [
    statement.id, statement.state, duration(statement.milliseconds), statement.queued >= 1 && `${duration(statement.queued)} queued`,
    statement.retries > 0 && `retried ${statement.retries}×`, statement.hedged && "hedged",
  ].filter(Boolean).join(" · ");
  if (statement.plan) showPlan(statement.plan, engines, again);
  else showNoPlan("This statement has no stages to show.");
  const typed = statement.sql === byId("sql").value.trim();
  byId("subject").replaceChildren(make("div", !typed && make("pre", statement.sql), statement.error && make("p.error", statement.error)));
  return statement;
}

function showResult(outcome) {
  const cell = (tag, column, text) => make(column.number ? `${tag}.number` : tag, text ?? make("span.null", "NULL"));
  const columns = outcome.columns ?? [];
  const rows = outcome.rows ?? [];
  byId("result").replaceChildren(make("div",
    outcome.error && make("p.error", outcome.error),
    outcome.reset && make("p.quiet", "The connection was reset, with its settings and any transaction."),
    columns.length > 0 && make("table",
      make("thead", make("tr", columns.map((column) => cell("th", column, column.name)))),
      make("tbody", rows.map((row) => make("tr", row.map((text, i) => cell("td", columns[i], text))))))));
  const what = outcome.error ? "failed" : columns.length === 0 ? "done" : `${outcome.cut ? "the first " : ""}${counted(rows.length, "row")}`;
  byId("summary").textContent = `${what} · ${duration(outcome.milliseconds)}`;
}

async function submit(explain) {
  const sql = byId("sql").value.trim();
  if (!sql || byId("run").disabled) return;
  const controller = new AbortController();
  const setBusy = (busy) => {
    byId("run").disabled = byId("explain").disabled = busy;
    byId("stop").hidden = !busy;
  };
  byId("stop").onclick = () => controller.abort();
  byId("summary").textContent = "running…";
  setBusy(true);
  try {
    const outcome = await call("POST", "sql", { sql, explain }, controller.signal);
    if (explain && !outcome.error) {
      shown = { id: null, live: false };
      showPlan(outcome.plan, engines);
      byId("subject").replaceChildren();
      byId("about").textContent = "planned, not run";
      byId("summary").textContent = "";
      return;
    }
    showResult(outcome);
    const statement = outcome.statement && (await inspect(outcome.statement).catch(() => null));
    if (statement?.writes && !outcome.error && !outcome.columns) byId("result").append(make("p.empty", `${counted(statement.rows, "row")} changed.`));
  } catch (error) {
    byId("summary").textContent = "";
    byId("result").replaceChildren(make("p.error", error.message));
  } finally {
    setBusy(false);
  }
}

function enter() {
  byId("sign-in").hidden = Boolean(sessionStorage.token);
  byId("console").hidden = !sessionStorage.token;
  if (sessionStorage.token) poll();
}

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  try {
    sessionStorage.token = (await call("POST", "session", { user: byId("user").value, password: byId("password").value })).token;
    byId("password").value = "";
    enter();
  } catch (error) {
    byId("refusal").textContent = error.message;
  }
};
byId("sign-out").onclick = () => call("DELETE", "session").finally(leave);
byId("run").onclick = () => submit(false);
byId("explain").onclick = () => submit(true);
byId("sql").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(false);
};
enter();
