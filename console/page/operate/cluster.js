// The page of the shards, their replicas, and where the tables' rows lie.
import { make } from "../dom.js";
import { count, counted, duration, engineName, moment, size, sum } from "../format.js";
import { router, shortName } from "../overview.js";
import { bar, empty, listing, panel, state, useFirst } from "../parts.js";
import { link } from "../place.js";
import { rowsText, shardColumns, skew, spread, totalRows } from "../rows_by_shard.js";

export const tableLink = (table) => link("a", { page: "table", database: table.database, table: table.name }, {}, shortName(table));

// current withholds a state that the router can no longer confirm.
export const current = (colour, words) => (router.failure ? state("idle", "unknown") : state(colour, words));

const tableColumns = [
  ["Table", "", (table) => [tableLink(table), " ", table.adopted && make("span.tag", "adopted")]],
  ["Placement", "prose", (table) => [table.in_files ? "in files" : make("code", table.placement), table.fault && make("p.error", table.fault)]],
  ["Rows", "number", (table) => totalRows(table)?.toLocaleString("en-US") ?? "unknown"],
  ["Spread", "number", spread],
  ["By shard", "", shardColumns],
];

// rowsOn counts every table but the replicated ones, whose copies would hide a skew.
function rowsOn(shard, tables) {
  const counts = tables.filter((table) => !table.copied).flatMap((table) => table.parts).filter((part) => part.shard === shard.name).map((part) => part.rows);
  return counts.some((n) => n < 0) ? -1 : sum(counts);
}

export function Cluster() {
  const { overview } = router;
  const { shards, tables } = overview;
  const rows = shards.map((shard) => rowsOn(shard, tables));
  const [shown, more] = useFirst(tables.toSorted((a, b) => totalRows(b) - totalRows(a)));
  const figures = {
    clients: count(overview.connections),
    running: count(overview.statements.filter((statement) => statement.state === "running").length),
    queued: count(overview.waiting),
    "memory budget": size(overview.memory),
    spilled: size(overview.spilled),
  };
  return make("div.stack",
    make("dl#figures", Object.entries(figures).map(([name, value]) => make("div.panel", make("dt", name), make("dd", value)))),
    panel("#shards", "Shards", make("span#skew.quiet", { title: "The fullest shard's rows over the mean, without replicated tables" }, skew(rows)),
      make("ul.cards", shards.map((shard, i) => shardCard(shard, rows[i], Math.max(...rows, 1))))),
    panel("#tables", "Tables", overview.counted && make("span.quiet", `counted at ${moment(overview.counted)}`),
      tables.length > 0 ? listing(tableColumns, shown, (table) => ({ key: shortName(table), "data-name": shortName(table) })) : empty("None counted yet."), more));
}

function shardCard(shard, rows, most) {
  const [colour, words] = !shard.down ? ["good", "up"] : shard.readable ? ["warn", "on a replica"] : ["bad", "down"];
  return make("li", { key: shard.name },
    make("div.line", make("b", shard.name), make("span.engine", { class: shard.engine }, engineName(shard.engine)), make("span.end", current(colour, words))),
    bar(Math.max(rows, 0) / most, shard.engine),
    make("div.line.quiet", make("span", rowsText(rows)), make("span.end", `${counted(shard.lent, "connection")} in use`)),
    shard.down && make("p.error", shard.down),
    (shard.replicas ?? []).map(replicaLines));
}

function replicaLines({ address = "", lag, left_out: leftOut }) {
  const [colour, words] = leftOut ? ["warn", "left out"] : lag > 0 ? ["warn", `${duration(lag)} behind`] : ["good", "in step"];
  return make("div.replica",
    make("div.line", make("span.quiet", `replica ${address}`), make("span.end", current(colour, words))),
    leftOut && make("p.quiet", leftOut));
}
