// Words that the pages of Changes share.

import { count } from "../controls.js";

/** A stretch's times in the owner's own format, as a node like those of local. */
export const period = ({ began, ended }, format = { timeStyle: "short" }) => {
  const formatter = new Intl.DateTimeFormat([], format);
  const [from, to] = [new Date(began), new Date(ended)];
  return new Text(formatter.format(from) === formatter.format(to) ? formatter.format(from) : formatter.formatRange(from, to));
};

/** Lists the first few paths, then "and N more files". All is the total, which may exceed paths.length. */
export function some(paths, all = paths.length, most = 3) {
  const named = paths.slice(0, most);
  return named.join(", ") + (all > named.length ? ` and ${count(all - named.length, "more file")}` : "");
}

export function size(bytes) {
  const [scale, unit] = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"]].find(([scale]) => bytes >= scale) ?? [];
  return unit ? `${(bytes / scale).toFixed(1)} ${unit}` : count(bytes, "byte");
}
