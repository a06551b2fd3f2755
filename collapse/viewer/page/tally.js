// Adds up the chosen samples.
import { RUNNING_STATES, STATE } from "./profile.js";
/** @import { Profile, Runs, Span } from "./profile.js" */
/** @import { CallTree } from "./call_tree.js" */

/**
 * @typedef {"all" | "running" | "cpu" | "queued" | "waiting"} StateChoice
 *
 * @typedef {object} Tally
 * @property {Float64Array} byStack
 * @property {Float64Array} self by call
 * @property {Float64Array} total by call
 * @property {number} sum
 */

/**
 * How much of a run lies before a time. This is weight_before of profile.c, and must stay so.
 * @param {Runs} runs
 * @param {number} run
 * @param {number} time a whole number
 * @param {boolean} wholeSamples
 */
function weightBefore(runs, run, time, wholeSamples) {
  const weight = runs.weight[run];
  if (time <= runs.start[run]) return 0;
  if (time >= runs.end[run]) return weight;
  const elapsed = time - runs.start[run];
  const length = runs.end[run] - runs.start[run];
  if (!wholeSamples) return (weight * elapsed) / length;
  if (!Number.isInteger(weight)) return Math.min(Math.ceil((weight * elapsed) / length), weight);
  // For a thread that sleeps an hour, the product is past what a double holds exactly.
  return Number((BigInt(weight) * BigInt(elapsed) + BigInt(length) - 1n) / BigInt(length));
}

/**
 * @typedef {object} Sums
 * @property {Float64Array} weights one for each of SUM, for each stack
 * @property {number} states a bit for each that was seen
 * @property {number} cpuMicroseconds
 */

const SUM = { unknown: 0, running: 1, waiting: 2, cpu: 3, queued: 4, lock: 5 };
const SUM_COUNT = 6;
const SUM_OF_STATE = Uint8Array.of(
  SUM.unknown, SUM.running, SUM.waiting, SUM.waiting, SUM.waiting, SUM.cpu, SUM.queued, SUM.lock);
/** @type {[StateChoice, number[]][]} */
const STATES_OF_CHOICE = [
  ["all", Object.values(STATE)],
  ["running", RUNNING_STATES],
  ["cpu", [STATE.cpu]],
  ["queued", [STATE.queued]],
  ["waiting", [STATE.sleeping, STATE.lock, STATE.disk, STATE.stopped]],
];

/**
 * Adds runs for as long as they end before `to`. Every choice waits for this loop, so it leaves
 * the runs that a slice cuts to its caller.
 * @param {Runs} runs
 * @param {Int32Array} stackOfRun
 * @param {number} first
 * @param {number} endRun
 * @param {number} to
 * @param {Sums} sums
 * @returns {number} the first run that was not added
 */
function addWholeRuns(runs, stackOfRun, first, endRun, to, sums) {
  const { end, weight, state, cpuMicroseconds } = runs;
  const { weights } = sums;
  let states = 0;
  let cpu = 0;
  let run = first;
  for (; run < endRun && end[run] < to; run++) {
    states |= 1 << state[run];
    weights[SUM_COUNT * stackOfRun[run] + SUM_OF_STATE[state[run]]] += weight[run];
    cpu += cpuMicroseconds[run];
  }
  sums.states |= states;
  sums.cpuMicroseconds += cpu;
  return run;
}

/**
 * @param {Profile} profile
 * @param {Int32Array} stackOfRun
 * @param {number} thread
 * @param {Span} slice
 * @param {Sums} sums
 */
function addThread({ runs, threads, info }, stackOfRun, thread, [from, to], sums) {
  const { start, end } = runs;
  const { firstRun, endRun } = threads[thread];
  const whole = info.unit === "samples";
  for (let run = firstRun; run < endRun && start[run] < to; run++) {
    if (end[run] < from) continue;
    if (start[run] >= from && end[run] < to) {
      run = addWholeRuns(runs, stackOfRun, run, endRun, to, sums) - 1;
      continue;
    }
    const weight = weightBefore(runs, run, to, whole) - weightBefore(runs, run, from, whole);
    if (!(weight > 0)) continue;
    sums.states |= 1 << runs.state[run];
    sums.weights[SUM_COUNT * stackOfRun[run] + SUM_OF_STATE[runs.state[run]]] += weight;
    sums.cpuMicroseconds += (runs.cpuMicroseconds[run] * weight) / runs.weight[run];
  }
}

/**
 * @param {Profile} profile
 * @param {CallTree} tree
 * @param {number[]} threads
 * @param {Span | null} time
 */
export function weighStacks(profile, { stacks, stackOfRun }, threads, time) {
  const [all, running, cpu, queued, waiting] =
    STATES_OF_CHOICE.map(() => new Float64Array(stacks.parent.length));
  const lock = new Float64Array(all.length);
  const sums = { weights: new Float64Array(SUM_COUNT * all.length), states: 0, cpuMicroseconds: 0 };
  /** @type {Record<StateChoice, number[]>} the threads that have samples of each kind */
  const seen = { all: [], running: [], cpu: [], queued: [], waiting: [] };
  for (const thread of threads) {
    sums.states = 0;
    addThread(profile, stackOfRun, thread, time ?? [-Infinity, Infinity], sums);
    for (const [choice, states] of STATES_OF_CHOICE) {
      if (states.some((state) => sums.states & (1 << state))) seen[choice].push(thread);
    }
  }
  for (let stack = 0; stack < all.length; stack++) {
    const first = SUM_COUNT * stack;
    cpu[stack] = sums.weights[first + SUM.cpu];
    queued[stack] = sums.weights[first + SUM.queued];
    running[stack] = sums.weights[first + SUM.running] + cpu[stack] + queued[stack];
    lock[stack] = sums.weights[first + SUM.lock];
    waiting[stack] = sums.weights[first + SUM.waiting] + lock[stack];
    all[stack] = sums.weights[first + SUM.unknown] + running[stack] + waiting[stack];
  }
  const cpuTime = 1000 * sums.cpuMicroseconds;
  return { all, running, cpu, queued, waiting, lock, seen, cpuTime };
}

