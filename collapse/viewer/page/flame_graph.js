// The boxes of a flame graph, plain or inverted. A box's children are made only when it is wide
// enough to show them, so the cost follows the picture and not the profile.
import { withDescendants } from "./tally.js";
/** @import { Profile } from "./profile.js" */
/** @import { CallTree } from "./call_tree.js" */
/** @import { Tally } from "./tally.js" */

/**
 * @typedef {object} Box
 * @property {Box | null} parent
 * @property {number} func
 * @property {number} depth
 * @property {number} left the weight to its left in its row
 * @property {number} total
 * @property {number} shade its weight in the tally that colours it
 * @property {number} queued how much of its total is queued, where that is mixed with others
 * @property {number} locked the same for waiting for a lock
 * @property {number[]} calls what it stands for: one call, or when inverted one for each leaf
 * @property {number[]} leaves when inverted, the calls in which its samples end
 * @property {Box[] | null} children
 *
 * @typedef {object} Row
 * @property {Box[]} boxes from left to right
 * @property {Sliver[]} slivers
 *
 * @typedef {object} Sliver siblings too thin to tell apart
 * @property {Box} parent
 * @property {number} first of the parent's children
 * @property {number} left
 * @property {number} total
 */

const BOXES_BEYOND_SIGHT = 4000;

/**
 * @param {Box | null} parent
 * @param {number} func
 * @returns {Box}
 */
function emptyBox(parent, func) {
  const depth = parent ? parent.depth + 1 : 0;
  return {
    parent, func, depth, left: 0, total: 0, shade: 0, queued: 0, locked: 0,
    calls: [], leaves: [], children: null,
  };
}

/**
 * @param {Box} box
 * @returns {Box[]} from the root down to the box
 */
export function pathTo(box) {
  const path = [box];
  for (let at = box.parent; at; at = at.parent) path.push(at);
  return path.reverse();
}

export class FlameGraph {
  /** @type {Float64Array | undefined} */
  #stackTotals;
  /** @type {WeakMap<Uint8Array, Uint8Array>} for a search, the calls that lead to a match */
  #leading = new WeakMap();

  /**
   * @param {Profile} profile
   * @param {CallTree} tree
   * @param {Tally} tally
   * @param {Tally} shade
   * @param {Tally | null} queued
   * @param {Tally | null} locked
   * @param {boolean} inverted
   */
  constructor(profile, tree, tally, shade, queued, locked, inverted) {
    this.profile = profile;
    this.tree = tree;
    this.tally = tally;
    this.shade = shade;
    this.queued = queued;
    this.locked = locked;
    this.inverted = inverted;
    this.root = {
      ...emptyBox(null, 0),
      total: tally.sum, shade: shade.sum, queued: queued?.sum ?? 0, locked: locked?.sum ?? 0,
      calls: [0],
    };
    for (let call = 1; inverted && call < tally.self.length; call++) {
      if (tally.self[call] || shade.self[call]) this.root.leaves.push(call);
    }
  }

