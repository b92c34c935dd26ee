// The panel beside the editor: the tree of tables, or the history.
import { catalog, sqlName } from "../catalog.js";
import { make } from "../dom.js";
import { count } from "../format.js";
import { h } from "../libraries.js";
import { placedTable } from "../overview.js";
import { empty, errorLine, tab, useFirst } from "../parts.js";
import { amend, amendTyped, link, place } from "../place.js";
import { totalRows } from "../rows_by_shard.js";
import { insert } from "./editor.js";
import { History } from "./history.js";

export function Side() {
  const sideTab = (side, words) => tab(`side-${side}`, words, place.side === side, () => amend({ side: place.side === side ? "" : side, find: "" }));
  const label = place.side === "tables" ? "Search tables and columns" : "Search the history";
  return make("aside.panel",
    make("div.heading", make("span.tabs", sideTab("tables", "Tables"), sideTab("history", "History"))),
    place.side && [
      make("input#find", {
        type: "search", value: place.find, placeholder: label, "aria-label": label, onInput: (event) => amendTyped({ find: event.target.value }),
      }),
      make("div.scroll", h(place.side === "tables" ? Tree : History)),
    ]);
}

const matches = (name) => name.toLowerCase().includes(place.find.trim().toLowerCase());

function Tree() {
  const isSearch = place.find.trim() !== "";
  const isFound = (table) => matches(`${table.database}.${table.name}`) || table.columns.some((column) => matches(column.name));
  const databases = [...(catalog.databases ?? [])]
    .map(([name, tables]) => ({ name, tables: [...tables.values()].filter(isFound) }))
    .filter(({ name, tables }) => tables.length > 0 || matches(name));
  return make("div#tree",
    errorLine(catalog.failure),
    !catalog.failure && databases.length === 0 && empty(catalog.databases ? "Nothing matches." : "Loading…"),
    make("ul", databases.map((database) => h(DatabaseBranch, { key: database.name, ...database, isSearch }))));
}

// branch gives whether a branch is open, and the properties of its button. Each search starts with its own findings open.
function branch(path, isOpenAtFirst) {
  const key = JSON.stringify([place.find.trim(), ...path]);
  const isToggled = place.toggled.includes(key);
  const onClick = () => amend({ toggled: isToggled ? place.toggled.filter((other) => other !== key) : [...place.toggled, key] });
  const isOpen = isOpenAtFirst !== isToggled;
  return [isOpen, { "aria-expanded": isOpen, onClick }];
}

function DatabaseBranch({ name, tables, isSearch }) {
  const [isOpen, toggle] = branch([name], true);
  const [shown, more] = useFirst(tables);
  return make("li",
    make("button.branch.database", toggle, make("b", name), make("span.quiet.end", count(tables.length))),
    isOpen && [make("ul", shown.map((table) => tableBranch(table, isSearch))), more]);
}

function tableBranch(table, isSearch) {
  const foundColumns = isSearch && !matches(`${table.database}.${table.name}`) && table.columns.filter((column) => matches(column.name));
  const [isOpen, toggle] = branch([table.database, table.name], Boolean(foundColumns));
  const target = { page: "table", database: table.database, table: table.name };
  const isPicked = Object.entries(target).every(([field, value]) => place[field] === value);
  const placed = placedTable(table);
  return make("li", { key: table.name, "data-table": table.name },
    make("div.row", { class: isPicked && "picked" },
      make("button.branch", { ...toggle, "aria-label": `Columns of ${table.name}` }),
      link("a", target, { title: table.name }, table.name),
      make("span.quiet.end", table.isView ? "view" : placed && totalRows(placed)?.toLocaleString("en-US"))),
    isOpen && make("ul", (foundColumns || table.columns).map(columnLeaf)));
}

function columnLeaf(column) {
  const onClick = () => {
    amend({ page: "query" });
    insert(sqlName(column.name));
  };
  return make("li", { key: column.name },
    make("button.leaf", { onClick, title: `Put ${column.name} into the editor` },
      make("span", column.name), column.isPrimary && make("span.tag", "key"), make("code.quiet.end", column.type)));
}
