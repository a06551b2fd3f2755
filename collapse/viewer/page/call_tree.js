// Stacks keep each line of a function apart. The call tree merges them, once, so that a new choice
// of samples needs only new sums.
import { KIND, stackFrames } from "./profile.js";
/** @import { Profile, Stacks } from "./profile.js" */

/**
 * A call is a node of the tree. Parents come first, and call 0 is the root.
 * @typedef {object} CallTree
 * @property {Stacks} stacks
 * @property {Int32Array} stackOfRun
 * @property {Int32Array} callOfStack
 * @property {Int32Array} parent
 * @property {Int32Array} func
 * @property {Int32Array} firstChild 0 if there is none
 * @property {Int32Array} nextSibling 0 if there is none
 * @property {Uint8Array} outermost no caller is the same function, so recursion counts once
 * @property {Int32Array} waiter by stack, the frame that is charged with a wait there
 */

/**
 * The stacks that runs have once their system calls and kernel frames are added.
 * @param {Profile} profile
 */
function appendWaits(profile) {
  const { stacks, runs } = profile;
  const parent = Array.from(stacks.parent);
  const frame = Array.from(stacks.frame);
  const known = new Map();
  const stackOfRun = runs.stack.map((stack, run) => {
    if (!runs.wait[run]) return stack;
    const key = stack * stacks.parent.length + runs.wait[run];
    if (!known.has(key)) {
      let top = stack;
      for (const added of stackFrames(profile, runs.wait[run]).reverse()) {
        parent.push(top);
        top = frame.push(added) - 1;
      }
      known.set(key, top);
    }
    return known.get(key);
  });
  return { stacks: { parent: new Int32Array(parent), frame: new Int32Array(frame) }, stackOfRun };
}

/**
 * @param {Profile} profile
 * @param {Stacks} stacks
 */
function mergeStacks({ frames }, stacks) {
  const size = stacks.parent.length;
  const callOfStack = new Int32Array(size);
  const parent = new Int32Array(size);
  const func = new Int32Array(size);
  // A Map is several times slower than this table at a million stacks.
  const bits = 33 - Math.clz32(size);
  const slots = new Int32Array(2 ** bits);
  let count = 1;
  for (let stack = 1; stack < size; stack++) {
    const caller = callOfStack[stacks.parent[stack]];
    const callee = frames[stacks.frame[stack]].func;
    let slot = (Math.imul(caller, 0x9e3779b1) + Math.imul(callee, 0x85ebca6b)) >>> (32 - bits);
    while (slots[slot] && (parent[slots[slot]] !== caller || func[slots[slot]] !== callee)) {
      slot = (slot + 1) & (slots.length - 1);
    }
    if (!slots[slot]) {
      parent[count] = caller;
      func[count] = callee;
      slots[slot] = count++;
    }
    callOfStack[stack] = slots[slot];
  }
  return { callOfStack, parent: parent.slice(0, count), func: func.slice(0, count) };
}

/**
 * Walks without recursion, since a stack may be deeper than the browser's own.
 * @param {CallTree} tree
 * @param {number} funcCount
 */
function markOutermost({ parent, func, firstChild, nextSibling, outermost }, funcCount) {
  const open = new Int32Array(funcCount);
  for (let call = firstChild[0]; call; ) {
    outermost[call] = open[func[call]]++ ? 0 : 1;
    let next = firstChild[call];
    for (; !next && call; call = parent[call]) {
      open[func[call]]--;
      next = nextSibling[call];
    }
    call = next;
  }
}

/**
 * A wait is charged to its first caller outside the plumbing, as in stacks_outside_plumbing.
 * @param {Profile} profile
 * @param {Stacks} stacks
 */
function findWaiters({ frames }, stacks) {
  const waiter = new Int32Array(stacks.parent.length);
  const language = new Int32Array(waiter.length);
  for (let stack = 1; stack < waiter.length; stack++) {
    const frame = stacks.frame[stack];
    const { kind, plumbing, aboveNative } = frames[frame];
    language[stack] = aboveNative ? frame : language[stacks.parent[stack]];
    waiter[stack] = kind === KIND.label || plumbing ? waiter[stacks.parent[stack]] : frame;
  }
  return waiter.map((frame, stack) => frame || language[stack] || stacks.frame[stack]);
}

/**
 * @param {Profile} profile
 * @param {boolean} withWaits
 * @returns {CallTree}
 */
export function buildCallTree(profile, withWaits) {
  const { stacks, stackOfRun } =
    withWaits ? appendWaits(profile) : { stacks: profile.stacks, stackOfRun: profile.runs.stack };
  const merged = mergeStacks(profile, stacks);
  const count = merged.parent.length;
  const tree = {
    stacks, stackOfRun, ...merged,
    firstChild: new Int32Array(count),
    nextSibling: new Int32Array(count),
    outermost: new Uint8Array(count),
    waiter: findWaiters(profile, stacks),
  };
  for (let call = count - 1; call > 0; call--) {
    tree.nextSibling[call] = tree.firstChild[tree.parent[call]];
    tree.firstChild[tree.parent[call]] = call;
  }
  markOutermost(tree, profile.funcs.length);
  return tree;
}
