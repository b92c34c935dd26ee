// The header and the side: shards, pipelines and tables.
import { bar, byId, count, counted, duration, engineNames, make, size, titled } from "./dom.js";

const sum = (numbers) => numbers.reduce((total, n) => total + Math.max(n, 0), 0);

// skew is the fullest shard over the mean. It is unknown while a shard has not answered.
function skew(rows) {
  const known = rows.length > 1 && sum(rows) > 0 && rows.every((n) => n >= 0);
  return known ? (Math.max(...rows) * rows.length) / sum(rows) : null;
}

const skewText = (ratio) => (ratio ? `skew ${ratio.toFixed(2)}×` : "");

export function showCluster(overview) {
  const { shards } = overview;
  const tables = overview.tables ?? [];
  showHeader(overview);
  const spread = tables.filter((table) => table.spread && table.rows?.some((n) => n >= 0));
  const rows = shards.map((_, i) => (spread.some((table) => table.rows[i] < 0) ? -1 : sum(spread.map((table) => table.rows[i]))));
  byId("skew").textContent = skewText(skew(rows));
  byId("skew").title = "The fullest shard's rows over the mean, among tables that are spread";
  byId("shards").replaceChildren(...shards.map((shard, i) => shardItem(shard, rows[i], Math.max(...rows, 1))));
  byId("tables").replaceChildren(...tables.map((table) => tableItem(table, shards)));
  byId("pipelines-panel").hidden = !overview.pipelines;
  byId("pipelines").replaceChildren(...(overview.pipelines ?? []).map(pipelineItem));
}

function showHeader(overview) {
  byId("database").textContent = overview.database;
  byId("account").textContent = `${overview.user} · ${overview.role}`;
  byId("account").title = `Kintsugi ${overview.version}`;
  const figures = {
    clients: count(overview.connections),
    running: count((overview.statements ?? []).filter((statement) => statement.state === "running").length),
    queued: count(overview.waiting),
    "memory budget": size(overview.memory),
    spilled: size(overview.spilled),
  };
  byId("figures").replaceChildren(...Object.entries(figures).map(([name, value]) => make("div", make("dt", name), make("dd", value))));
}

function shardItem(shard, rows, most) {
  const [state, words] = !shard.down ? ["good", "up"] : shard.readable ? ["warn", "on a replica"] : ["bad", "down"];
  return make("li",
    make("div.line", make("b", shard.name), make(`span.engine.${shard.engine}`, engineNames[shard.engine]), make(`span.state.${state}.end`, words)),
    bar(Math.max(rows, 0) / most, shard.engine),
    make("div.line.quiet", make("span", rows < 0 ? "rows unknown" : counted(rows, "row")), make("span.end", `${counted(shard.lent, "connection")} in use`)),
    shard.down && make("p.error", shard.down),
    (shard.replicas ?? []).map((replica) => [
      make("div.line.quiet", make("span", `replica ${replica.address ?? ""}`),
        replica.left_out ? make("span.state.warn.end", "left out") : make("span.state.good.end", `lag ${duration(replica.lag)}`)),
      replica.left_out && make("p.quiet", replica.left_out),
    ]).flat());
}

function tableItem(table, shards) {
  const rows = table.rows ?? [];
  const most = Math.max(...rows, 1);
  const columns = rows.map((n, i) => {
    const column = make(`i.${n < 0 ? "none" : shards[i].engine}`);
    column.style.height = `${Math.max((100 * n) / most, 8)}%`;
    return titled(column, `${shards[i].name}: ${n < 0 ? "no count" : counted(n, "row")}`);
  });
  const total = table.copied ? Math.max(...rows) : sum(rows);
  const known = table.spread ? rows.every((n) => n >= 0) : rows.some((n) => n >= 0);
  return make("li.table",
    make("div",
      make("div.line", make("b", table.name), table.adopted && make("span.tag", "adopted"), make("span.end", rows.length > 0 && known && count(total))),
      make("div.line.quiet", titled(make("code", table.placement), table.placement), make("span.end", table.spread && skewText(skew(rows)))),
      table.fault && make("p.error", table.fault)),
    make("span.columns", columns));
}

function pipelineItem(pipeline) {
  const state = { streaming: "good", stopped: "bad" }[pipeline.state] ?? "warn";
  return make("li",
    make("div.line", make("b", pipeline.name), make(`span.state.${state}.end`, pipeline.state)),
    make("div.line.quiet", make("span", `${counted(pipeline.changes, "row")} applied`),
      make("span.end", pipeline.lag === null ? "lag unknown" : `lag ${duration(pipeline.lag)}`)),
    state !== "good" && pipeline.last_error && make("p.error", pipeline.last_error));
}
