// The tab's last run. The router keeps it, so a reload neither ends it nor loses its results.
import { Unreachable, call, read, sleep } from "../api.js";
import { redraw } from "../dom.js";
import { refresh, router } from "../overview.js";
import { amend } from "../place.js";
import { textToRun } from "./editor.js";
import { remember } from "./history.js";

// run is the router's report, with all results so far. Its text started at an offset of the editor's.
// refusal says why the last press of Run or Stop came to nothing.
export const run = { number: 0, ended: true, results: [], offset: 0, refusal: "" };

function take(report) {
  const known = run.results.slice(0, report.from);
  Object.assign(run, { running: null }, report, { results: [...known, ...report.results] });
  if (router.overview) router.overview.connection = report.connection;
  redraw();
}

// followRun asks until the run has ended. The router holds each answer back for a moment, so this does not spin.
export async function followRun() {
  do {
    try {
      take(await read(`run?number=${run.number}&from=${run.results.length}`));
    } catch {
      await sleep(1000); // The overview's poll reports the failure.
    }
  } while (!run.ended);
}

export async function startRun(explain) {
  const { sql, offset } = textToRun();
  if (!run.ended || sql.trim() === "") return;
  Object.assign(run, { ended: false, results: [], running: null, skipped: 0, offset, refusal: "" });
  amend({ result: "", sort: "" });
  remember(sql);
  try {
    take(await call("POST", "run", { sql, explain }));
  } catch (error) {
    const doubt = error instanceof Unreachable ? " If the statements reached it, they may have run." : "";
    Object.assign(run, { ended: true, refusal: error.message + doubt });
    redraw();
  }
  if (!run.ended) await followRun();
  refresh();
}

export const stopRun = () => call("DELETE", "run");

// download has the browser save a result itself, so that its size is no matter to the page.
export async function download(result, format) {
  const { ticket } = await call("POST", "download", { number: run.number, result, format });
  Object.assign(document.createElement("a"), { href: `api/download/${ticket}`, download: `result.${format}` }).click();
  sessionStorage.downloadedRun = run.number;
}
