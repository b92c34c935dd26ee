// What an account has run in this browser, the latest first.
import { make, redraw } from "../dom.js";
import { moment } from "../format.js";
import { empty } from "../parts.js";
import { go, place } from "../place.js";

// Together these stay within the 5 MB that a browser stores for a site.
const mostEntries = 200;
const mostCharacters = 1_000_000;

const storageKey = () => `history of ${sessionStorage.user}`;

// entries reads the storage each time, as other tabs add to it.
const entries = () => JSON.parse(localStorage.getItem(storageKey()) ?? "[]");

export function remember(text) {
  const sql = text.trim();
  let room = mostCharacters;
  const kept = [{ sql, at: Date.now() }, ...entries().filter((entry) => entry.sql !== sql)]
    .filter((entry) => entry.sql.length < mostCharacters / 10 && (room -= entry.sql.length) > 0);
  try {
    localStorage.setItem(storageKey(), JSON.stringify(kept.slice(0, mostEntries)));
  } catch {
    // A full storage must not keep a statement from running.
  }
}

function forget() {
  localStorage.removeItem(storageKey());
  redraw();
}

export function History() {
  const found = entries().filter((entry) => entry.sql.toLowerCase().includes(place.find.trim().toLowerCase()));
  if (found.length === 0) return empty(place.find ? "Nothing matches." : "What you run appears here.");
  return make("div#history",
    found.map(({ sql, at }) => make("button.entry", { key: sql, onClick: () => go({ page: "query", sql }) },
      make("code", sql.slice(0, 300)), make("span.quiet", moment(at)))),
    make("button.more", { onClick: forget }, "Clear the history"));
}
