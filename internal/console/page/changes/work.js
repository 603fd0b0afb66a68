// One stretch of work: its combined diff, its steps, and the buttons that undo it.

import { api, Refused } from "../api.js";
import { button, client, count, empty, parseClient, pill, place, sentence } from "../controls.js";
import { fill, h } from "../dom.js";
import { steady } from "../list.js";
import { fileList } from "./files.js";
import { stepList } from "./steps.js";
import { offerUndo } from "./undo.js";
import { period } from "./wording.js";

/** Id is that of any change in the stretch. */
export function workPage(id) {
  let work, drawnRuns;
  /** A large diff that keeps changing is fetched less often, so that it takes a fifth of the time at most. */
  let due = 0;
  let loading = Promise.resolve();
  // One load at a time, so that an older answer never follows a newer one.
  const reload = () => (loading = loading.then(load, load));

  const files = fileList({
    loadFile: async (path) => (await api("GET", ["stretches", id], { query: { path } })).diff,
    action: ({ path }) => button("quiet.harmless.revert", ["Take back", h("span.wide", " this file")], () =>
      offerUndo({ stretch: id, path }, { question: ["Take back only ", path, "?"], done: ["Taken back: ", path], reload })),
  });
  const steps = stepList(id, reload);
  const all = button("plain.harmless", "", () => {
    if (work.taken_back) return offerUndo({ change: work.redo }, { question: "Bring back what was last taken back?", verb: "Bring back", done: "Brought back.", reload });
    return offerUndo({ stretch: id }, { question: `Take back all that ${parseClient(work.client).name} did here?`, done: "Taken back.", reload });
  });
  const jump = button("link.harmless", "", steps.focus);
  const [title, times, notice] = [h("h1", { tabindex: -1 }), h("span"), h("p.notice", "The files ended as they began.")];
  const content = h("div.work", { hidden: "" },
    h("header", h("div.heading", title, h("p", times, " · ", jump)), all), notice, files.element, steps.element);
  const status = h("div", h("p.meta", "Comparing the files…"));

  function draw(runs, changed) {
    const first = content.hidden;
    status.hidden = true;
    content.hidden = false;
    content.classList.toggle("taken-back", Boolean(work.taken_back));
    fill(title, client(work.client), place(work), " ", work.taken_back && pill("warn", "Taken back, and shown as it was done"));
    fill(times, period(work, { dateStyle: "medium", timeStyle: "short" }));
    const started = runs.filter((run) => run.tool).length;
    jump.textContent = count(work.changes, "change") + (started > 0 ? ` and ${count(started, "run")}` : "");
    all.textContent = work.taken_back ? "Bring it back" : "Take all this back";
    all.hidden = work.taken_back ? !work.redo : work.diff.count === 0;
    notice.hidden = work.taken_back || work.diff.count + (work.diff.missed ?? 0) > 0;
    if (changed) files.show(work.diff);
    steps.show(work.steps ?? [], runs);
    if (first) title.focus({ preventScroll: true });
  }

  async function load() {
    const began = Date.now();
    try {
      const [latest, runs] = await Promise.all([api("GET", ["stretches", id], { query: { known: work?.version } }), api("GET", ["stretches", id, "runs"])]);
      if (!latest && JSON.stringify(runs) === drawnRuns) return;
      work = latest ?? work;
      drawnRuns = JSON.stringify(runs);
      steady(() => draw(runs ?? [], Boolean(latest)));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      [work, content.hidden] = [undefined, true];
      fill(status, empty("This cannot be shown", `${sentence(error.message)}.`)).hidden = false;
    } finally {
      due = Date.now() + 4 * (Date.now() - began);
    }
  }

  return {
    get id() {
      return work?.id;
    },
    element: h("div", h("a.up", { href: "#changes" }, "← All changes"), status, content),
    refresh: () => Date.now() >= due && reload(),
  };
}
