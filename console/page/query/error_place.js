// Finds the place in a statement that an error speaks of. MySQL's errors give it only in their words.

// A token is a comment, a quoted text or name, a word, or any other character.
const tokens = /\/\*.*?\*\/|(?:--\s|#)[^\n]*|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`(?:[^`]|``)*`|[\p{L}\p{N}_$]+|\S/gsu;

// errorPlace gives [from, to]. That is the whole statement where the error names no part of it.
export const errorPlace = (sql, error) => syntaxPlace(sql, error) ?? namePlace(sql, error) ?? [0, sql.length];

function syntaxPlace(sql, error) {
  const [, near, line] = error.match(/^ERROR 1064: .*? near '(.*)' at line (\d+)$/s) ?? [];
  if (line === undefined) return null;
  const lineStart = sql.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
  // The quoted text is cut at 80 bytes. One that is well short of that is the statement's end.
  const isEnd = new TextEncoder().encode(near).length < 77 && sql.endsWith(near);
  const start = isEnd ? sql.length - near.length : sql.indexOf(near, lineStart);
  if (start < 0) return null;
  const all = [...sql.matchAll(tokens)];
  const token = all.find(({ index }) => index >= start) ?? all.at(-1);
  return [token.index, token.index + token[0].length];
}

// namePlace looks for a name such as shop.orders, and then for less of it, as the statement may leave out the database.
function namePlace(sql, error) {
  const [, routine, quoted] = error.match(/^ERROR \d+: (?:(?:FUNCTION|PROCEDURE) (\S+) does not exist|[^']*?(?:column|table|database) '(.+?)'(?!\w))/i) ?? [];
  const parts = (routine ?? quoted)?.toLowerCase().split(/(\.)/) ?? [];
  const all = [...sql.matchAll(tokens)];
  const names = all.map(([text]) => text.replace(/^`(.*)`$/s, "$1").replaceAll("``", "`").toLowerCase());
  for (let wanted = parts; wanted.length > 0; wanted = wanted.slice(2)) {
    const first = names.findIndex((_, i) => names[i - 1] !== "." && wanted.every((part, j) => names[i + j] === part));
    const last = all[first + wanted.length - 1];
    if (first >= 0) return [all[first].index, last.index + last[0].length];
  }
  return null;
}