  /** @param {Box} box */
  #callees(box) {
    const { firstChild, nextSibling, func } = this.tree;
    const children = [];
    for (let call = firstChild[box.calls[0]]; call; call = nextSibling[call]) {
      if (!this.tally.total[call]) continue;
      const child = emptyBox(box, func[call]);
      child.total = this.tally.total[call];
      child.shade = this.shade.total[call];
      child.queued = this.queued?.total[call] ?? 0;
      child.locked = this.locked?.total[call] ?? 0;
      child.calls.push(call);
      children.push(child);
    }
    return children;
  }

  /** @param {Box} box */
  #callers(box) {
    const { parent, func } = this.tree;
    /** @type {Map<number, Box>} */
    const byFunc = new Map();
    for (let i = 0; i < box.leaves.length; i++) {
      const leaf = box.leaves[i];
      const call = box.parent ? parent[box.calls[i]] : leaf;
      if (!call) continue;
      let child = byFunc.get(func[call]);
      if (!child) byFunc.set(func[call], (child = emptyBox(box, func[call])));
      child.total += this.tally.self[leaf];
      child.shade += this.shade.self[leaf];
      child.queued += this.queued?.self[leaf] ?? 0;
      child.locked += this.locked?.self[leaf] ?? 0;
      child.calls.push(call);
      child.leaves.push(leaf);
    }
    return [...byFunc.values()].filter((child) => child.total);
  }

  /**
   * @param {Box} box
   * @returns {Box[]} heaviest first
   */
  childrenOf(box) {
    if (box.children) return box.children;
    box.children = this.inverted ? this.#callers(box) : this.#callees(box);
    box.children.sort((a, b) => b.total - a.total || a.func - b.func);
    let { left } = box;
    for (const child of box.children) {
      child.left = left;
      left += child.total;
    }
    return box.children;
  }

  /**
   * @param {number[]} funcs a path from the root
   * @returns {Box} as far along it as the chosen samples go
   */
  find(funcs) {
    let box = this.root;
    for (const func of funcs) {
      const child = this.childrenOf(box).find((candidate) => candidate.func === func);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * The path to `focus` and what lies under it: at least `rowsInSight` rows if there are as many.
   * @param {Box} focus
   * @param {number} minWeight of a box that is drawn by itself
   * @param {number} rowsInSight
   * @returns {Row[]}
   */
  layOut(focus, minWeight, rowsInSight) {
    /** @type {Row[]} */
    const rows = pathTo(focus).map((box) => ({ boxes: [box], slivers: [] }));
    for (let spare = BOXES_BEYOND_SIGHT; spare > 0; ) {
      /** @type {Row} */
      const row = { boxes: [], slivers: [] };
      for (const parent of rows[rows.length - 1].boxes) {
        const children = this.childrenOf(parent);
        let wide = 0;
        while (children[wide]?.total >= minWeight) row.boxes.push(children[wide++]);
        if (wide === children.length) continue;
        const { left } = children[wide];
        const last = children[children.length - 1];
        row.slivers.push({ left, total: last.left + last.total - left, parent, first: wide });
      }
      if (!row.boxes.length && !row.slivers.length) break;
      if (rows.push(row) > rowsInSight) spare -= row.boxes.length;
    }
    return rows;
  }

  /** @param {Uint8Array} matches */
  #findLeading(matches) {
    const { parent, func } = this.tree;
    const leads = Uint8Array.from(func, (id, call) => (this.tally.total[call] ? matches[id] : 0));
    if (this.inverted) {
      for (let call = 1; call < leads.length; call++) leads[call] |= leads[parent[call]];
    } else {
      for (let call = leads.length - 1; call > 0; call--) leads[parent[call]] |= leads[call];
    }
    this.#leading.set(matches, leads);
    return leads;
  }

  /**
   * Whether the box matches, or any that lies under it.
   * @param {Box} box
   * @param {Uint8Array} matches by function
   */
  leadsToMatch({ calls, leaves }, matches) {
    const leads = this.#leading.get(matches) ?? this.#findLeading(matches);
    // In a comparison, an inverted box also has the leaves of the other side.
    return calls.some((call, i) => leads[call] && (!this.inverted || this.tally.self[leaves[i]]));
  }

  /**
   * How a box's weight is spread over its function's frames.
   * @param {Box} box
   * @returns {Map<number, number>} by frame
   */
  framesOf(box) {
    const { stacks, callOfStack } = this.tree;
    const { byStack } = this.tally;
    const weights = this.inverted
      ? byStack : (this.#stackTotals ??= withDescendants(byStack, stacks.parent));
    const wanted = new Uint8Array(this.tree.parent.length);
    for (const call of this.inverted ? box.leaves : box.calls) wanted[call] = 1;
    const frames = new Map();
    for (let stack = 1; box.parent && stack < weights.length; stack++) {
      if (!weights[stack] || !wanted[callOfStack[stack]]) continue;
      let at = stack;
      for (let up = 1; this.inverted && up < box.depth; up++) at = stacks.parent[at];
      frames.set(stacks.frame[at], (frames.get(stacks.frame[at]) ?? 0) + weights[stack]);
    }
    return frames;
  }
}
