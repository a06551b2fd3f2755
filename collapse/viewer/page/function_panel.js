// The panel beside the table: one function's callers, callees and hottest lines.
import { hottestLines } from "./descriptions.js";
import { byId, make } from "./dom.js";
import { tallyNeighbours } from "./tally.js";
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
 * @param {ViewStore} store
 * @param {number} func
 */
function weighFunction({ tree, tally }, func) {
  let total = 0;
  for (let call = 1; call < tree.func.length; call++) {
    if (tree.func[call] === func && tree.outermost[call]) total += tally.total[call];
  }
  /** @type {Map<number, number>} */
  const selfByFrame = new Map();
  let self = 0;
  for (let stack = 1; stack < tally.byStack.length; stack++) {
    const weight = tally.byStack[stack];
    if (!weight || tree.func[tree.callOfStack[stack]] !== func) continue;
    const frame = tree.stacks.frame[stack];
    selfByFrame.set(frame, (selfByFrame.get(frame) ?? 0) + weight);
    self += weight;
  }
  return { total, self, selfByFrame };
}

/**
 * @param {ViewStore} store
 * @param {string} name
 * @param {number} weight
 * @param {number} whole
 */
function namedAmount(store, name, weight, whole) {
  return [amountCell(store, weight, whole, barColour(store)), make("div", "name clip", name)];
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
    const { name } = store.profile.funcs[func];
    const row = make("button", "function", ...namedAmount(store, name, weight, whole));
    row.title = name;
    row.addEventListener("click", () => {
      store.update({ func });
      byId("functions").focus();
    });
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
  const { total, self, selfByFrame } = weighFunction(store, func);
  const { callers, callees } = tallyNeighbours(tree, tally, func);
  const lines = hottestLines(profile, selfByFrame).slice(0, MOST_LINES)
    .map(([line, weight]) => make("div", "function", ...namedAmount(store, line, weight, total)));
  const { name, module, file } = profile.funcs[func];
  const side = profile.info.compares ? ` ${view.side}` : "";
  panel.replaceChildren(
    make("h2", "", name),
    make("p", "quiet", [module, file].filter(Boolean).join(" · ")),
    make("p", "", `${formatWeight(total, profile.info.unit)}${side}, ` +
      `${formatShare(self, total)} in the function itself`),
    neighbourSection(store, "Callers", callers, total),
    neighbourSection(store, "Callees", callees, total),
    ...(lines.length ? [make("section", "", make("h3", "", "Its own lines"), ...lines)] : []));
}
