// What the user has chosen to look at, and how it is kept in the URL fragment.
import { formatSlice, parseSlice } from "./amounts.js";
/** @import { Info, Profile, Span } from "./profile.js" */
/** @import { StateChoice } from "./tally.js" */

/**
 * @typedef {object} View
 * @property {Span | null} time the chosen slice
 * @property {Span | null} range the part of the timeline on show
 * @property {number[]} threads none means all
 * @property {number[]} unfolded groups of threads
 * @property {StateChoice} state
 * @property {"flame" | "table"} tab
 * @property {"before" | "after"} side of a comparison
 * @property {boolean} invert
 * @property {boolean} syscalls
 * @property {string} search
 * @property {number[]} zoom functions, from the root to the box that fills the flame graph
 * @property {number} func the function whose callers are on show, or 0
 * @property {string} sort a column of the table, after "-" if reversed
 * @property {"" | "light" | "dark"} theme
 */

/**
 * "1,4-7" for 1, 4, 5, 6, 7.
 * @param {number[]} numbers
 */
function formatNumbers(numbers) {
  const parts = [];
  for (let first = 0, last = 0; first < numbers.length; first = ++last) {
    while (numbers[last + 1] === numbers[last] + 1) last++;
    parts.push(last > first ? `${numbers[first]}-${numbers[last]}` : numbers[first]);
  }
  return parts.join(",");
}

/**
 * @param {string} text
 * @param {number} limit numbers from here on are dropped
 */
function parseNumbers(text, limit) {
  const numbers = [];
  for (const [, first, last = first] of text.matchAll(/(\d+)(?:-(\d+))?/g)) {
    for (let n = Number(first); n <= Number(last) && n < limit; n++) numbers.push(n);
  }
  return numbers;
}

/** @param {Iterable<number>} numbers */
export function sortedSet(numbers) {
  return [...new Set(numbers)].sort((a, b) => a - b);
}

/**
 * @param {Info} info
 * @returns {StateChoice[]}
 */
export function stateChoices({ hasStates, hasParts }) {
  if (hasParts) return ["all", "running", "cpu", "queued", "waiting"];
  return hasStates ? ["all", "running", "waiting"] : ["all"];
}

/**
 * Whatever is missing, or does not fit this profile, takes its default.
 * @param {string} fragment
 * @param {Profile} profile
 * @returns {View}
 */
export function parseView(fragment, { info, threads, funcs, span }) {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const text = (/** @type {string} */ key) => fields.get(key) ?? "";
  /** @type {<T extends string>(key: string, values: T[]) => T} */
  const oneOf = (key, values) => values.find((value) => value === text(key)) ?? values[0];
  const slice = (/** @type {string} */ key) => (info.hasTimes ? parseSlice(text(key), span) : null);
  const threadList = (/** @type {string} */ key) =>
    sortedSet(parseNumbers(text(key), info.hasTimes ? threads.length : 0));
  return {
    time: slice("time"),
    range: slice("range"),
    threads: threadList("threads"),
    unfolded: threadList("unfolded"),
    state: oneOf("state", stateChoices(info)),
    tab: oneOf("tab", ["flame", "table"]),
    side: oneOf("side", ["after", "before"]),
    invert: fields.has("invert"),
    syscalls: fields.has("syscalls"),
    search: text("search"),
    zoom: parseNumbers(text("zoom"), funcs.length),
    func: parseNumbers(text("function"), funcs.length)[0] ?? 0,
    sort: text("sort"),
    theme: oneOf("theme", ["", "light", "dark"]),
  };
}

/** @param {View} view */
export function formatView(view) {
  const fields = {
    time: view.time && formatSlice(view.time),
    range: view.range && formatSlice(view.range),
    threads: formatNumbers(view.threads),
    unfolded: formatNumbers(view.unfolded),
    state: view.state !== "all" && view.state,
    tab: view.tab !== "flame" && view.tab,
    side: view.side !== "after" && view.side,
    invert: view.invert && "1",
    syscalls: view.syscalls && "1",
    search: encodeURIComponent(view.search.replace(/\p{Surrogate}/gu, "")),
    zoom: formatNumbers(view.zoom),
    function: view.func,
    sort: encodeURIComponent(view.sort),
    theme: view.theme,
  };
  const present = Object.entries(fields).filter(([, value]) => value);
  return "#" + present.map(([key, value]) => `${key}=${value}`).join("&");
}
