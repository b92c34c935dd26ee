// Signing in, and the frame around the pages.
import { call } from "./api.js";
import { make, mount } from "./dom.js";
import { counted, moment } from "./format.js";
import { h, useEffect, useState } from "./libraries.js";
import { Cluster } from "./operate/cluster.js";
import { isUnderWay } from "./operate/moves.js";
import { Operations } from "./operate/operations.js";
import { Statements } from "./operate/statements.js";
import { poll, router } from "./overview.js";
import { Reader, errorLine, state } from "./parts.js";
import { link, place, restorePlace } from "./place.js";
import { Query } from "./query/query.js";
import { followRun } from "./query/run.js";
import { Side } from "./query/side.js";
import { Table } from "./query/table.js";

const brand = () => make("h1", make("img", { src: "icon.svg", alt: "" }), "Kintsugi");

function SignIn() {
  const [refusal, setRefusal] = useState(sessionStorage.notice);
  const onSubmit = async (event) => {
    event.preventDefault();
    const login = Object.fromEntries(new FormData(event.target));
    try {
      sessionStorage.token = (await call("POST", "session", login)).token;
    } catch (error) {
      setRefusal(error.message);
      return;
    }
    sessionStorage.user = login.user;
    sessionStorage.removeItem("notice");
    enter();
  };
  return make("form#sign-in.panel", { onSubmit }, brand(),
    make("label", "User", make("input#user", { name: "user", defaultValue: sessionStorage.user ?? "root", autocomplete: "username", required: true })),
    make("label", "Password", make("input#password", { name: "password", type: "password", autocomplete: "current-password" })),
    make("button.primary", "Sign in"),
    errorLine(refusal));
}

// signOut loads the page anew, so that nothing of one account stays on show for the next.
async function signOut() {
  if (router.overview?.connection.in_transaction && !confirm("Signing out rolls back the open transaction.")) return;
  await call("DELETE", "session").catch(() => {}); // A session that is not ended here expires.
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  location.reload();
}

// health names the worst that is known, and the page that says more.
function health({ shards, operations }) {
  if (router.failure) return ["bad", "no answer", "cluster"];
  const down = shards.filter((shard) => shard.down);
  const failing = (operations?.pipelines ?? []).filter((pipeline) => ["stopped", "retrying"].includes(pipeline.state));
  const leftOut = shards.flatMap((shard) => shard.replicas ?? []).filter((replica) => replica.left_out);
  const moves = operations?.moves ?? [];
  if (down.length > 0) return ["bad", `${counted(down.length, "shard")} down`, "cluster"];
  if (failing.length > 0) return ["bad", `${counted(failing.length, "pipeline")} failing`, "operations"];
  if (moves.some((move) => move.state === "failed")) return ["bad", "a move has failed", "operations"];
  if (leftOut.length > 0) return ["warn", `${counted(leftOut.length, "replica")} left out`, "cluster"];
  if (moves.some(isUnderWay)) return ["warn", "moving rows", "operations"];
  return ["good", `${counted(shards.length, "shard")} up`, "cluster"];
}

function header(overview) {
  const current = place.page === "table" ? "query" : place.page;
  const entry = (page, ...words) => link(`a#to-${page}`, { page }, { "aria-current": page === current ? "page" : undefined }, ...words);
  const running = router.failure ? 0 : overview.statements.filter((statement) => statement.state === "running").length;
  const [colour, words, page] = health(overview);
  return make("header", brand(),
    make("nav",
      entry("query", "Query"),
      entry("statements", "Statements", running > 0 && make("span.badge", { title: "running" }, running)),
      entry("cluster", "Cluster"),
      overview.operations && entry("operations", "Operations")),
    link("a#health", { page }, {}, state(colour, words)),
    make("span#account.quiet", { title: `Kintsugi ${overview.version}` }, `${overview.user} · ${overview.role}`),
    make("button#sign-out", { onClick: signOut }, "Sign out"));
}

function alarms(overview) {
  const stuck = overview?.operations?.stuck_writes;
  return make("div#alarms", { role: "alert" },
    router.failure && make("p#offline", router.failure, router.heard && ` What you see is from ${moment(router.heard)}.`),
    !router.failure && overview?.draining && make("p", "The router is stopping, and takes no new work."),
    stuck > 0 && make("p", `${counted(stuck, "write")} cannot be recovered without an admin; see the router's log, and CALL kintsugi_settle.`));
}

const operatorPages = { statements: Statements, cluster: Cluster, operations: Operations };

function Console() {
  const { overview } = router;
  const { page } = place;
  const title = page === "table" ? place.table : page[0].toUpperCase() + page.slice(1);
  useEffect(() => {
    document.title = `${title} · Kintsugi`;
  }, [title]);
  if (!overview) return alarms();
  return make("div#console", { class: router.failure && "stale" }, header(overview), alarms(overview),
    // The editor stays in the page while it is hidden, with its cursor and what can be undone.
    make("div#workbench", { hidden: page in operatorPages }, h(Side),
      make("main", h(Query), page === "table" && h(Table, { key: JSON.stringify([place.database, place.table]) }))),
    page in operatorPages && make("main#page", h(operatorPages[page])),
    h(Reader));
}

function enter() {
  restorePlace();
  mount(Console);
  poll();
  followRun();
}

if (sessionStorage.token) enter();
else mount(SignIn);
