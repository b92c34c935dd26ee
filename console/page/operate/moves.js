// The panel of the tables whose rows are moving, or lie otherwise than the topology says.
import { ask } from "../api.js";
import { make } from "../dom.js";
import { count, counted, duration, size } from "../format.js";
import { h, useState } from "../libraries.js";
import { refresh, router, shortName } from "../overview.js";
import { Action, bar, empty, errorLine, listing, panel } from "../parts.js";
import { current, tableLink } from "./cluster.js";

const colours = { planned: "idle", queued: "idle", paused: "idle", failed: "bad" };

export const isUnderWay = (move) => !["planned", "paused", "failed"].includes(move.state);

const nameOf = (move) => move.tables.map(shortName).join(", ");

const roughly = (ms) => (ms < 120_000 ? `${Math.ceil(ms / 1000)} s` : duration(ms));

const columns = [
  ["Tables", "", (move) => move.tables.map((table) => make("div", tableLink(table)))],
  ["Change", "prose", (move) => [make("code", move.change), errorLine(move.error)]],
  ["State", "", (move) => current(colours[move.state] ?? "warn", move.state)],
  ["Rows", "number", progress],
  ["Size", "number", (move) => move.bytes > 0 && size(move.bytes)],
  ["Time left", "number", (move) => move.left !== null && `about ${roughly(move.left)}`],
];

// A group without tables stands for those that cannot be planned.
function progress({ tables, rows_done: done, rows_total: total }) {
  if (tables.length === 0) return null;
  return done > 0 ? [`${count(done)} of ${count(total)}`, bar(done / total)] : `about ${counted(total, "row")}`;
}

const order = (argumentList) => ask([`CALL kintsugi_reshard(${argumentList})`]);

const planOnShow = () => JSON.stringify(router.overview.operations.moves?.map((move) => [move.tables, move.change]));

// start refuses a plan other than the one on show, as the router reads the topology's file again.
async function start(rate) {
  if (!/^\d*$/.test(rate)) throw new Error("Give the rate as a whole number of rows a second, or 0 for no limit.");
  const shown = planOnShow();
  await order("'plan'");
  await refresh();
  if (planOnShow() !== shown) throw new Error("The topology has changed. Look at the new plan, and press again.");
  await order(rate === "" ? "'start'" : `'start', ${rate}`);
}

export function Moves() {
  const { moves = [], moves_error: failure } = router.overview.operations;
  const [rate, setRate] = useState("");
  const hasBegun = moves.some((move) => move.tables.length > 0 && move.state !== "planned");
  const startWords = moves.some(isUnderWay) ? "Set the rate" : hasBegun ? "Resume" : "Start";
  const cancel = async () => confirm("Cancelling removes the rows that have been copied for tables that have not switched yet.") && order("'cancel'");
  const actions = make("span.actions",
    h(Action, { id: "plan-move", act: () => order("'plan'") }, "Read the topology"),
    moves.length > 0 && [
      make("label.choice", "Rows a second",
        make("input#rate", { value: rate, inputMode: "numeric", onInput: (event) => setRate(event.target.value) })),
      h(Action, { id: "start-move", class: "primary", act: () => start(rate.trim()) }, startWords),
    ],
    moves.some(isUnderWay) && h(Action, { id: "pause-move", act: () => order("'pause'") }, "Pause"),
    hasBegun && h(Action, { id: "cancel-move", class: "stop", act: cancel }, "Cancel"));
  const body = moves.length > 0
    ? listing(columns, moves, (move) => ({ key: nameOf(move), "data-name": nameOf(move) }))
    : errorLine(failure && `How the move stands is not known: ${failure}`) || empty("Every table lies as the topology said when it was last read.");
  return panel("#moves", "Moves", actions, body);
}
