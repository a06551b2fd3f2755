// The panel beside the table: one function's callers, callees and hottest lines.
import { hottestLines } from "./describe.js";
import { byId, make } from "./dom.js";
import { tallyNeighbours } from "./tally.js";
import { formatAmount, formatNumber, formatShare, formatWeight } from "./wording.js";
/** @import { Session } from "./session.js" */

const MOST_NEIGHBOURS = 50;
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
 * @param {Session} session
 * @param {number} weight
 * @param {number} whole
 * @param {string} colour
 */
export function amountCell(session, weight, whole, colour) {
  if (!weight) return make("div", "amount");
  return make("div", "amount", shareBar(weight / whole, colour),
    make("span", "quiet", formatAmount(weight, session.profile.info.unit)),
    make("span", "", formatShare(weight, whole)));
}

/**
 * Orange and blue mean running and waiting, so a mix of the two gets neither.
 * @param {Session} session
 */
export function barColour({ view }) {
  return { all: "quiet", running: "warm", waiting: "cool" }[view.state];
}

/**
 * @param {Session} session
 * @param {number} func
 */
function weighFunction({ profile, tree, tally }, func) {
  let total = 0;
  tree.func.forEach((own, call) => {
    if (own === func && tree.outermost[call]) total += tally.total[call];
  });
  /** @type {Map<number, number>} */
  const selfByFrame = new Map();
  let self = 0;
  tally.byStack.forEach((weight, stack) => {
    const frame = tree.stacks.frame[stack];
    if (!weight || profile.frames[frame].func !== func) return;
    selfByFrame.set(frame, (selfByFrame.get(frame) ?? 0) + weight);
    self += weight;
  });
  return { total, self, selfByFrame };
}

/**
 * @param {Session} session
 * @param {number} func 0 for none
 */
export function drawNeighbours(session, func) {
  const panel = byId("neighbours");
  if (!func) {
    panel.replaceChildren(make("p", "quiet", "No function matches."));
    return;
  }
  const { profile, tree, tally, view } = session;
  const { total, self, selfByFrame } = weighFunction(session, func);
  const cells = (/** @type {string} */ name, /** @type {number} */ weight) => [
    amountCell(session, weight, total, barColour(session)),
    make("div", "name clip", name),
  ];
  /** @type {(title: string, weights: Map<number, number>) => HTMLElement} */
  const section = (title, weights) => {
    const sorted = [...weights].sort((a, b) => b[1] - a[1]);
    const rows = sorted.slice(0, MOST_NEIGHBOURS).map(([other, weight]) => {
      const row = make("button", "function", ...cells(profile.funcs[other].name, weight));
      row.title = profile.funcs[other].name;
      row.addEventListener("click", () => {
        session.update({ func: other });
        byId("functions").focus();
      });
      return row;
    });
    const more = sorted.length - rows.length;
    const rest = more ? `and ${formatNumber(more)} more` : rows.length ? "" : "None";
    return make("section", "", make("h3", "", title), ...rows, make("p", "quiet", rest));
  };
  const { callers, callees } = tallyNeighbours(tree, tally, func);
  const lines = hottestLines(profile, selfByFrame).slice(0, MOST_LINES)
    .map(([line, weight]) => make("div", "function", ...cells(line, weight)));
  const { name, module, file } = profile.funcs[func];
  const side = profile.info.compares ? ` ${view.side}` : "";
  panel.replaceChildren(
    make("h2", "", name),
    make("p", "quiet", [module, file].filter(Boolean).join(" · ")),
    make("p", "", `${formatWeight(total, profile.info.unit)}${side}, ` +
      `${formatShare(self, total)} in the function itself`),
    section("Callers", callers),
    section("Callees", callees),
    ...(lines.length ? [make("section", "", make("h3", "", "Its own lines"), ...lines)] : []));
}
