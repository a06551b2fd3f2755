// The profile, the view of it, and the sums that follow from the two. The parts of the page change
// the view here, and draw themselves when told that it changed.
import { buildCallTree } from "./call_tree.js";
import { FlameGraph } from "./flame_graph.js";
import { STATE } from "./profile.js";
import { searchPattern } from "./search.js";
import { shareChange } from "./share_change.js";
import { placeFunctions, tallyCalls, weighStacks } from "./tally.js";
import { formatView, parseView } from "./view.js";
/** @import { Profile } from "./profile.js" */
/** @import { View } from "./view.js" */

/**
 * Repeats the last result for as long as the arguments stay the same.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function remembered(compute) {
  /** @type {{args: Arguments, result: Result} | undefined} */
  let last;
  return (...args) => {
    if (!last?.args.every((arg, i) => arg === args[i])) last = { args, result: compute(...args) };
    return last.result;
  };
}

/**
 * @param {Profile} profile
 * @param {string} search
 * @returns {Uint8Array | null} by function; null if there is no search or it is not valid
 */
function matchFunctions({ funcs }, search) {
  const pattern = searchPattern(search);
  if (!pattern) return null;
  return Uint8Array.from(funcs, ({ name }, func) => Number(func > 0 && pattern.test(name)));
}

const SIDE_THREADS = { before: [0], after: [1] };
// Browsers refuse a page that rewrites its address many times a second.
const ADDRESS_DELAY_MS = 250;

export class ViewStore {
  #tree = remembered(buildCallTree);
  #weights = remembered(weighStacks);
  #otherWeights = remembered(weighStacks);
  #tally = remembered(tallyCalls);
  #shade = remembered(tallyCalls);
  #queued = remembered(tallyCalls);
  #locked = remembered(tallyCalls);
  #places = remembered(placeFunctions);
  #matches = remembered(matchFunctions);
  #graph = remembered((/** @type {ConstructorParameters<typeof FlameGraph>} */ ...parts) =>
    new FlameGraph(...parts));
  /** @type {(() => void)[]} */
  #listeners = [];
  #addressTimer = 0;
  /** The fields that `adjust` has been changing. */
  #stream = "";
  #hasLocks;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.allThreads = profile.threads.map((_, thread) => thread);
    this.#hasLocks = !profile.info.compares && profile.runs.state.includes(STATE.lock);
    this.view = parseView(location.hash, profile);
    addEventListener("hashchange", () => {
      clearTimeout(this.#addressTimer);
      this.#stream = "";
      this.view = parseView(location.hash, profile);
      this.redraw();
    });
  }

  /** @param {() => void} listener */
  onChange(listener) {
    this.#listeners.push(listener);
  }

  redraw() {
    for (const listener of this.#listeners) listener();
  }

  /**
   * Changes the view, as a step that the browser's Back button undoes.
   * @param {Partial<View>} changes
   */
  update(changes) {
    this.endStream();
    this.#change(changes);
    this.#saveAddress("pushState");
  }

  /**
   * The same for one of a stream of changes, as in typing, which together make one step.
   * @param {Partial<View>} changes
   */
  adjust(changes) {
    const fields = Object.keys(changes).join();
    if (fields !== this.#stream) {
      this.endStream();
      this.#change(changes);
      if (this.#saveAddress("pushState")) this.#stream = fields;
      return;
    }
    clearTimeout(this.#addressTimer);
    this.#change(changes);
    this.#addressTimer = setTimeout(() => this.#saveAddress("replaceState"), ADDRESS_DELAY_MS);
  }

  /** The next change will be a step of its own. */
  endStream() {
    clearTimeout(this.#addressTimer);
    if (this.#stream) this.#saveAddress("replaceState");
    this.#stream = "";
  }

  /**
   * Turns to a function's callers and callees, and drops a search that would hide it.
   * @param {number} func
   */
  showFunction(func) {
    const hides = this.matches && !this.matches[func];
    this.update({ tab: "table", func, search: hides ? "" : this.view.search });
  }

  /** @param {Partial<View>} changes */
  #change(changes) {
    this.view = { ...this.view, ...changes };
    this.redraw();
  }

  /**
   * @param {"pushState" | "replaceState"} how
   * @returns {boolean} whether it had changed
   */
  #saveAddress(how) {
    const fragment = formatView(this.view);
    if (fragment === (location.hash || "#")) return false;
    try {
      history[how](null, "", fragment);
    } catch {
      // A ticket system's sandboxed preview has no address to keep; the page works without.
    }
    return true;
  }

  get tree() {
    return this.#tree(this.profile, this.view.syscalls);
  }

  /** The weights of the chosen threads and slice, in each state. */
  get weights() {
    const { threads, time, side } = this.view;
    const chosen = threads.length ? threads : this.allThreads;
    const { compares } = this.profile.info;
    return this.#weights(this.profile, this.tree, compares ? SIDE_THREADS[side] : chosen, time);
  }

  /** The chosen samples. */
  get tally() {
    return this.#tally(this.tree, this.weights[this.view.state]);
  }

  /** What colours the boxes: the other side of a comparison, or else the running samples. */
  get shade() {
    if (!this.profile.info.compares) return this.#shade(this.tree, this.weights.running);
    const other = SIDE_THREADS[this.view.side === "after" ? "before" : "after"];
    const weights = this.#otherWeights(this.profile, this.tree, other, null);
    return this.#shade(this.tree, weights[this.view.state]);
  }

  /** The queued samples, if the chosen ones hold them among others. */
  get queued() {
    const { hasParts, compares } = this.profile.info;
    const mixes = hasParts && !compares && ["all", "running"].includes(this.view.state);
    return mixes ? this.#queued(this.tree, this.weights.queued) : null;
  }

  /** The same for the samples that wait for a lock. */
  get locked() {
    const mixes = this.#hasLocks && ["all", "waiting"].includes(this.view.state);
    return mixes ? this.#locked(this.tree, this.weights.lock) : null;
  }

  get places() {
    const { profile, tree, tally } = this;
    return this.#places(profile, tree, tally, profile.info.compares ? this.shade : tally);
  }

  get graph() {
    const { profile, tree, tally, shade, queued, locked, view } = this;
    return this.#graph(profile, tree, tally, shade, queued, locked, view.invert);
  }

  /** The box that fills the flame graph: as far along the zoom as the chosen samples go. */
  get focus() {
    return this.graph.find(this.view.zoom);
  }

  get matches() {
    return this.#matches(this.profile, this.view.search);
  }

  /**
   * @param {number} shown a weight on the side of a comparison that is on show
   * @param {number} other the same on the other side
   */
  change(shown, other) {
    /** @type {(a: number, b: number) => [number, number]} */
    const inOrder = (a, b) => (this.view.side === "after" ? [b, a] : [a, b]);
    return shareChange(inOrder(shown, other), inOrder(this.tally.sum, this.shade.sum),
      this.profile.info.unit === "samples");
  }
}
