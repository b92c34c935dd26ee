// How a table's rows lie over the shards. A count is negative where the shard did not answer.
import { make } from "./dom.js";
import { counted, sum } from "./format.js";
import { router } from "./overview.js";

// totalRows is null where it is not known.
export function totalRows(table) {
  const rows = table.parts.map((part) => part.rows);
  const known = rows.filter((n) => n >= 0);
  if (known.length === 0) return null;
  if (table.copied) return Math.max(...known);
  return known.length === rows.length ? sum(rows) : null;
}

// skew is the fullest shard over the mean, or "" where that is not known.
export function skew(rows) {
  const isKnown = rows.length > 1 && rows.every((n) => n >= 0) && sum(rows) > 0;
  return isKnown ? `skew ${((Math.max(...rows) * rows.length) / sum(rows)).toFixed(2)}×` : "";
}

export function spread(table) {
  if (table.parts.length === 1) return `all on ${table.parts[0].shard}`;
  return table.copied ? "a copy on each" : skew(table.parts.map((part) => part.rows));
}

export const rowsText = (rows) => (rows < 0 ? "rows unknown" : counted(rows, "row"));

// shardColumns draws a column for each shard of the cluster, so that a table on few of them stands out.
export function shardColumns(table) {
  const most = Math.max(...table.parts.map((part) => part.rows), 1);
  const label = table.parts.map((part) => `${part.shard}: ${rowsText(part.rows)}`).join(", ");
  return make("span.columns", { role: "img", title: label }, router.overview.shards.map((shard) => {
    const rows = table.parts.find((part) => part.shard === shard.name)?.rows ?? -1;
    return make("i", { class: rows < 0 ? "none" : shard.engine, style: { height: `${Math.max((100 * rows) / most, 8)}%` } });
  }));
}
