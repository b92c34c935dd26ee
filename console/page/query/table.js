// The page of one table or view: its columns, keys, placement and first rows.
import { ask, quoteName } from "../api.js";
import { catalog, sqlName } from "../catalog.js";
import { make } from "../dom.js";
import { counted, joined } from "../format.js";
import { h, useState } from "../libraries.js";
import { placedTable, router, shortName } from "../overview.js";
import { bar, empty, errorLine, panel, sqlText, useAnswer } from "../parts.js";
import { link, place } from "../place.js";
import { rowsText, spread, totalRows } from "../rows_by_shard.js";
import { Grid } from "./grid.js";

const previewRows = 100;

export function Table() {
  const table = catalog.databases?.get(place.database)?.get(place.table);
  if (!table) return make("div.panel", empty(catalog.databases ? `You can see no table ${place.database}.${place.table}.` : "Loading…"));
  const placed = placedTable(table);
  const rows = placed ? totalRows(placed) : null;
  const sql = `SELECT *\nFROM ${sqlName(table.database)}.${sqlName(table.name)}\nLIMIT ${previewRows}`;
  return make("div#table.stack",
    make("div.title",
      make("h2", make("span.quiet", `${table.database}.`), table.name),
      make("span.quiet", joined(table.isView ? "view" : placed?.adopted ? "adopted table" : "table", rows !== null && counted(rows, "row"))),
      link("a.button.end", { page: "query", sql }, {}, "Query it")),
    make("div.pair",
      panel("#columns", "Columns", null, columnList(table.columns)),
      make("div.stack", table.isView ? h(Definition, { table }) : [
        panel("#placement", "Placement", placed && make("span.quiet", spread(placed)), placed ? placement(placed) : empty("Counting…")),
        panel("#keys", "Keys", null, table.keys.length > 0 ? make("ul.items", table.keys.map(keyItem)) : empty("None.")),
      ])),
    h(Preview, { table }));
}

const quotedName = (table) => `${quoteName(table.database)}.${quoteName(table.name)}`;

const columnList = (columns) => make("div.scroll", { tabIndex: 0 }, make("table", make("tbody", columns.map((column) => make("tr",
  make("td", column.name, " ", column.isPrimary && make("span.tag", "key")),
  make("td", make("code", column.type)),
  make("td.quiet", column.nullable ? "" : "not null"))))));

function keyItem({ kind, name, columns, parent }) {
  return make("li",
    make("div", make("span.quiet", kind === "primary key" ? `${kind} ` : `${kind} ${name} `), make("code", `(${columns.join(", ")})`),
      parent && [" → ", link("a", { page: "table", database: parent.database, table: parent.name }, {}, shortName(parent))]));
}

function placement(placed) {
  if (placed.in_files) return empty("It is read from files, and lies on no shard.");
  const most = Math.max(...placed.parts.map((part) => part.rows), 1);
  const engineOf = (name) => router.overview.shards.find((shard) => shard.name === name)?.engine;
  return make("div.padded", make("code", placed.placement), errorLine(placed.fault),
    make("div.parts", placed.parts.map(({ shard, rows }) =>
      [make("span", shard), bar(Math.max(rows, 0) / most, engineOf(shard)), make("span.number", rowsText(rows))])));
}

function Definition({ table }) {
  const { answer, failure } = useAnswer((signal) => ask([`SHOW CREATE VIEW ${quotedName(table)}`], signal), [table]);
  return panel("#definition", "Definition", null, answer ? sqlText(answer[0].rows[0][1]) : empty(failure ?? "Loading…"));
}

function Preview({ table }) {
  const columnNames = JSON.stringify(table.columns.map((column) => column.name));
  const { answer, failure } = useAnswer((signal) => ask([`SELECT * FROM ${quotedName(table)} LIMIT ${previewRows}`], signal), [columnNames]);
  const [sort, setSort] = useState("");
  return panel("#preview", "Preview", make("span.quiet", `up to ${previewRows} rows`),
    answer ? h(Grid, { ...answer[0], sort, setSort }) : errorLine(failure) ?? empty("Loading…"));
}
