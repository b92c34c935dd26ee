// A statement's plan as a graph: each stage stands to the right of all that it reads.
import { call, read } from "./api.js";
import { make } from "./dom.js";
import { count, counted, duration, engineName, joined, size } from "./format.js";
import { h, useLayoutEffect, useRef, useState } from "./libraries.js";
import { router } from "./overview.js";
import { Action, bar, empty, errorLine, sqlText, state, useAnswer } from "./parts.js";

const colours = { done: "good", running: "warn", queued: "warn", failed: "bad", stopped: "bad" };

export const stateOf = (word) => state(colours[word] ?? "idle", word);

export const isLive = (statement) => ["running", "queued"].includes(statement.state);

export const stopButton = (statement) =>
  h(Action, { class: "stop", act: () => call("DELETE", `statements/${encodeURIComponent(statement.id)}`) }, "Stop");

// StatementStages follows a statement until it ends. Give it the id as its key too. A brief one leaves out the SQL and the error.
export function StatementStages({ id, brief }) {
  const ended = useRef(null);
  const { answer: statement, failure } = useAnswer(async () => ended.current ?? read(`statements/${encodeURIComponent(id)}`), [router.heard]);
  if (!statement) return empty(failure ?? "Loading…");
  if (!isLive(statement)) ended.current = statement;
  const facts = joined(statement.id, statement.user, duration(statement.milliseconds) + (isLive(statement) ? " so far" : ""),
    statement.queued >= 1 && `${duration(statement.queued)} queued`, statement.retries > 0 && `retried ${statement.retries}×`, statement.hedged && "hedged");
  return make("div.stages",
    make("div.about", stateOf(statement.state), make("span.quiet", facts), !brief && isLive(statement) && stopButton(statement)),
    !brief && [sqlText(statement.sql), errorLine(statement.error)],
    statement.plan ? h(Graph, { plan: statement.plan, progress: statement.progress }) : empty("This statement has no stages to show."));
}

// Graph takes the progress of each stage, if the plan was run.
export function Graph({ plan, progress = [] }) {
  const [pickedNumber, pick] = useState(1);
  const picked = plan.stages[pickedNumber - 1] ?? plan.stages[0];
  const works = [...plan.stages.flatMap((stage) => stage.seen?.work ?? []), ...progress.flatMap((stage) => stage.unfinished)];
  const longest = works.reduce((most, work) => Math.max(most, work.milliseconds), 0.001);
  const columns = [];
  const depths = [];
  plan.stages.forEach((stage, i) => {
    depths[i] = stage.reads.reduce((depth, read) => Math.max(depth, depths[read - 1] + 1), 0);
    const properties = { key: i, "data-stage": stage.stage, "aria-pressed": stage === picked, onClick: () => pick(stage.stage) };
    (columns[depths[i]] ??= []).push(node(stage, progress[i], longest, properties));
  });
  const verdict = (subject, use) => (use.serves ? `${subject} serves.` : `${subject} does not serve: ${use.why}.`);
  const notes = [
    ...(plan.views ?? []).map((use) => verdict(`View ${use.view}`, use)),
    ...(plan.mirrors ?? []).map((use) => verdict(`The mirror of ${use.table}`, use)),
    ...(plan.revisions ?? []).map((why) => `Planned again: ${why}.`),
  ];
  return make("div",
    notes.map((words) => make("p.note", words)),
    make("div.graph", make("div.canvas", h(Edges, { plan }), columns.map((nodes) => make("div.column", nodes)))),
    picked && stageSQL(picked));
}

const engineAt = (place) => router.overview.shards.find((shard) => shard.name === place)?.engine ?? "duckdb";

function placeOf({ shards, any_one: anyOne }) {
  if (shards.length === 0) return "router";
  if (anyOne) return "any one copy";
  return shards.length > 4 ? counted(shards.length, "shard") : shards.join(", ");
}

function node(stage, progress, longest, properties) {
  const timing = (work, colour) => [bar(work.milliseconds / longest, colour), make("span.number", duration(work.milliseconds))];
  const finished = (stage.seen?.work ?? []).map((work) => make("span.work",
    make("span", work.replica ? `${work.place} (replica)` : work.place), make("span.number", count(work.rows)),
    make("span.number.quiet", size(work.bytes)), timing(work, engineAt(work.place))));
  const unfinished = (progress?.unfinished ?? []).map((work) => make("span.work",
    make("span", work.place), make("span.unfinished", progress.state), timing(work, "striped")));
  return make("button.node", { ...properties, "data-state": progress?.state },
    make("span.line", make("b", `Stage ${stage.stage}`), make("span.quiet", `on ${placeOf(stage)}`),
      progress && make("span.end", stateOf(progress.state))),
    stage.reads.length > 0 && make("span.reads.quiet", `reads stage ${stage.reads.join(", ")}`),
    finished.length + unfinished.length > 0 && make("span.works", finished, unfinished),
    make("span.line.foot", make("span.quiet", rowsOf(stage, progress)), make("span.exchange.end", exchangeOf(stage))));
}

// rowsOf gives a plain count only once it is final.
function rowsOf(stage, progress) {
  const estimate = `${count(stage.estimated_rows)} estimated`;
  if (progress?.state === "done") return `${counted(stage.seen.rows, "row")}, ${estimate}`;
  return stage.seen?.rows > 0 ? `${count(stage.seen.rows)} so far, ${estimate}` : `${counted(stage.estimated_rows, "row")} estimated`;
}

function exchangeOf(stage) {
  if (stage.changes) return `changes ${stage.changes}`;
  return stage.name ? `${stage.exchange} ${stage.name}` : "to the client";
}

// Edges measures the nodes beside it, and so is drawn after them.
function Edges({ plan }) {
  const svg = useRef();
  const [paths, setPaths] = useState([]);
  useLayoutEffect(() => {
    const canvas = svg.current.parentElement;
    const nodeOf = (number) => canvas.querySelector(`[data-stage="${number}"]`);
    const observer = new ResizeObserver(() =>
      setPaths(plan.stages.flatMap((stage) => stage.reads.map((read) => edge(nodeOf(read), nodeOf(stage.stage))))));
    observer.observe(canvas);
    return () => observer.disconnect();
  }, [plan]);
  return make("svg", { ref: svg, "aria-hidden": true }, paths.map((d) => make("path", { d })));
}

function edge(from, to) {
  const middle = (element) => element.offsetTop + element.offsetHeight / 2;
  const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth, middle(from), to.offsetLeft, middle(to)];
  return `M${x1} ${y1} C${x1 + 24} ${y1} ${x2 - 30} ${y2} ${x2 - 2} ${y2} m-6 -5 l6 5 l-6 5`;
}

function stageSQL(stage) {
  const notes = joined(
    stage.repeat_sql && `Repeated until it adds no rows: ${stage.repeat_sql}`,
    stage.seen?.sent > 0 && `${counted(stage.seen.sent, "row")} went on from the router to shards.`,
    ...(stage.seen?.work ?? []).map((work) => work.filters && `${work.place}: ${work.filters.join(", ")}`));
  return make("div.stage",
    Object.entries(stage.sql).map(([engine, sql]) => make("div.dialect",
      make("div", make("span.engine", { class: engine }, engineName(engine)),
        make("div.quiet", stage.shards.filter((name) => engineAt(name) === engine).join(", ") || "router")),
      sqlText(sql))),
    notes && make("p.note", notes));
}
