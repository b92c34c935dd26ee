// What the page shows is kept in its address, so a reload, the Back button and a link give the same view.
// It is all after the #, which a browser sends to no server.
import { make, redraw } from "./dom.js";

// The fields that each page has in its address.
const fields = {
  query: ["result", "show", "sort", "kind", "x", "y", "split", "sql"],
  table: ["database", "table"],
  statements: ["statement", "state", "filter"],
  cluster: [],
  operations: [],
};

// A longer draft stays out of the address, and is kept only with the history's entry.
const longestLinkedDraft = 32_000;

// place also has the state of the side panel, which a reload keeps and a link does not.
export const place = {
  page: "query", ...Object.fromEntries(Object.values(fields).flat().map((field) => [field, ""])),
  side: matchMedia("(width > 900px)").matches ? "tables" : "", find: "", toggled: [],
};

export const draftFitsLink = () => place.sql.length <= longestLinkedDraft;

export function address(changes) {
  const next = { ...place, ...changes };
  const linked = fields[next.page].filter((field) => next[field] && next[field].length <= longestLinkedDraft);
  const query = new URLSearchParams(linked.map((field) => [field, next[field]])).toString();
  return `#${next.page}${query && `?${query}`}`;
}

// adopt takes the page and its fields from the browser's entry. An address without a draft leaves the draft alone.
function adopt() {
  const [, name, query] = location.hash.match(/^#?([^?]*)(.*)$/);
  const given = history.state ?? Object.fromEntries(new URLSearchParams(query));
  place.page = Object.hasOwn(fields, name) ? name : "query";
  for (const field of fields[place.page]) place[field] = given[field] ?? (field === "sql" ? place.sql : "");
}

let pendingSave;

function save() {
  clearTimeout(pendingSave);
  history.replaceState(place, "", address());
}

// go makes a step that Back undoes.
export function go(changes) {
  save();
  const turnsPage = changes.page && changes.page !== place.page;
  Object.assign(place, changes);
  history.pushState(place, "", address());
  redraw();
  if (turnsPage) scrollTo(0, 0);
}

export function amend(changes) {
  Object.assign(place, changes);
  save();
  redraw();
}

// amendTyped saves once the typing pauses, as browsers limit how often an address may change.
export function amendTyped(changes) {
  Object.assign(place, changes);
  clearTimeout(pendingSave);
  pendingSave = setTimeout(save, 400);
  redraw();
}

// link leads to another place, and can be opened in a new tab.
export function link(selector, changes, properties, ...children) {
  const onClick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return make(selector, { href: address(changes), onClick, ...properties }, ...children);
}

export function restorePlace() {
  const lastDraft = `draft of ${sessionStorage.user}`;
  place.sql = localStorage.getItem(lastDraft) ?? "";
  Object.assign(place, history.state);
  adopt();
  // The last keys before a reload may not have reached the history's entry.
  const reloaded = performance.getEntriesByType("navigation")[0].type === "reload";
  if (reloaded && history.state) place.sql = sessionStorage.draft ?? place.sql;
  save();
  addEventListener("popstate", () => {
    adopt();
    amend({});
  });
  addEventListener("pagehide", () => {
    if (!sessionStorage.user) return;
    sessionStorage.draft = place.sql;
    localStorage.setItem(lastDraft, place.sql);
  });
}
