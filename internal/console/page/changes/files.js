// A diff, file by file. However many there are, only a page of them is drawn.

import { button, count, pill, stop } from "../controls.js";
import { drawRows, parseDiff, tally } from "../diff.js";
import { fill, h } from "../dom.js";
import { list, steady } from "../list.js";
import { size } from "./wording.js";

/** How many files are drawn at a time. A diff with more than pageSize.open files starts folded. */
const pageSize = { open: 25, folded: 100 };
const [folder, link] = [2, 3];

/** A file that a move replaced has the same path as the one that took its place. */
const idOf = ({ after, path }) => `${after ? "kept" : "deleted"} ${path}`;

const isExecutable = (version) => Boolean(version?.mode & 0o111);

function marks({ kind, before, after, moved, mixed }, words) {
  return [
    !before && pill("good", words.made),
    !after && pill("bad", words.deleted),
    moved && pill("", "Moved"),
    kind === link && pill("warn", "Link"),
    kind < folder && after && isExecutable(before) !== isExecutable(after) && pill("warn", isExecutable(after) ? "Executable" : "No longer executable"),
    mixed && pill("warn", "Others edited it too"),
  ];
}

/** Notes on a file's change that its patch does not show. */
function remarks({ kind, before, after, moved, mixed, recoded, unseen, patch, deferred }) {
  const sizes = [before, after].filter(Boolean).map((version) => size(version.size)).join(" → ");
  const said = [
    moved && `Moved from ${before.path}${kind === folder ? ", with all that is in it" : ""}.`,
    mixed && "Someone else changed it between two of these changes, and that shows here too.",
    recoded && `Its encoding went ${recoded}.`,
    kind === link && `It points to ${(after ?? before).target}.`,
    unseen && `Binary, too large or not kept, so ${patch ? "what it replaced" : "it"} is not shown: ${sizes}.`,
  ].filter(Boolean);
  if (said.length > 0 || patch || deferred) return said;
  if (before && after) return [before.mode === after.mode ? "Its content is the same." : `Its mode went from ${before.mode.toString(8)} to ${after.mode.toString(8)}.`];
  return [kind === folder ? "A folder." : "An empty file."];
}

function body(file, loadFile) {
  const element = h("div.body");
  function draw(shown, whole) {
    const rows = shown.patch ? parseDiff(`file\n${shown.patch}`)[0].rows : [];
    const first = whole ? 1500 : !shown.after && rows.length > 20 ? 10 : rows.length > 300 ? 60 : rows.length;
    const load = shown.deferred && loadFile && button("more.harmless", "This diff is large. Load it", async () => {
      draw((await loadFile(file.path)).files.find((found) => idOf(found) === idOf(file)) ?? shown, true);
    });
    fill(element, remarks(shown).map((text) => h("p.aside", text)), rows.length > 0 && drawRows(rows, first),
      load || (shown.deferred && h("p.aside", "This diff is too large to show here.")));
  }
  draw(file, false);
  return element;
}

function name({ path, kind }) {
  const cut = path.lastIndexOf("/") + 1;
  return h("span.path", h("span.folders", path.slice(0, cut)), path.slice(cut), kind === folder && "/");
}

/**
 * Returns {element, show(diff)}. Its options:
 *   loadFile(path)  fetches a diff of that file alone
 *   action(file)    makes the button beside a file
 *   words           are for a file that is made, and one that is deleted
 */
export function fileList({ loadFile, action, words = { made: "New", deleted: "Deleted" } }) {
  let diff, folded, pages = 1;
  /** The files that the owner has toggled away from the default, be that open or folded. */
  const flipped = new Set();

  function row(first) {
    let file;
    const toggle = button("fold.harmless", "", () => {
      if (!flipped.delete(idOf(file))) flipped.add(idOf(file));
      draw();
    });
    const [beside, content] = [h("span.marks"), h("div")];
    const act = action?.(first);
    const element = h("section.file", stop, h("header", h("h3", toggle), beside, act), content);
    element.update = (latest) => {
      file = latest;
      fill(toggle, name(file)).ariaExpanded = file.open;
      fill(beside, marks(file, words), tally([file]));
      fill(content, file.open && body(file, loadFile)).hidden = !file.open;
    };
    element.update(first);
    return element;
  }

  const files = h("div.diff");
  const showFiles = list(files, row, idOf);
  const filter = h("input", { type: "search", placeholder: "Filter files", "aria-label": "Filter files" });
  filter.addEventListener("input", () => {
    pages = 1;
    draw();
  });
  const foldAll = button("quiet.harmless", "", () => {
    [folded, pages] = [!folded, 1];
    flipped.clear();
    draw();
  });
  const more = button("more.harmless", "", () => {
    pages++;
    draw();
  });
  const [totals, notices] = [h("h2"), h("div.notices")];
  const toolbar = h("div.toolbar", totals, h("div.filters", filter, foldAll));

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const matching = diff.files.filter((file) => [file.path, file.before?.path].some((path) => path?.toLowerCase().includes(wanted)));
    const shown = matching.slice(0, pages * pageSize[folded ? "folded" : "open"]);
    steady(() => {
      fill(totals, count(diff.count, "file"), " ", tally([diff]));
      toolbar.hidden = diff.count < 2 && !wanted;
      filter.hidden = diff.count <= 8 && !wanted;
      foldAll.textContent = folded ? "Unfold all" : "Fold all";
      fill(notices, [
        diff.missed && `The copies of ${count(diff.missed, "change")} had to make room for later ones, so that is left out here.`,
        diff.unread && `The lines of ${count(diff.unread, "file")} are not counted, since there is too much to read at once.`,
        diff.count > diff.files.length && `Only the first ${count(diff.files.length, "file")} are listed. "hostkeep changes" lists all.`,
        wanted && matching.length === 0 && "No file matches.",
      ].map((text) => text && h("p.notice.warn", text)));
      showFiles(shown.map((file) => ({ ...file, open: folded === flipped.has(idOf(file)) })));
      more.hidden = shown.length === matching.length;
      more.textContent = `${count(matching.length - shown.length, "more file")}. Show more`;
    });
  }

  return {
    element: h("div.files", toolbar, notices, files, more),
    show(latest) {
      diff = latest;
      folded ??= diff.count > pageSize.open;
      draw();
      return this.element;
    },
  };
}
