// A result as a line or bar chart.
import { make } from "../dom.js";
import {
  BarController, BarElement, CategoryScale, Chart, Legend, LineController, LineElement, LinearScale, PointElement, Tooltip,
  h, useLayoutEffect, useMemo, useRef,
} from "../libraries.js";
import { choice, empty } from "../parts.js";
import { amend, place } from "../place.js";
import { sortedRows } from "./sort.js";

Chart.register(BarController, BarElement, CategoryScale, Legend, LineController, LineElement, LinearScale, PointElement, Tooltip);
Object.assign(Chart.defaults, { color: "#94a1b3", borderColor: "#283343", animation: false, maintainAspectRatio: false });

const colours = ["#e3b24f", "#6fa8e8", "#63c4c0", "#f28379", "#b79cf0", "#9ccc65", "#e89a62", "#ec8fc4", "#c9d3e0", "#4f7fd0", "#3f9a78", "#a8794a"];

// settings takes the user's choices where they fit the result. Columns go by their numbers, from 0.
function settings(columns, rows) {
  const all = columns.map((_, i) => i);
  const chosen = (text, among) => text.split(",").filter(Boolean).map(Number).filter((i) => among.includes(i));
  const x = chosen(place.x, all)[0] ?? 0;
  const numbers = all.filter((i) => columns[i].kind === "number" && i !== x);
  const labels = all.filter((i) => i !== x);
  // Where x repeats, a column of text most likely tells its rows apart.
  const repeats = new Set(rows.map((row) => row[x])).size < rows.length;
  const likelySplit = place.split === "" && repeats ? labels.find((i) => columns[i].kind === "text") : undefined;
  const split = chosen(place.split, labels)[0] ?? likelySplit;
  const ys = chosen(place.y, numbers);
  const kind = ["line", "bar"].includes(place.kind) ? place.kind : columns[x].kind === "temporal" ? "line" : "bar";
  return { kind, x, split, ys: ys.length > 0 ? ys : numbers.slice(-1), numbers, labels };
}

// table gives the labels along x, and each series with a value or null for every label. It throws where that would lose a row.
function table(columns, rows, { x, ys, split }) {
  const label = (value) => value ?? "NULL";
  const number = (value) => (value === null || value === undefined ? null : Number(value));
  if (split === undefined) {
    return { labels: rows.map((row) => label(row[x])), series: ys.map((y) => ({ label: columns[y].name, data: rows.map((row) => number(row[y])) })) };
  }
  const xs = [...new Set(rows.map((row) => row[x]))];
  const series = [...Map.groupBy(rows, (row) => row[split])].flatMap(([name, own]) => {
    const byX = new Map(own.map((row) => [row[x], row]));
    if (byX.size < own.length) throw new Error(`Several rows have the same ${columns[x].name} and ${columns[split].name}; group by those two in the query.`);
    return ys.map((y) => ({
      label: ys.length > 1 ? `${label(name)}: ${columns[y].name}` : label(name), data: xs.map((value) => number(byX.get(value)?.[y])),
    }));
  });
  return { labels: xs.map(label), series };
}

// positionsOf places numbers and dates by their values, so that a gap in them shows. It is null for any other labels.
function positionsOf(column, labels) {
  const read = { number: Number, temporal: (text) => (/^\d{4}-/.test(text) ? Date.parse(text.includes(" ") ? `${text.replace(" ", "T")}Z` : text) : NaN) };
  const positions = labels.map(read[column.kind] ?? (() => NaN));
  return positions.every(Number.isFinite) ? positions : null;
}

// valueAxis has its ticks at rows, with their own spelling, and far enough apart to be read.
function valueAxis(positions, labels) {
  const afterBuildTicks = (axis) => {
    const gap = ((axis.max - axis.min) * (8 * labels[0].length + 32)) / axis.chart.width;
    axis.ticks = [];
    for (const value of positions) {
      if (axis.ticks.length === 0 || value - axis.ticks.at(-1).value > gap) axis.ticks.push({ value });
    }
  };
  return { type: "linear", bounds: "data", afterBuildTicks, ticks: { maxRotation: 0, callback: (value) => labels[positions.indexOf(value)] } };
}

function configuration(columns, rows, chosen) {
  const { kind, x, ys } = chosen;
  if (ys.length === 0) throw new Error("A chart needs a column of numbers, beside the one along the x axis.");
  const isOrdered = kind === "line" && ["number", "temporal"].includes(columns[x].kind);
  const { labels, series } = table(columns, sortedRows(columns, rows, isOrdered ? x + 1 : Number(place.sort)), chosen);
  if (series.length > colours.length) throw new Error(`That makes ${series.length} series, and a chart takes ${colours.length}.`);
  const positions = kind === "line" ? positionsOf(columns[x], labels) : null;
  const datasets = series.map(({ label, data }, i) => ({
    label, data, borderColor: colours[i], backgroundColor: colours[i], borderWidth: kind === "line" ? 2 : 0,
    pointRadius: labels.length > 100 ? 1 : 2.5, maxBarThickness: 72,
  }));
  const shortLabel = (i) => (labels[i].length > 24 ? `${labels[i].slice(0, 24)}…` : labels[i]);
  return {
    type: kind,
    data: { labels: positions ?? labels, datasets },
    options: {
      locale: "en-US",
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { labels: { boxWidth: 10, boxHeight: 10 } }, tooltip: { callbacks: { title: ([item]) => labels[item.dataIndex] } } },
      scales: {
        x: { ...(positions ? valueAxis(positions, labels) : { ticks: { callback: shortLabel } }), grid: { display: false }, title: { display: true, text: columns[x].name } },
        y: { beginAtZero: kind === "bar" },
      },
    },
  };
}

function Canvas({ config }) {
  const canvas = useRef();
  useLayoutEffect(() => {
    const chart = new Chart(canvas.current, config);
    return () => chart.destroy();
  }, [config]);
  const label = `A ${config.type} chart of ${config.data.datasets.map((series) => series.label).join(", ")} by ${config.options.scales.x.title.text}`;
  return make("div.plot", make("canvas", { ref: canvas, role: "img", "aria-label": label }));
}

export function ResultChart({ columns, rows }) {
  const chosen = settings(columns, rows);
  const drawing = useMemo(() => {
    try {
      return h(Canvas, { config: configuration(columns, rows, chosen) });
    } catch (error) {
      return empty(error.message);
    }
  }, [rows, place.sort, JSON.stringify(chosen)]);
  const options = (numbers) => numbers.map((i) => [String(i), columns[i].name]);
  const toggle = (y) => amend({ y: chosen.numbers.filter((i) => chosen.ys.includes(i) !== (i === y)).join(",") });
  return make("div#chart",
    make("div.controls",
      choice("chart-kind", "Draw", chosen.kind, [["bar", "bars"], ["line", "lines"]], (kind) => amend({ kind })),
      choice("chart-x", "along", String(chosen.x), options(columns.map((_, i) => i)), (x) => amend({ x })),
      choice("chart-split", "split by", String(chosen.split ?? "none"), [["none", "nothing"], ...options(chosen.labels)], (split) => amend({ split })),
      chosen.numbers.map((y) =>
        make("label.choice", make("input", { type: "checkbox", checked: chosen.ys.includes(y), onChange: () => toggle(y) }), columns[y].name))),
    drawing);
}
