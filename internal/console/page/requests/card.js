// The card on which the owner reads a request and answers it.

import { api } from "../api.js";
import { button, client, isDataFolder, pill, place, sentence, stop, when } from "../controls.js";
import { fill, h } from "../dom.js";
import { answerOf, outcomeOf, retry } from "./outcome.js";

/** Each choice's kind of button and label. The server says which of them a request offers. */
const choices = {
  once: ["primary", "Allow once"],
  hour: ["plain", "Allow for an hour"],
  drafts: ["plain", "Allow all drafts for an hour"],
  always: ["plain", "Always allow"],
  deny: ["danger", "Deny"],
};

/** A command with keep is asked for twice: to run, and then for what it wrote. */
const keeps = ({ tool, subject }) => tool === "run_command" && subject === "files";

export const titleOf = (request) => (keeps(request) ? "Keep what a command wrote" : sentence(request.summary || request.tool.replaceAll("_", " ")));

function choiceButton(request, choice) {
  const [kind, label] = choices[choice];
  // Accepting a pack lasts, so it is not worded as "once".
  return button(kind, request.installs && choice === "once" ? "Accept" : label, () => api("POST", ["requests", request.id, choice]));
}

function whatAGrantCovers({ installs, subject, never_always, project }) {
  if (installs) return "Each of its commands is still asked about before it runs.";
  if (!subject) return "This is asked every time.";
  if (subject === "files") return "An hour or always covers all of this client's file changes in this project.";
  if (subject === "undo") return "An hour or always covers every undo from the terminal in this project, and nothing else.";
  if (subject.startsWith("commands ")) {
    return `An hour or always covers every command of this client in this project ${subject.includes(" network ") ? "that reaches these hosts" : "that has no network"}.`;
  }
  const thing = isDataFolder(project) ? "command" : "task";
  return never_always ? `An hour covers this ${thing} with any parameters. It cannot be allowed always.`
    : `An hour or always covers this ${thing}, as defined now, with any parameters.`;
}

const whatDraftsCover = " All drafts means any task or command of this client here that runs on a draft, with no network and no secret.";

/** Proposal is what loadProposal returned. The card's update(request) shows the request's state. */
export function requestCard(request, proposal, notice) {
  const progress = h("p.progress");
  const result = h("div.result", { role: "status" });
  const card = h("article.card", stop,
    h("header",
      h("h2", titleOf(request), " ", proposal.tally),
      h("p.meta", client(request.client), " asks", place(request), " with ", h("code", request.tool), " · ", when(request.asked)),
      request.root && h("p.meta.root", request.root),
      notice && h("p.remark", notice)),
    proposal.parts,
    h("footer",
      h("div.choices", request.choices.map((choice) => choiceButton(request, choice)),
        h("p.covers", whatAGrantCovers(request), request.choices.includes("drafts") && whatDraftsCover), progress),
      result));

  let drawn;
  card.update = (latest) => {
    if (drawn === JSON.stringify(latest)) return;
    drawn = JSON.stringify(latest);
    if (latest.state === "waiting") {
      const call = latest.call_waits ? "The call is waiting." : `The call has stopped waiting: after you allow it, ${retry(latest)}.`;
      fill(progress, h("strong", "Lapses ", when(latest.lapses), "."), " ", call);
      return;
    }
    // The buttons are about to be hidden, which would drop the focus.
    if (card.querySelector(".choices").contains(document.activeElement)) card.focus({ preventScroll: true });
    card.classList.add("closed");
    const [tone, label, explanation] = outcomeOf(latest);
    fill(result, h("p", pill(tone, label), " ", h("strong", answerOf(latest))), h("p.meta", explanation));
  };
  card.update(request);
  return card;
}
