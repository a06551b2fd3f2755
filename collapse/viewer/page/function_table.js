// The table of functions.
import { nameCell } from "./descriptions.js";
import { byId, make } from "./dom.js";
import { amountCell, barColour, drawNeighbours, shareBar, showsWaits } from "./function_panel.js";
import { KIND } from "./profile.js";
import { remembered } from "./view_store.js";
import { tallyCalls, tallyFunctions, tallyWaits } from "./tally.js";
import { VirtualList } from "./virtual_list.js";
import { compareText, formatChange, formatShare } from "./amounts.js";
/** @import { ViewStore } from "./view_store.js" */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} meaning
 * @property {string} className
 * @property {(a: number, b: number) => number} compare orders two functions
 * @property {(func: number) => HTMLElement} cell
 */

/**
 * @param {ViewStore} store
 * @param {[key: string, title: string, meaning: string]} heading
 * @param {Float64Array} weights
 * @param {string} colour
 * @returns {Column}
 */
function weightColumn(store, [key, title, meaning], weights, colour) {
  return {
    key, title, meaning,
    className: "amount",
    compare: (a, b) => weights[b] - weights[a],
    cell: (func) => amountCell(store, weights[func], store.tally.sum, colour),
  };
}

/**
 * @param {ViewStore} store
 * @param {[key: string, title: string, meaning: string]} heading
 * @param {Float64Array} shown
 * @param {Float64Array} other
 * @returns {Column}
 */
function changeColumn(store, [key, title, meaning], shown, other) {
  const changes = Array.from(shown, (weight, func) => store.change(weight, other[func]));
  const size = (/** @type {number} */ func) => Math.abs(changes[func].after - changes[func].before);
  const cell = (/** @type {number} */ func) => {
    const change = changes[func];
    const { before, after, noise } = change;
    const points = formatChange(change);
    const colour = noise ? "quiet" : after > before ? "grown" : "shrunk";
    return make("div", "amount wide", shareBar(size(func), colour),
      make("span", "quiet", `${formatShare(before, 1)} → ${formatShare(after, 1)}`),
      noise ? make("span", "quiet", `(${points})`) : make("span", "", points));
  };
  return {
    key, title, cell,
    meaning: `${meaning}. Share before and after; a change in brackets is within sampling error`,
    className: "amount wide",
    compare: (a, b) => size(b) - size(a),
  };
}

/**
 * @param {"name" | "module"} key
 * @param {string} title
 * @param {(func: number) => string} textOf
 * @returns {Column}
 */
function textColumn(key, title, textOf) {
  return {
    key, title,
    meaning: "",
    className: key,
    compare: (a, b) => compareText(textOf(a), textOf(b)),
    cell: (func) =>
      (key === "name" ? nameCell(textOf(func)) : make("div", "module clip", textOf(func))),
  };
}

/**
 * The columns, of which the first is the one to sort by, and the functions that have a row.
 * @param {ViewStore} store
 */
