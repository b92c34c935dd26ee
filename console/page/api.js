// Requests to the router.

export class Unreachable extends Error {
  constructor() {
    super("The router does not answer.");
  }
}

// call throws an Error with the router's own words, or Unreachable.
export async function call(method, path, body, signal) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, {
      method, signal, body: body && JSON.stringify(body), headers: { Authorization: `Bearer ${sessionStorage.token}` },
    });
    answer = await response.json();
  } catch {
    throw new Unreachable();
  }
  if (response.status === 401 && sessionStorage.token) {
    sessionStorage.removeItem("token");
    sessionStorage.notice = "The session has ended, and what it had not committed is rolled back. Sign in again.";
    location.reload();
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// read gives up on a router that holds the connection open and says nothing.
export const read = (path) => call("GET", path, undefined, AbortSignal.timeout(5000));

// ask runs statements apart from the editor's connection. It gives the columns and rows of each, or throws the first error.
export async function ask(statements, signal) {
  const answers = await call("POST", "ask", statements, signal);
  const failed = answers.find((answer) => answer.error);
  if (failed) throw new Error(failed.error);
  return answers;
}

// records gives each row as an object, by the columns' names in lower case.
export const records = ({ columns, rows }) =>
  rows.map((row) => Object.fromEntries(row.map((value, i) => [columns[i].name.toLowerCase(), value])));

export const quoteName = (name) => `\`${name.replaceAll("`", "``")}\``;

export const quoteText = (text) => `'${text.replaceAll("\\", "\\\\").replaceAll("'", "''")}'`;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
