// The admin's page of what works in the background: moves, pipelines, materialized views and mirrors.
import { ask, quoteText } from "../api.js";
import { make } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { h } from "../libraries.js";
import { placedTable, router, shortName } from "../overview.js";
import { Action, empty, listing, panel } from "../parts.js";
import { Advice } from "./advice.js";
import { current, tableLink } from "./cluster.js";
import { Moves } from "./moves.js";

export function Operations() {
  const { operations } = router.overview;
  if (!operations) return make("div.panel", empty("This page is for admins."));
  const section = (id, title, columns, items, keyOf, none) =>
    panel(id, title, null, items ? listing(columns, items, (item) => ({ key: keyOf(item), "data-name": keyOf(item) })) : empty(none));
  return make("div.stack",
    h(Moves),
    section("#pipelines", "Pipelines", pipelineColumns, operations.pipelines, (pipeline) => pipeline.name, "The topology has no pipelines."),
    section("#views", "Materialized views", viewColumns, operations.views, shortName, "None. The advice below proposes some."),
    section("#mirrors", "Mirrors", mirrorColumns, operations.mirrors, shortName, "No table has mirror: true in the topology."),
    h(Advice));
}

const feederName = (shard) => `mirror of ${shard}`;

const pipelineColours = { streaming: "good", stopped: "bad", retrying: "bad", paused: "idle", dropped: "idle", idle: "idle", standby: "idle" };

const pipelineColumns = [
  ["Name", "", (pipeline) => make("b", pipeline.name)],
  ["State", "", (pipeline) => current(pipelineColours[pipeline.state] ?? "warn", pipeline.state)],
  ["Lag", "number", (pipeline) => (pipeline.lag === null ? "unknown" : duration(pipeline.lag))],
  ["Rows copied", "number", (pipeline) => count(pipeline.copied)],
  ["Changes", "number", (pipeline) => count(pipeline.changes)],
  ["Last error", "prose", lastError],
  ["", "number", pauseButton],
];

// An error stays after the pipeline has recovered, and is then no longer red.
function lastError(pipeline) {
  const isFailing = pipelineColours[pipeline.state] === "bad";
  return pipeline.last_error && make(isFailing ? "p.error" : "p.quiet", `${moment(pipeline.last_error_at)} ${pipeline.last_error}`);
}

function pauseButton({ name, state }) {
  if (router.overview.shards.some((shard) => name === feederName(shard.name))) return null;
  const [verb, words] = ["paused", "dropped"].includes(state) ? ["resume", "Resume"] : ["pause", "Pause"];
  const act = () => ask([`CALL kintsugi_pipeline(${quoteText(name)}, '${verb}')`]);
  return h(Action, { act, "aria-label": `${words} ${name}` }, words);
}

// mirrorLag is that of the slowest pipeline that feeds the mirror of any of some tables.
function mirrorLag(tables) {
  const names = tables.flatMap((table) => placedTable(table)?.parts ?? []).map((part) => feederName(part.shard));
  const lags = (router.overview.operations.pipelines ?? []).filter(({ name }) => names.includes(name)).map(({ lag }) => lag);
  return lags.length === 0 || lags.includes(null) ? "lag unknown" : `lag ${duration(Math.max(...lags))}`;
}

const freshness = (obstacle, words) => (obstacle
  ? [current("bad", "unusable"), make("p.quiet", obstacle)]
  : [current("good", "usable"), make("span.quiet", ` · ${words}`)]);

const viewColumns = [
  ["View", "", tableLink],
  ["Over", "", (view) => view.sources.map(shortName).join(", ")],
  ["Freshness", "prose", (view) =>
    freshness(view.obstacle, view.follows_mirrors ? `follows mirrors, ${mirrorLag(view.sources)}` : "changes with each commit")],
  ["Queries served", "number", (view) => count(view.served)],
];

const mirrorColumns = [
  ["Table", "", tableLink],
  ["Freshness", "prose", (mirror) => freshness(mirror.unusable, mirrorLag([mirror]))],
  ["Queries served", "number", (mirror) => count(mirror.served)],
  ["Passed over", "number", (mirror) => count(mirror.passed_over)],
  ["Waited for", "number", (mirror) => duration(mirror.waited)],
];