function tabulate(store) {
  const { profile, tree, tally, view, matches } = store;
  const { self, total } = tallyFunctions(profile, tree, tally);
  const other = profile.info.compares ? tallyFunctions(profile, tree, store.shade) : null;
  /** @type {(heading: [string, string, string], key: "self" | "total") => Column} */
  const amounts = (heading, key) => (other
    ? changeColumn(store, heading, { self, total }[key], other[key])
    : weightColumn(store, heading, { self, total }[key], barColour(store)));
  const columns = [
    amounts(["self", "Self", "In the function itself"], "self"),
    amounts(["total", "Total", "In the function or anything that it calls"], "total"),
  ];
  if (showsWaits(store)) {
    const meaning = "Waiting, charged to the first caller outside libc and the language's runtime";
    const waits = tallyWaits(profile, tree, store.weights.waiting);
    const column = weightColumn(store, ["waits", "Waits here", meaning], waits, "cool");
    columns.splice(view.state === "waiting" ? 0 : columns.length, 0, column);
  }
  if (profile.info.hasParts && !other && view.state === "running") {
    const onCpu = tallyFunctions(profile, tree, tallyCalls(tree, store.weights.cpu)).self;
    const meaning = "In the function itself, without the time spent queued for a CPU";
    columns.unshift(weightColumn(store, ["cpu", "Self on a CPU", meaning], onCpu, "warm"));
  }
  columns.push(textColumn("name", "Function", (func) => profile.funcs[func].name));
  const { places } = store;
  if (places.some(({ module }) => module)) {
    columns.push(textColumn("module", "Module", (func) => places[func].module));
  }
  const processes = new Set();
  for (let call = tree.firstChild[0]; call; call = tree.nextSibling[call]) {
    // System calls and kernel frames have stacks of their own, so they too are among the roots.
    const func = tree.func[call];
    if (profile.info.processRoots && profile.funcs[func].kind === KIND.label) processes.add(func);
  }
  const isShown = (/** @type {number} */ func) =>
    Boolean((total[func] || other?.total[func]) && (!matches || matches[func]));
  const funcs = [...total.keys()].filter((func) => isShown(func) && !processes.has(func));
  return { columns, isShown, funcs: funcs.sort((a, b) => total[b] - total[a]) };
}

export class FunctionTable {
  /** @type {Column[]} */
  #columns = [];
  /** @type {number[]} */
  #funcs = [];
  /** @type {(func: number) => boolean} whether it has chosen samples, and matches the search */
  #isShown = () => false;
  #lastChosen = 0;
  #fill = remembered(/** @type {(...inputs: unknown[]) => void} */ (() => this.#fillRows()));

  /** @param {ViewStore} store */
  constructor(store) {
    this.store = store;
    this.list = new VirtualList(byId("functions"), 22, {
      create: (index) =>
        make("div", "function", ...this.#columns.map(({ cell }) => cell(this.#funcs[index]))),
      mark: (row, index) =>
        row.setAttribute("aria-selected", String(this.#funcs[index] === this.#chosen)),
      visit: (index) => store.adjust({ func: this.#funcs[index] }),
    });
    this.list.box.addEventListener("click", (event) => {
      const func = this.#funcs[this.list.indexAt(event)];
      if (func) store.update({ func });
    });
    store.onChange(() => this.#draw());
  }

  /** @returns {number} */
  get #chosen() {
    const { func } = this.store.view;
    return this.#isShown(func) ? func : (this.#funcs[0] ?? 0);
  }

  #fillRows() {
    const { sort } = this.store.view;
    const { columns, funcs, isShown } = tabulate(this.store);
    const sorted = columns.find(({ key }) => key === sort.replace(/^-/, "")) ?? columns[0];
    const reversed = sort === `-${sorted.key}`;
    this.#columns = columns;
    this.#isShown = isShown;
    this.#funcs = funcs.sort((a, b) => (reversed ? sorted.compare(b, a) : sorted.compare(a, b)));
    this.list.reset(funcs.length);
    const header = byId("columns");
    const focused = [...header.children].findIndex((button) => button === document.activeElement);
    header.replaceChildren(...columns.map((column) => {
      const arrow = column !== sorted ? "" : reversed ? " ▴" : " ▾";
      const button = make("button", column.className, column.title + arrow);
      button.title = column.meaning;
      button.setAttribute("aria-pressed", String(column === sorted));
      button.addEventListener("click", () =>
        this.store.update({ sort: (column === sorted && !reversed ? "-" : "") + column.key }));
      return button;
    }));
    header.querySelectorAll("button")[focused]?.focus();
  }

  #draw() {
    if (byId("table").hidden) return;
    const { tally, matches, view } = this.store;
    this.#fill(tally, matches, view.sort);
    const index = this.#funcs.indexOf(this.#chosen);
    if (index >= 0 && (this.#chosen !== this.#lastChosen || !view.func)) this.list.reveal(index);
    else this.list.refresh();
    this.#lastChosen = this.#chosen;
    drawNeighbours(this.store, this.#chosen);
  }
}
