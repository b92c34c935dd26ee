// A plan as a graph: each stage stands to the right of all that it reads.
import { bar, byId, count, counted, duration, engineNames, make, size } from "./dom.js";

const svg = "http://www.w3.org/2000/svg";

export function showNoPlan(words) {
  byId("graph").replaceChildren(make("p.empty", words));
  byId("stage").replaceChildren();
}

// showPlan takes each place's engine by its name. With keep, the stage that is picked stays so.
export function showPlan(plan, engines, keep) {
  const picked = (keep && Number(document.querySelector(".node.picked")?.dataset.stage)) || 1;
  const longest = plan.stages.flatMap((stage) => stage.seen?.work ?? []).reduce((most, work) => Math.max(most, work.milliseconds), 0.001);
  const nodes = plan.stages.map((stage) => node(stage, engines, longest));
  const pick = (i) => {
    nodes.forEach((other, j) => other.classList.toggle("picked", i === j));
    showStage(plan.stages[i], engines);
  };
  const columns = [];
  const depths = [];
  plan.stages.forEach((stage, i) => {
    depths[i] = stage.reads.reduce((depth, read) => Math.max(depth, depths[read - 1] + 1), 0);
    (columns[depths[i]] ??= make("div.column")).append(nodes[i]);
    nodes[i].onclick = () => pick(i);
  });
  const seams = document.createElementNS(svg, "svg");
  const canvas = make("div.canvas", seams, columns);
  byId("graph").replaceChildren(canvas);
  new ResizeObserver(() => drawSeams(seams, plan, nodes)).observe(canvas);
  pick(Math.min(picked, nodes.length) - 1);
}

function node(stage, engines, longest) {
  const place = stage.shards.length === 0 ? "router" : stage.any_one ? "any one copy" : stage.shards.length > 4 ? counted(stage.shards.length, "shard") : stage.shards.join(", ");
  const work = (stage.seen?.work ?? []).map((done) => {
    const row = make("span.work", make("span", done.replica ? `${done.place} (replica)` : done.place), make("span.number", count(done.rows)),
      make("span.number.quiet", size(done.bytes)), bar(done.milliseconds / longest, engines[done.place]), make("span.number", duration(done.milliseconds)));
    row.title = (done.filters ?? []).join(", ");
    return row;
  });
  const estimate = `${count(stage.estimated_rows)} estimated`;
  const element = make("button.node",
    make("span.line", make("b", `Stage ${stage.stage}`), make("span.quiet", `on ${place}`)),
    work.length > 0 && make("span.works", work),
    make("span.line.foot", make("span.quiet", stage.seen ? `${counted(stage.seen.rows, "row")}, ${estimate}` : `${estimate} rows`),
      make("span.exchange.end", stage.name ? `${stage.exchange} ${stage.name}` : "to the client")));
  element.dataset.stage = stage.stage;
  return element;
}

function drawSeams(seams, plan, nodes) {
  const middle = (element) => element.offsetTop + element.offsetHeight / 2;
  seams.replaceChildren(...plan.stages.flatMap((stage, i) => stage.reads.map((read) => {
    const from = nodes[read - 1];
    const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth, middle(from), nodes[i].offsetLeft, middle(nodes[i])];
    const path = document.createElementNS(svg, "path");
    path.setAttribute("d", `M${x1} ${y1} C${x1 + 24} ${y1} ${x2 - 30} ${y2} ${x2 - 2} ${y2} m-6 -5 l6 5 l-6 5`);
    return path;
  })));
}

function showStage(stage, engines) {
  const texts = Object.entries(stage.sql).map(([engine, sql]) => {
    const places = stage.shards.filter((name) => engines[name] === engine).join(", ") || "router";
    return make("div.dialect", make("div", make(`span.engine.${engine}`, engineNames[engine]), make("div.quiet", places)), make("pre", sql));
  });
  const notes = [
    stage.repeat_sql && `Repeated until it adds no rows: ${stage.repeat_sql}`,
    stage.seen?.sent > 0 && `${counted(stage.seen.sent, "row")} went on from the router to shards.`,
    ...(stage.seen?.work ?? []).filter((work) => work.filters).map((work) => `${work.place}: ${work.filters.join(", ")}`),
  ].filter(Boolean);
  byId("stage").replaceChildren(...texts, ...(notes.length > 0 ? [make("p.quiet", notes.join(" · "))] : []));
}
