// The router's advice. It is asked for by a button, since it may sample the tables.
import { ask, records } from "../api.js";
import { make, redraw } from "../dom.js";
import { counted, moment } from "../format.js";
import { h } from "../libraries.js";
import { Action, empty, panel, sqlText, state } from "../parts.js";
import { link } from "../place.js";

let advice = null;

async function askForAdvice() {
  const [answer] = await ask(["CALL kintsugi_advise()"]);
  advice = { proposals: records(answer), at: new Date() };
  redraw();
}

export function Advice() {
  const actions = make("span.actions",
    advice && make("span.quiet", `as of ${moment(advice.at)}`), h(Action, { id: "advise", act: askForAdvice }, "Ask for advice"));
  const none = advice
    ? "Nothing to propose for the queries that the router has seen since it started."
    : "The router proposes views, mirrors and placements for the queries that it has seen.";
  return panel("#advice", "Advice", actions, advice?.proposals.length > 0 ? make("ul.items", advice.proposals.map(proposalItem)) : empty(none));
}

function proposalItem(proposal) {
  const { kind, subject, action, queries, runs, seconds, gain, cost } = proposal;
  const facts = {
    Seen: `${counted(Number(runs), "run")} of ${counted(Number(queries), "query shape")}, ${seconds} s in all; expected ${proposal.expected_seconds} s`,
    Gain: gain,
    Cost: cost,
  };
  return make("li", { key: `${kind} ${subject}`, "data-name": subject },
    make("div", make("span.tag", kind), " ", make("b", subject)),
    kind === "view" ? sqlText(action) : make("p", action),
    make("dl.facts", Object.entries(facts).map(([name, words]) => [make("dt", name), make("dd", words)])),
    kind === "view" && viewActions(proposal));
}

// A view with a literal is made only from the editor, where the admin has read it.
function viewActions(proposal) {
  const create = async () => {
    await ask([proposal.action]);
    proposal.made = true;
  };
  if (proposal.made) return state("good", "made");
  return make("div.actions",
    proposal.literals === "yes"
      ? make("span.quiet", "Its readers would see a literal from a query.")
      : h(Action, { class: "primary", act: create }, "Make the view"),
    link("a.button", { page: "query", sql: proposal.action }, {}, "Open in the editor"));
}
