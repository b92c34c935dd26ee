// The state of the router, which the page asks for each second.
import { read, sleep } from "./api.js";
import { followCatalog } from "./catalog.js";
import { redraw } from "./dom.js";

// overview is the router's last answer, which came at the time heard. While it gives none, failure says why.
export const router = { overview: null, heard: null, failure: "" };

let asked = 0;
let answered = 0;

export async function refresh() {
  const turn = ++asked;
  const outcome = await read("overview").then(
    (overview) => ({ overview, heard: new Date(), failure: "" }),
    (error) => ({ failure: error.message }));
  if (turn < answered) return;
  answered = turn;
  Object.assign(router, outcome);
  if (!router.failure) followCatalog(router.overview.catalog);
  redraw();
}

// poll rests while the page is hidden, so that a forgotten tab costs the shards nothing and is signed out.
export async function poll() {
  for (;;) {
    if (!document.hidden || router.overview?.download?.ended === false) await refresh();
    await sleep(1000);
  }
}

// placedTable gives a table's placement and rows. It is undefined for a view, and until the rows have been counted.
export const placedTable = ({ database, name }) =>
  router.overview.tables.find((table) => table.database === database && table.name === name);

// shortName leaves out the default database.
export const shortName = ({ database, name }) => (database === router.overview.database ? name : `${database}.${name}`);
