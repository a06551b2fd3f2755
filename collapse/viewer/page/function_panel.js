// The panel beside the table: one function's callers, callees and hottest lines.
import { LONGEST_HEADING, hottestLines, nameCell } from "./descriptions.js";
import { byId, make } from "./dom.js";
import { shortName } from "./short_name.js";
import { sumOf, tallyNeighbours } from "./tally.js";
import { formatAmount, formatNumber, formatShare, formatWeight } from "./amounts.js";
/** @import { ViewStore } from "./view_store.js" */

const FIRST_NEIGHBOURS = 8;
const MOST_LINES = 8;

/**
 * @param {number} share
 * @param {string} colour a variable of page.css
 */
export function shareBar(share, colour) {
  const bar = make("i", "");
  bar.style.width = `${100 * share}%`;
  bar.style.background = `var(--${colour})`;
  return bar;
}

/**
 * A weight and its share, over a bar as long as that share.
 * @param {ViewStore} store
 * @param {number} weight
 * @param {number} whole
 * @param {string} colour
 */
export function amountCell(store, weight, whole, colour) {
  if (!weight) return make("div", "amount");
  return make("div", "amount", shareBar(weight / whole, colour),
    make("span", "quiet", formatAmount(weight, store.profile.info.unit)),
    make("span", "", formatShare(weight, whole)));
}

/**
 * Orange, crimson and blue each mean a state, so a mix of states gets none of them.
 * @param {ViewStore} store
 */
export function barColour({ profile, view }) {
  return {
    all: "quiet", running: profile.info.hasParts ? "quiet" : "warm",
    cpu: "warm", queued: "crimson", waiting: "cool",
  }[view.state];
}

/**
 * Whether any of the chosen samples are waits, and are to be charged to functions.
 * @param {ViewStore} store
 */
export function showsWaits({ profile, view, weights }) {
  return !profile.info.compares && ["all", "waiting"].includes(view.state) &&
    sumOf(weights.waiting) > 0;
}

/**
 * @param {ViewStore} store
 * @param {number} func
 * @param {Float64Array} weights by stack
 * @param {Int32Array} frameOfStack the frame that is charged with it
 * @returns {Map<number, number>} the weights of the function's frames
 */
function weighFrames({ profile }, func, weights, frameOfStack) {
  const byFrame = new Map();
  for (let stack = 1; stack < weights.length; stack++) {
    const frame = frameOfStack[stack];
    if (!weights[stack] || profile.frames[frame].func !== func) continue;
    byFrame.set(frame, (byFrame.get(frame) ?? 0) + weights[stack]);
  }
  return byFrame;
}

/**
 * @param {ViewStore} store
 * @param {number} func
 */
function weighFunction({ tree, tally }, func) {
  let self = 0;
  let total = 0;
  for (let call = 1; call < tree.func.length; call++) {
    if (tree.func[call] !== func) continue;
    self += tally.self[call];
    if (tree.outermost[call]) total += tally.total[call];
  }
  return { total, self };
}

/**
 * @param {ViewStore} store
 * @param {string} title
 * @param {Map<number, number>} weights by frame
 * @param {number} whole
 */
function lineSection(store, title, weights, whole) {
  const rows = hottestLines(store.profile, weights).slice(0, MOST_LINES).map(([line, weight]) =>
    make("div", "function", amountCell(store, weight, whole, barColour(store)),
      make("div", "name clip", line)));
  return rows.length ? make("section", "", make("h3", "", title), ...rows) : "";
}

/**
 * @param {ViewStore} store
 * @param {string} title
 * @param {Map<number, number>} weights by function
 * @param {number} whole
 */
function neighbourSection(store, title, weights, whole) {
  const sorted = [...weights].sort((a, b) => b[1] - a[1]);
  const rowOf = (/** @type {[number, number]} */ [func, weight]) => {
    const row = make("button", "function", amountCell(store, weight, whole, barColour(store)),
      nameCell(store.profile.funcs[func].name));
    row.addEventListener("click", () => store.showFunction(func));
    return row;
  };
  const more = make("button", "function quiet");
  const section = make("section", "", make("h3", "", title), more);
  const showMore = (/** @type {number} */ count) => {
    more.before(...sorted.splice(0, count).map(rowOf));
    more.textContent = `and ${formatNumber(sorted.length)} more…`;
    if (!sorted.length) more.remove();
  };
  more.addEventListener("click", () => showMore(10 * FIRST_NEIGHBOURS));
  showMore(FIRST_NEIGHBOURS);
  if (!weights.size) section.append(make("p", "quiet", "None"));
  return section;
}

/**
 * @param {ViewStore} store
 * @param {number} func 0 for none
 */
export function drawNeighbours(store, func) {
  const panel = byId("neighbours");
  if (!func) {
    panel.replaceChildren(make("p", "quiet", "No function matches."));
    return;
  }
  const { profile, tree, tally, view } = store;
  const { total, self } = weighFunction(store, func);
  const { callers, callees } = tallyNeighbours(tree, tally, func);
  const ownLines = weighFrames(store, func, tally.byStack, tree.stacks.frame);
  const waits = showsWaits(store) && weighFrames(store, func, store.weights.waiting, tree.waiter);
  const { name } = profile.funcs[func];
  const { module, file } = store.places[func];
  const heading = shortName(name, LONGEST_HEADING);
  const side = profile.info.compares ? ` ${view.side}` : "";
  panel.replaceChildren(
    make("h2", "", heading),
    make("p", "quiet", [module, file].filter(Boolean).join(" · ")),
    make("p", "", `${formatWeight(total, profile.info.unit)}${side}, ` +
      `${formatShare(self, total)} in the function itself`),
    waits ? lineSection(store, "Where it waits", waits, total) : "",
    neighbourSection(store, "Callers", callers, total),
    neighbourSection(store, "Callees", callees, total),
    lineSection(store, "Its own lines", ownLines, total),
    heading === name ? "" : make("section", "", make("h3", "", "Its whole name"),
      make("p", "name quiet", name)));
}
