// The single changes and runs of a stretch, oldest first. An undo adds at most a row at the end.

import { api } from "../api.js";
import { button, count, disclosure, local, parseClient, pill, sentence, stop } from "../controls.js";
import { fill, h } from "../dom.js";
import { list, steady } from "../list.js";
import { fileList } from "./files.js";
import { offerUndo } from "./undo.js";
import { some } from "./wording.js";

const pageSize = 30;

function titleOf({ reverts, reverted, takes_back, client, summary, task, command }) {
  if (task || command) return ["Ran ", task ? h("strong", task) : h("code", { title: command.join(" ") }, summary.replace(/^command /, ""))];
  if (!reverts) return sentence(summary);
  const who = ["console", "cli"].includes(client) ? "You" : parseClient(client).name;
  return `${who} took back ${reverted ? some(reverted.files.map((file) => file.path), reverted.count) : count(takes_back.length, "change")}`;
}

function ending({ kind, exit_code, words }) {
  if (kind === "refused") return pill("bad", sentence(words));
  return exit_code !== undefined && pill(exit_code === 0 ? "good" : "warn", `Exit code ${exit_code}`);
}

function remarks({ in_place, scratch, interrupted }) {
  return [
    in_place && "It ran in the folder itself, so this may include what others saved meanwhile.",
    scratch && `${count(scratch, "more file")} in scratch folders, not kept for undo.`,
    interrupted && "It was cut short. This is what stayed of it.",
  ].map((text) => text && h("p.meta", text));
}

const clock = (time) => h("span.clock", local(time, { timeStyle: "short" }));

function runRow({ ran }) {
  const name = ran.subject && ran.tool !== "run_command" ? h("strong", ran.subject) : "a command";
  const isJob = ran.kind === "done" && ran.exit_code === undefined;
  return h("li.run", stop, clock(ran.time), h("div.what", ran.event ? ["The job of ", name, " ended"] : [isJob ? "Started " : "Ran ", name], " ", ending(ran)));
}

function changeRow(first, stretch, reload) {
  let step;
  const [what, pane] = [h("div.what"), h("div.pane")];
  const load = (path) => api("GET", ["changes", first.id], { query: { path } });
  const show = disclosure("Show", pane, async () => fill(pane, fileList({ loadFile: load }).show(await load())));
  const back = button("quiet.harmless", "Back to here", () => offerUndo({ stretch, from: step.next },
    { question: ["Take back all that came after “", step.summary, "”?"], done: ["Back to just after: ", step.summary], reload }));
  const undo = button("plain.harmless", "", () => {
    if (step.reverts || step.redo) {
      return offerUndo({ change: step.redo || step.id },
        { question: step.redo ? ["Redo “", step.summary, "”?"] : "Bring back what was taken back here?", verb: "Bring back", done: "Brought back.", reload });
    }
    return offerUndo({ change: step.id }, { question: ["Undo “", step.summary, "”?"], verb: "Undo", done: ["Undone: ", step.summary], reload });
  });
  const row = h("li", stop, clock(first.time), what, h("div.buttons", show, back, undo), pane);
  row.update = (latest) => {
    step = latest;
    const past = step.undone_by ? "Undone" : step.gone && "Copy gone";
    fill(what, h("span.title", titleOf(step)), " ", step.ran && ending(step.ran), " ", past && pill("", past), remarks(step));
    row.classList.toggle("past", Boolean(past));
    const focused = row.querySelector(".buttons :focus");
    show.hidden = Boolean(step.gone);
    back.classList.toggle("idle", !step.next);
    undo.hidden = Boolean(past) && !step.redo;
    undo.textContent = step.reverts || step.redo ? "Redo" : "Undo";
    if (focused?.matches("[hidden], .idle")) row.focus({ preventScroll: true });
  };
  row.update(first);
  return row;
}

/** Gives each change its run, and the id of the next change if a later one has not been undone. Other runs become items of their own. */
function merge(steps, runs) {
  // Runs come newest first, and the last record of one tells how it ended.
  const byRef = new Map(runs.toReversed().map((run) => [run.ref, run]));
  const unplaced = new Set(runs);
  let next, stands = false;
  const items = steps.toReversed().map((step) => {
    const ran = byRef.get(step.id) ?? (step.run && byRef.get(step.run));
    const item = { ...step, ran, next: stands && !step.reverts && !step.undone_by && next };
    unplaced.delete(ran);
    if (!step.reverts) [next, stands] = [step.id, stands || !step.undone_by];
    return item;
  }).reverse();
  // A run's time is that of its end, so a change in the same millisecond came after it.
  return [...Array.from(unplaced, (ran) => ({ id: `run ${ran.number}`, time: ran.time, ran })).reverse(), ...items]
    .map((item) => [Date.parse(item.time), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
}

/** Returns {element, show(steps, runs)}. */
export function stepList(stretch, reload) {
  let items, hidden;
  const rows = h("ul.rows");
  const showRows = list(rows, (item) => (item.summary === undefined ? runRow(item) : changeRow(item, stretch, reload)));
  const earlier = button("more.harmless", "", () => {
    hidden = Math.max(0, hidden - 3 * pageSize);
    draw();
  });
  const title = h("h2", { tabindex: -1 }, "Step by step");

  function draw() {
    steady(() => {
      showRows(items.slice(hidden));
      if (hidden === 0 && earlier === document.activeElement) title.focus({ preventScroll: true });
      earlier.hidden = hidden === 0;
      earlier.textContent = `${count(hidden, "earlier step")}. Show more`;
    });
  }

  return {
    element: h("section.steps", title, earlier, rows),
    focus: () => title.focus(),
    show(steps, runs) {
      items = merge(steps, runs);
      const allButAPage = Math.max(0, items.length - pageSize);
      hidden = Math.min(hidden ?? allButAPage, allButAPage);
      draw();
    },
  };
}
