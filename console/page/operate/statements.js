// The page of running and recent statements.
import { catalogQueries } from "../catalog.js";
import { make } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { h, useEffect, useRef } from "../libraries.js";
import { router } from "../overview.js";
import { choice, empty, listing, panel } from "../parts.js";
import { amend, amendTyped, link, place } from "../place.js";
import { StatementStages, isLive, stateOf, stopButton } from "../stages.js";

// These are left out once they are done. They are matched whole, so no other statement can pass for one.
const consoleOwn = new Set([...catalogQueries, "SELECT CONNECTION_ID() /* console */"]);

function isWanted(statement) {
  if (statement.state === "done" && consoleOwn.has(statement.sql)) return false;
  const hasState = !place.state || (place.state === "running" ? isLive(statement) : statement.state === place.state);
  return hasState && `${statement.id} ${statement.user} ${statement.sql}`.toLowerCase().includes(place.filter.trim().toLowerCase());
}

const columns = [
  ["State", "", (statement) => stateOf(statement.state)],
  ["Started", "quiet", (statement) => moment(statement.began)],
  ["User", "", (statement) => statement.user],
  ["SQL", "wide", (statement) => link("a.sql", { statement: statement.id }, {}, statement.sql)],
  ["Rows", "number", (statement) => statement.state === "done" && count(statement.rows)],
  ["Time", "number", (statement) => duration(statement.milliseconds)],
  ["", "number", (statement) => isLive(statement) && stopButton(statement)],
];

// useListed keeps the statement that has the focus, though newer ones have pushed it out of the router's list.
function useListed() {
  const before = useRef([]);
  const { statements } = router.overview;
  const focusedID = document.activeElement.closest("[data-statement]")?.dataset.statement;
  const listed = statements.filter((statement) => isWanted(statement) || statement.id === focusedID);
  const gone = before.current.find((statement) => statement.id === focusedID && !listed.some(({ id }) => id === focusedID));
  if (gone) listed.push(isLive(gone) ? { ...gone, state: "ended" } : gone);
  before.current = listed;
  return listed.sort((a, b) => isLive(b) - isLive(a));
}

export function Statements() {
  const listed = useListed();
  const details = useRef();
  useEffect(() => {
    details.current?.scrollIntoView({ block: "nearest" });
  }, [place.statement]);
  const states = [["", "all"], ["running", "running"], ["failed", "failed"], ["done", "done"]];
  const filters = make("span.actions",
    make("input#filter", {
      type: "search", value: place.filter, placeholder: "SQL, user or id", "aria-label": "Search by SQL, user or id",
      onInput: (event) => amendTyped({ filter: event.target.value }),
    }),
    choice("state", "Show", place.state, states, (state) => amend({ state })));
  const rowProperties = ({ id }) => ({ key: id, "data-statement": id, class: id === place.statement && "picked" });
  return make("div.stack",
    panel("#statements", "Running and recent", filters,
      make("div.scroll", { class: place.statement && "short" }, listed.length > 0 ? listing(columns, listed, rowProperties) : empty("No statements."))),
    place.statement && make("div", { ref: details },
      panel("#statement", "Statement", link("a.button", { statement: "" }, {}, "Close"),
        h(StatementStages, { key: place.statement, id: place.statement }))));
}
