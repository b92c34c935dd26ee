// Every text reaches the page through make, as a text node. Nothing is ever parsed as HTML.

export const byId = (id) => document.getElementById(id);

// make("td.number", "12") builds an element with classes and children. Empty children are left out.
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const titled = (element, title) => Object.assign(element, { title });

export function bar(share, engine) {
  const fill = make(`i.${engine}`);
  fill.style.width = `${Math.min(100 * share, 100)}%`;
  return make("span.bar", fill);
}

export const engineNames = { mysql: "MySQL", postgres: "PostgreSQL", duckdb: "DuckDB" };

export const count = (n) => n.toLocaleString("en-US");

export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${units[power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms > 0 && ms < 10 ? 1 : 0)} ms`;
  return ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60000)} min`;
}
