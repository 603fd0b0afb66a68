// Draws the description of a change: a heading line for each file, and a unified diff under those that have one.

import { button, count } from "./controls.js";
import { h } from "./dom.js";

const linesAtOnce = 1500;
/** A commit's diff is git's own, where further lines about the file follow this one. */
const gitHeading = "diff --git ";

/** Returns [{title, rows, added, removed}]. Every line of a hunk starts with a sign, so nothing in a file can pass for a heading. */
export function parseDiff(text) {
  const files = [];
  let inHunk = false, before = 0, after = 0;
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const file = files.at(-1);
    const hunk = file && /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line);
    const sign = inHunk && line[0];
    const body = line.slice(1);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      if (inHunk) file.rows.push({ kind: "gap", text: "⋯" });
      inHunk = true;
    } else if (sign === "+") file.rows.push({ kind: "added", sign: "+", text: body, after: after++ });
    else if (sign === "-") file.rows.push({ kind: "removed", sign: "−", text: body, before: before++ });
    else if (sign === " ") file.rows.push({ kind: "same", text: body, before: before++, after: after++ });
    else if (sign === "\\") file.rows.push({ kind: "gap", text: body.trim() });
    else if (/^(---|\+\+\+|index) /.test(line)) continue;
    else if (file?.fromGit && !inHunk && !line.startsWith(gitHeading)) file.title += ` · ${line}`;
    else {
      files.push({ title: line.replace(/^diff --git a\/(.*) b\/\1$/s, "$1"), fromGit: line.startsWith(gitHeading), rows: [] });
      inHunk = false;
    }
  }
  const linesOf = (file, kind) => file.rows.filter((row) => row.kind === kind).length;
  return files.map((file) => ({ ...file, added: linesOf(file, "added"), removed: linesOf(file, "removed") }));
}

/** Where removed lines are followed by as many added ones, marks the part of each pair that differs. */
function markPairs(rows) {
  const runOf = (kind, start) => {
    let end = start;
    while (rows[end]?.kind === kind) end++;
    return end - start;
  };
  for (let i = 0; i < rows.length; ) {
    const removed = runOf("removed", i);
    if (removed > 0 && runOf("added", i + removed) === removed) {
      for (let n = i; n < i + removed; n++) markPair(rows[n], rows[n + removed]);
    }
    i += removed || 1;
  }
}

function markPair(...pair) {
  if (pair.some((row) => row.text.length > 1000)) return;
  const [a, b] = pair.map((row) => row.text.match(/[\p{L}\p{N}\p{M}_]+|[^]/gu) ?? []);
  const most = Math.min(a.length, b.length);
  let start = 0, end = 0;
  while (start < most && a[start] === b[start]) start++;
  while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
  if (start + end === 0) return;
  [a, b].forEach((words, i) => {
    pair[i].parts = [words.slice(0, start), words.slice(start, words.length - end), words.slice(words.length - end)].map((part) => part.join(""));
  });
}

function drawLine({ kind, sign, text, parts = [text, "", ""], before, after }) {
  if (kind === "gap") return h("div.gap", text);
  // A CRLF file would otherwise have a warning on every line.
  const crlf = text.endsWith("\r");
  if (crlf) {
    const last = parts.findLastIndex(Boolean);
    parts[last] = parts[last].slice(0, -1);
  }
  return h(`div.line.${kind}`, h("span.number", before), h("span.number", after), h("span.sign", sign),
    h("span.text", parts[0], parts[1] && h("mark", parts[1]), parts[2], crlf && h("span.crlf", { title: "The line ends in CRLF" }, "CR")));
}

/** The lines that some files gain and lose together. */
export function tally(files) {
  const [added, removed] = ["added", "removed"].map((kind) => files.reduce((sum, file) => sum + file[kind], 0));
  return added + removed > 0 && h("span.tally", h("span.plus", `+${added.toLocaleString()}`), " ", h("span.minus", `−${removed.toLocaleString()}`));
}

/** Draws rows up to the count in first, and a button for the rest. */
export function drawRows(rows, first) {
  let drawn = 0;
  const more = button("more.harmless", "", () => drawMore(linesAtOnce));
  const element = h("div.lines", more);
  function drawMore(most) {
    if (drawn === 0 && most > 0) markPairs(rows);
    const next = rows.slice(drawn, drawn + most);
    drawn += next.length;
    more.before(...next.map(drawLine));
    more.textContent = `${count(rows.length - drawn, "more line")} not shown yet. Show more`;
    more.hidden = drawn === rows.length;
  }
  drawMore(first);
  return element;
}

/** Draws every file's heading, and as many lines as are quick to draw. The rest come on a press. */
export function drawDiff(files) {
  let room = linesAtOnce;
  return h("div.diff", files.map((file) => {
    const lines = Math.min(room, file.rows.length);
    room -= lines;
    return h("section.file", h("header", h("h3", file.title), files.length > 1 && tally([file])), file.rows.length > 0 && drawRows(file.rows, lines));
  }));
}
