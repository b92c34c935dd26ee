// Figures and names as the page spells them.

export const count = (n) => n.toLocaleString("en-US");

export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${units[power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${ms.toFixed(ms > 0 && ms < 10 ? 1 : 0)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

// moment leaves out the day if that is today.
export function moment(time) {
  const date = new Date(time);
  const clock = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${clock}`;
}

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

const engineNames = { mysql: "MySQL", "mysql-8": "MySQL 8", mariadb: "MariaDB", postgres: "PostgreSQL", duckdb: "DuckDB" };

export const engineName = (dialect) => engineNames[dialect] ?? dialect;

export const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
