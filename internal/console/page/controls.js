// The small parts that views share.

import { h } from "./dom.js";

const settlingTime = 700;
const settleTimers = new WeakMap();

/** Makes the buttons in an element ignore presses for a moment, so that none meant for something else lands on them. */
export function settle(element) {
  element.classList.add("settling");
  clearTimeout(settleTimers.get(element));
  settleTimers.set(element, setTimeout(() => element.classList.remove("settling"), settlingTime));
}

/** A button that takes one press at a time, and reports a failure. One of the kind "harmless" only shows things, so settle does not block it. */
export function button(kind, label, press) {
  const element = h(`button.${kind}`, { type: "button" }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy || (!element.matches(".harmless") && element.closest(".settling, .gone"))) return;
    element.ariaBusy = true;
    try {
      await press(element);
    } catch (error) {
      toast(["Not done: ", error.message], "bad");
    }
    element.ariaBusy = null;
  });
  return element;
}

/** A button that shows and hides a pane, whose content is loaded each time. */
export function disclosure(label, pane, load) {
  pane.hidden = true;
  const element = button("quiet.harmless", label, async () => {
    if (pane.hidden) await load();
    pane.hidden = !pane.hidden;
    element.ariaExpanded = !pane.hidden;
  });
  element.ariaExpanded = false;
  return element;
}

export function toast(message, tone = "good") {
  const element = h(`div.toast.${tone}`, message);
  document.querySelector(".toasts").replaceChildren(element);
  setTimeout(() => element.remove(), tone === "bad" ? 12000 : 4000);
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const count = (n, thing) => `${n.toLocaleString()} ${thing}${n === 1 ? "" : "s"}`;

export const heading = (title, lead) => h("div.heading", h("h1", title), h("p", lead));

export const empty = (title, ...lead) => h("div.empty", h("img", { src: "/logo.svg", alt: "" }), h("h2", title), h("p", lead));

export const pill = (tone, ...text) => h(tone ? `span.pill.${tone}` : "span.pill", text);

/** The attributes of a row that j and k stop at. */
export const stop = { tabindex: -1, "data-stop": "" };

/** A client that has a key is called name#id. The start of the id tells it from any other client of that name. */
export function parseClient(client) {
  const [name, id] = client.split("#");
  return { name, key: id && `key ${id.slice(0, 4)}` };
}

export function client(client) {
  const { name, key } = parseClient(client);
  return [h("strong.client", name), key && [" ", h("span.key", key)]];
}

/** A widget's commands run in its pack's data folder, which is named in the project field as "pack:…". */
export const isDataFolder = (project) => project?.startsWith("pack:");

export const place = ({ project, root }) => project && [" in ", isDataFolder(project) ? "its data folder" : h("strong", { title: root ?? "" }, project)];

/** A time or date in the owner's own format. It is a node, since locales use unusual spaces that are not to be spelled out. */
export const local = (moment, format = { timeStyle: "short" }) => new Text(new Date(moment).toLocaleString([], format));

const relativeFormat = new Intl.RelativeTimeFormat("en");

function relative(moment) {
  const seconds = (new Date(moment) - Date.now()) / 1000;
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([size]) => Math.abs(seconds) >= size) ?? [];
  if (!unit) return seconds > 2 ? "in under a minute" : "just now";
  return relativeFormat.format(Math.round(seconds / size), unit);
}

/** A moment as "5 minutes ago", which refreshTimes keeps up to date. */
export const when = (moment) => h("time.relative", { datetime: moment, title: new Date(moment).toLocaleString() }, relative(moment));

export function refreshTimes() {
  for (const time of document.querySelectorAll("time.relative")) {
    const text = relative(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}
