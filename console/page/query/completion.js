// MySQL's syntax for the editor, with completion from the catalog.
import { catalog, sqlName } from "../catalog.js";
import { MySQL, SQLDialect, ifNotIn, sql, syntaxTree } from "../libraries.js";

const dialect = SQLDialect.define({ ...MySQL.spec, backslashEscapes: true, caseInsensitiveIdentifiers: true });

const option = (name, detail, boost) => ({ label: name, apply: sqlName(name), detail, boost });

// The library takes a bare dot in a key for a step down.
const keyOf = (name) => name.replaceAll(".", "\\.");

const level = (name, detail, children) => [keyOf(name), { self: option(name, detail, 1), children }];

const tableLevel = (table) =>
  level(table.name, table.isView ? "view" : "table", table.columns.map((column) => option(column.name, column.type)));

// sqlLanguage completes keywords, databases, tables, and columns with or without their table or its alias.
export function sqlLanguage(defaultDatabase) {
  const databases = [...(catalog.databases ?? [])];
  const schema = Object.fromEntries(databases.map(([name, tables]) =>
    level(name, "database", Object.fromEntries([...tables.values()].map(tableLevel)))));
  const tables = databases.flatMap(([, tables]) => [...tables.values()]);
  const columns = ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier"], (context) => bareColumns(context, tables, defaultDatabase));
  return [
    sql({ dialect, schema, defaultSchema: defaultDatabase || undefined, upperCaseKeywords: true }),
    dialect.language.data.of({ autocomplete: columns }),
  ];
}

// bareColumns offers the columns of the tables that the statement at the cursor names.
function bareColumns(context, tables, defaultDatabase) {
  const word = context.matchBefore(/[\p{L}\p{N}_$.]*/u);
  if (word.text.includes(".") || (word.text === "" && !context.explicit)) return null;
  const statement = syntaxTree(context.state).topNode.childBefore(context.pos);
  const text = statement ? context.state.sliceDoc(statement.from, statement.to) : "";
  const names = new Set([...text.matchAll(/`((?:[^`]|``)*)`|[\p{L}\p{N}_$]+/gu)]
    .map(([plain, quoted]) => (quoted?.replaceAll("``", "`") ?? plain).toLowerCase()));
  const isNamed = ({ database, name }) => names.has(name.toLowerCase()) && (database === defaultDatabase || names.has(database.toLowerCase()));
  const options = tables.filter(isNamed).flatMap((table) => table.columns.map((column) => option(column.name, `${table.name} · ${column.type}`, 2)));
  return { from: word.from, options, validFor: /^[\p{L}\p{N}_$]*$/u };
}
