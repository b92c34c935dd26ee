// Rows as a table that sorts.
import { make } from "../dom.js";
import { count } from "../format.js";
import { useMemo } from "../libraries.js";
import { readWhole, useFirst } from "../parts.js";
import { sortedRows } from "./sort.js";

// A longer value is a button that shows all of it.
const longestInCell = 60;

// A browser is slow to lay out more cells at once, so a wide result comes in parts.
const cellsAtOnce = 20_000;

// Grid's sort is "" or the number of a column, from 1, with a minus for the falling order.
export function Grid({ columns, rows, sort, setSort }) {
  const by = Number(sort);
  const sorted = useMemo(() => sortedRows(columns, rows, by), [rows, by]);
  const [shown, more] = useFirst(sorted, Math.ceil(cellsAtOnce / columns.length));
  const table = useMemo(() => make("table",
    make("thead", make("tr", make("th.row-number"), columns.map((column, i) => heading(column, i + 1, by, setSort)), make("th.filler"))),
    make("tbody", shown.map((row, number) =>
      make("tr", make("th.row-number", { scope: "row" }, count(number + 1)), row.map((value, i) => cell(columns[i], value)), make("td.filler"))))),
  [rows, by, shown.length]);
  return make("div.scroll.grid", { tabIndex: 0, role: "group", "aria-label": "Rows" }, table, more);
}

function heading(column, number, by, setSort) {
  const [order, next] = by === number ? ["ascending", -number] : by === -number ? ["descending", ""] : [undefined, number];
  return make("th", { class: column.kind, scope: "col", "aria-sort": order },
    make("button", { onClick: () => setSort(String(next)), title: "Sort" }, column.name));
}

function cell(column, value) {
  if (value === null) return make("td.null", { class: column.kind }, "NULL");
  const open = () => readWhole(column.name, value);
  if (column.kind === "number" || (value.length <= longestInCell && !/[\n\r]/.test(value))) {
    return make("td", { class: column.kind, onDblClick: open }, value);
  }
  const start = value.slice(0, longestInCell).toWellFormed().replace(/\s+/g, " ");
  return make("td", make("button.long", { onClick: open, title: "Show all of it" }, start));
}
