// The databases, tables, columns and keys that the account may see, as information_schema gives them.
import { ask, quoteName } from "./api.js";
import { redraw } from "./dom.js";

const own = "WHERE TABLE_SCHEMA NOT IN ('information_schema', 'performance_schema')";

export const catalogQueries = [
  "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME NOT IN ('information_schema', 'performance_schema') ORDER BY 1",
  `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM information_schema.TABLES ${own} ORDER BY 2`,
  `SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLUMN_KEY FROM information_schema.COLUMNS ${own} ORDER BY ORDINAL_POSITION`,
  `SELECT TABLE_SCHEMA, TABLE_NAME, INDEX_NAME, NON_UNIQUE, COALESCE(COLUMN_NAME, EXPRESSION) FROM information_schema.STATISTICS ${own} ORDER BY SEQ_IN_INDEX`,
  "SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME " +
    "FROM information_schema.KEY_COLUMN_USAGE WHERE REFERENCED_TABLE_NAME IS NOT NULL ORDER BY ORDINAL_POSITION",
  "SELECT WORD FROM information_schema.KEYWORDS WHERE RESERVED = 1",
];

// databases is null until the first listing. It maps a name to its tables, which go by name too.
export const catalog = { databases: null, reservedWords: new Set(), failure: "" };

const retryAfter = 10_000;
let listing = { digest: null, running: false, ended: 0 };

// followCatalog lists the tables again if the router's digest of them has changed.
export async function followCatalog(digest) {
  const isDue = digest !== listing.digest || (catalog.failure && Date.now() - listing.ended > retryAfter);
  if (listing.running || !isDue) return;
  listing = { digest, running: true };
  try {
    Object.assign(catalog, assemble((await ask(catalogQueries)).map((answer) => answer.rows)), { failure: "" });
  } catch (error) {
    catalog.failure = error.message;
  }
  listing = { digest, running: false, ended: Date.now() };
  redraw();
}

// assemble passes over the rows of a table that was made or dropped between two of the queries.
function assemble([databaseRows, tableRows, columnRows, indexRows, foreignKeyRows, wordRows]) {
  const databases = new Map(databaseRows.map(([name]) => [name, new Map()]));
  for (const [database, name, type] of tableRows) {
    databases.get(database)?.set(name, { database, name, isView: type === "VIEW", columns: [], keys: [] });
  }
  for (const [database, table, name, type, nullable, key] of columnRows) {
    databases.get(database)?.get(table)?.columns.push({ name, type, nullable: nullable === "YES", isPrimary: key === "PRI" });
  }
  const addToKey = (database, table, key, column) => {
    const keys = databases.get(database)?.get(table)?.keys ?? [];
    const known = keys.find(({ name, kind }) => name === key.name && kind === key.kind);
    if (known) known.columns.push(column);
    else keys.push({ ...key, columns: [column] });
  };
  for (const [database, table, name, nonUnique, column] of indexRows) {
    const kind = name === "PRIMARY" ? "primary key" : nonUnique === "0" ? "unique key" : "index";
    addToKey(database, table, { name, kind }, column);
  }
  for (const [database, table, name, column, parentDatabase, parent] of foreignKeyRows) {
    addToKey(database, table, { name, kind: "foreign key", parent: { database: parentDatabase, name: parent } }, column);
  }
  return { databases, reservedWords: new Set(wordRows.map(([word]) => word.toUpperCase())) };
}

// sqlName quotes a name only where SQL needs that.
export const sqlName = (name) => (/^[a-z_]\w*$/i.test(name) && !catalog.reservedWords.has(name.toUpperCase()) ? name : quoteName(name));