/** @param {Float64Array} weights */
export function sumOf(weights) {
  let sum = 0;
  for (let i = 0; i < weights.length; i++) sum += weights[i];
  return sum;
}

/**
 * @param {Float64Array} self
 * @param {Int32Array} parent
 * @returns {Float64Array} each node's weight with its descendants'
 */
export function withDescendants(self, parent) {
  const total = self.slice();
  for (let node = total.length - 1; node > 0; node--) total[parent[node]] += total[node];
  return total;
}

/**
 * @param {CallTree} tree
 * @param {Float64Array} byStack
 * @returns {Tally}
 */
export function tallyCalls({ parent, callOfStack }, byStack) {
  const self = new Float64Array(parent.length);
  for (let stack = 0; stack < byStack.length; stack++) self[callOfStack[stack]] += byStack[stack];
  const total = withDescendants(self, parent);
  return { byStack, self, total, sum: total[0] };
}

/**
 * Self and total weights by function, with recursion counted once.
 * @param {Profile} profile
 * @param {CallTree} tree
 * @param {Tally} tally
 */
export function tallyFunctions({ funcs }, { func, outermost }, tally) {
  const self = new Float64Array(funcs.length);
  const total = new Float64Array(funcs.length);
  for (let call = 1; call < func.length; call++) {
    self[func[call]] += tally.self[call];
    if (outermost[call]) total[func[call]] += tally.total[call];
  }
  return { self, total };
}

/**
 * The waiting that each function is charged with.
 * @param {Profile} profile
 * @param {CallTree} tree
 * @param {Float64Array} waiting by stack
 */
export function tallyWaits({ funcs, frames }, { waiter }, waiting) {
  const charged = new Float64Array(funcs.length);
  for (let stack = 1; stack < waiting.length; stack++) {
    charged[frames[waiter[stack]].func] += waiting[stack];
  }
  return charged;
}

/**
 * Functions of one name can be in several programs, of which only some are chosen.
 * @param {Profile} profile
 * @param {CallTree} tree
 * @param {Tally} tally
 * @param {Tally} other one more, as in a comparison
 * @returns {{module: string, file: string}[]} by function: its modules, the heaviest first, and
 *   its file if it has only one module
 */
export function placeFunctions({ funcs, frames }, { stacks }, tally, other) {
  const both = tally.byStack.map((weight, stack) => weight + other.byStack[stack]);
  const byStack = withDescendants(both, stacks.parent);
  const byFrame = new Float64Array(frames.length);
  for (let stack = 1; stack < both.length; stack++) byFrame[stacks.frame[stack]] += byStack[stack];
  const places = funcs.map(() => ({ module: "", file: "" }));
  const seen = [...byFrame.keys()].filter((id) => byFrame[id]);
  for (const id of seen.sort((a, b) => byFrame[b] - byFrame[a])) {
    const { func, module, file } = frames[id];
    const place = places[func];
    if (!place.module) places[func] = { module, file: place.file || file };
    else if (module && !`, ${place.module}, `.includes(`, ${module}, `)) {
      places[func] = { module: `${place.module}, ${module}`, file: "" };
    }
  }
  return places;
}

/**
 * The weight of the samples with a matching function anywhere in their stack.
 * @param {CallTree} tree
 * @param {Tally} tally
 * @param {Uint8Array} matches by function
 */
export function matchedWeight({ parent, func }, tally, matches) {
  const inside = new Uint8Array(parent.length);
  let weight = 0;
  for (let call = 1; call < parent.length; call++) {
    inside[call] = inside[parent[call]] | matches[func[call]];
    if (inside[call]) weight += tally.self[call];
  }
  return weight;
}

/**
 * A function's direct callers and callees, each with the weight of the samples that hold that
 * pair. A pair that recursion repeats in one stack counts once.
 * @param {CallTree} tree
 * @param {Tally} tally
 * @param {number} subject
 */
export function tallyNeighbours({ parent, func }, tally, subject) {
  /** @type {Map<number, number>[]} */
  const [callers, callees] = [new Map(), new Map()];
  // For each call, the nearest one at or above it that is, or is made by, the subject.
  const nearest = new Int32Array(parent.length);
  for (let call = 1; call < parent.length; call++) {
    const weight = tally.total[call];
    const caller = func[parent[call]];
    const callee = func[call];
    const involved = caller && (caller === subject || callee === subject);
    nearest[call] = involved ? call : nearest[parent[call]];
    if (!weight || !involved) continue;
    let same = nearest[parent[call]];
    while (same && (func[same] !== callee || func[parent[same]] !== caller)) {
      same = nearest[parent[same]];
    }
    if (same) continue;
    if (callee === subject) callers.set(caller, (callers.get(caller) ?? 0) + weight);
    if (caller === subject) callees.set(callee, (callees.get(callee) ?? 0) + weight);
  }
  return { callers, callees };
}
