// Saves the chosen samples as the folded text that pmp collapse writes for the same choice.
import { make, pageName } from "./dom.js";
import { TIME_UNITS, compareText } from "./amounts.js";
/** @import { ViewStore } from "./view_store.js" */

/**
 * This is `spell` of folded_write.c, and must stay so.
 * @param {string} name
 */
function foldedName(name) {
  const trimmed = name.replace(/^ +| +$/g, "") || "[unnamed]";
  return trimmed.replaceAll(";", ":").replace(/ (\d[\d.]*)$/, "_$1");
}

/**
 * In the order of UTF-8 bytes, where characters beyond U+FFFF come last.
 * @param {string[]} lines
 */
function sortAsBytes(lines) {
  const keyOf = (/** @type {string} */ line) => line.replace(/[\ud800-\udbff]/g, "\uffff$&");
  return lines.map((line) => [keyOf(line), line])
    .sort(([a], [b]) => compareText(a, b))
    .map(([, line]) => line);
}

/** @param {ViewStore} store */
function countStacks({ profile, tree, tally, weights, view }) {
  const names = profile.funcs.map(({ name }) => foldedName(name));
  const processes = new Set(weights.seen[view.state].map((id) => profile.threads[id].process));
  processes.delete("");
  const dropsRoot = profile.info.processRoots && processes.size < 2;
  /** @type {Map<string, number>} */
  const counts = new Map();
  tally.self.forEach((weight, call) => {
    if (!weight) return;
    const path = [];
    for (let at = call; at; at = tree.parent[at]) path.push(names[tree.func[at]]);
    if (dropsRoot) path.pop();
    const stack = path.reverse().join(";").replace(/^(#|\/\/)/, "_$1");
    counts.set(stack, (counts.get(stack) ?? 0) + weight);
  });
  return counts;
}

/**
 * Counts must be whole, so times with fractions take the coarsest unit that holds them.
 * @param {number[]} weights
 * @param {string} unit
 */
function wholeUnit(weights, unit) {
  const own = TIME_UNITS.get(unit) ?? 0;
  const isWhole = (/** @type {number} */ weight) =>
    Math.abs(weight - Math.round(weight)) <= 1e-6 * Math.min(weight, 1);
  const [name, ns] = [...TIME_UNITS].reverse().find(([, size]) =>
    size <= own && (size === 1 || weights.every((weight) => isWhole(weight * (own / size))))) ?? [];
  return ns && ns < own ? { suffix: `-${name}`, scale: own / ns } : { suffix: "", scale: 1 };
}

/**
 * What rounding takes from one line goes to the next, so that the total is kept.
 * @param {Map<string, number>} counts
 * @param {number} scale
 */
function foldedLines(counts, scale) {
  let carry = 0;
  return sortAsBytes([...counts.keys()]).map((stack) => {
    const weight = (counts.get(stack) ?? 0) * scale + carry;
    const whole = Math.round(weight);
    carry = weight - whole;
    return whole ? `${stack} ${BigInt(whole)}\n` : "";
  });
}

/** @param {ViewStore} store */
export function exportFolded(store) {
  const counts = countStacks(store);
  const { suffix, scale } = wholeUnit([...counts.values()], store.profile.info.unit);
  const link = make("a", "");
  link.href = URL.createObjectURL(new Blob(foldedLines(counts, scale), { type: "text/plain" }));
  link.download = `${pageName() || "profile"}${suffix}.folded`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
