// What tooltips and the side panel say about a function or an instant.
import { definitions, make } from "./dom.js";
import { KIND, LISTED_STATES, RUNNING_STATES, STATE, STATE_NAMES } from "./profile.js";
import { runAt, stackFrames } from "./profile.js";
import { holderOfRun, threadsOf } from "./holders.js";
import { shortName, splitName } from "./short_name.js";
import { counted, formatChange, formatInstant, formatLine, formatTimeOfDay } from "./amounts.js";
import { formatShare, formatWeight } from "./amounts.js";
/** @import { Info, Profile, Thread } from "./profile.js" */
/** @import { Box } from "./flame_graph.js" */
/** @import { ViewStore } from "./view_store.js" */

const STACK_LINES = 18;
const LONGEST_STACK_NAME = 60;
export const LONGEST_HEADING = 240;

/**
 * In a narrow column its type arguments give way first, then its scope, and its own name last.
 * @param {string} name
 */
export function nameCell(name) {
  const [scope, own, rest] = splitName(name);
  const cell = !scope && !rest ? make("div", "name clip", name) : make("div", "name clip parted",
    make("span", "scope", scope), make("span", "own", own), make("span", "rest", rest));
  cell.title = name;
  return cell;
}

/**
 * @param {Profile} profile
 * @param {Map<number, number>} weights by frame
 * @returns {[string, number][]} weights by source line, heaviest first
 */
export function hottestLines({ frames }, weights) {
  const lines = new Map();
  for (const [frame, weight] of weights) {
    const line = formatLine(frames[frame]);
    if (line) lines.set(line, (lines.get(line) ?? 0) + weight);
  }
  return [...lines].sort((a, b) => b[1] - a[1]);
}

/**
 * @param {ViewStore} store
 * @param {Box} box
 * @returns {[string, string][]}
 */
function describeColour(store, box) {
  const { compares, hasStates } = store.profile.info;
  if (compares) {
    const change = store.change(box.total, box.shade);
    const remark = change.noise ? ", within sampling error" : "";
    return [
      ["Share", `${formatShare(change.before, 1)} before, ${formatShare(change.after, 1)} after`],
      ["Change", `${formatChange(change)} points${remark}`],
    ];
  }
  const share = (/** @type {number} */ weight) => `${formatShare(weight, box.total)} of its time`;
  return [
    ["Running", hasStates && store.view.state === "all" ? share(box.shade) : ""],
    ["Queued for a CPU", box.queued ? share(box.queued) : ""],
    ["Waiting for a lock", box.locked ? share(box.locked) : ""],
  ];
}

/**
 * @param {ViewStore} store
 * @param {Box} box
 */
export function describeBox(store, box) {
  const { profile, tally, graph, focus } = store;
  const amount = (/** @type {number} */ weight) =>
    `${formatWeight(weight, profile.info.unit)}, ${formatShare(weight, tally.sum)}`;
  const weights = graph.framesOf(box);
  const frames = [...weights.keys()].map((frame) => profile.frames[frame]);
  const modules = [...new Set(frames.map((frame) => frame.module))].filter(Boolean).join(", ");
  const inlined = frames.length > 0 && frames.every((frame) => frame.inlined);
  const lines = hottestLines(profile, weights).slice(0, 3).map(([line, weight]) =>
    make("div", "", line, make("span", "quiet", ` ${formatShare(weight, box.total)}`)));
  const zoomed = focus.parent && box.depth > focus.depth;
  const self = graph.inverted ? 0 : tally.self[box.calls[0]];
  return [
    make("h2", "", shortName(profile.funcs[box.func].name, LONGEST_HEADING),
      make("span", "quiet", inlined ? " inlined" : "")),
    definitions([
      ["Total", amount(box.total)],
      ["Self", self ? amount(self) : ""],
      ["Of the zoom", zoomed ? formatShare(box.total, focus.total) : ""],
      ...describeColour(store, box),
      ["Module", modules],
      ["Line", lines.length ? make("div", "", ...lines) : ""],
    ]),
  ];
}

/** @param {Thread[]} threads */
export function threadNoun(threads) {
  return threads[0]?.isTask ? "task" : "thread";
}

/** @param {Thread} thread */
export function threadName({ name, process, tid }) {
  return name || process || (tid ? "thread" : "all threads");
}

/**
 * The variable of page.css, and the class of a key. Beside the parts of running, what is left of it
 * must not look like time on a CPU.
 * @param {Info} info
 * @param {number} state
 */
export function stateColour({ hasParts }, state) {
  return hasParts && state === STATE.running ? "either" : STATE_NAMES[state];
}

/**
 * @param {Info} info
 * @param {number} state
 */
export function stateWords({ hasParts }, state) {
  if (hasParts && state === STATE.running) return "on a CPU or queued";
  if (state === STATE.lock) return "waiting for a lock";
  return state === STATE.cpu ? "on a CPU" : STATE_NAMES[state];
}

/**
 * @param {Info} info
 * @param {number} state
 */
export function stateKey(info, state) {
  return make("i", `key ${stateColour(info, state)}`);
}

/**
 * @param {Profile} profile
 * @param {number} run
 */
function describeAwaited(profile, run) {
  const { name } = profile.awaited[profile.runs.awaited[run]] ?? {};
  const holder = holderOfRun(profile, run);
  const isLock = profile.runs.state[run] === STATE.lock;
  if (!holder) return name && isLock ? [make("div", "", name)] : [];
  const relation = !isLock ? "for" : holder.inferred ? "seemingly held by" : "held by";
  const hint = threadsOf(profile, [holder]).length ? "; a click shows what that does" : "";
  return [make("div", "", `${name}, ${relation} `, make("b", "", holder.name),
    make("small", "", ` ${holder.tid || holder.pid}${hint}`))];
}

/**
 * @param {Profile} profile
 * @param {number} thread
 * @param {number} run
 */
function describeRun(profile, thread, run) {
  const { runs, frames, info } = profile;
  const { tid, pid, command } = profile.threads[thread];
  const state = runs.state[run];
  const call = stackFrames(profile, runs.wait[run]).find((id) => frames[id].kind === KIND.syscall);
  const doing = info.hasStates
    ? [stateKey(info, state), stateWords(info, state), call ? ` in ${frames[call].name}` : ""] : [];
  const stack = stackFrames(profile, runs.stack[run]);
  const lines = stack.slice(0, STACK_LINES).map((id) =>
    make("div", `name clip${frames[id].plumbing ? " quiet" : ""}`,
      shortName(frames[id].name, LONGEST_STACK_NAME),
      make("small", "", `  ${formatLine(frames[id])}`)));
  if (stack.length > STACK_LINES) {
    lines.push(make("div", "quiet", `and ${counted(stack.length - STACK_LINES, "more caller")}`));
  }
  return [
    make("h2", "", threadName(profile.threads[thread]), make("small", "", tid ? ` ${tid}` : "")),
    make("div", "command", profile.threads.some((other) => other.pid !== pid) ? command : ""),
    make("div", "", ...doing), ...describeAwaited(profile, run), make("hr", ""), ...lines,
  ];
}

/**
 * What some threads do at one time, with the stack of one of them: a running one if there is one.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {number} time
 * @param {string} [remark]
 * @param {boolean} [prefersWaiter] for a lock, even to that
 */
export function describeInstant(profile, threads, time, remark = "", prefersWaiter = false) {
  const { state } = profile.runs;
  const present = threads
    .map((thread) => ({ thread, run: runAt(profile, thread, time) }))
    .filter(({ run }) => run >= 0);
  const clock = formatTimeOfDay(profile.info, time);
  const summary =
    make("div", "quiet", `at ${formatInstant(time)}${remark}${clock && ` · ${clock} UTC`}`);
  if (!present.length) return [summary, make("div", "", "no sample")];
  for (const id of LISTED_STATES) {
    const count = present.filter(({ run }) => state[run] === id).length;
    const name = id ? stateWords(profile.info, id) : "sampled";
    if (count && present.length > 1) summary.append(` · ${count} ${name}`);
  }
  const running = [STATE.lock, ...RUNNING_STATES].slice(prefersWaiter ? 0 : 1)
    .map((id) => present.find((at) => state[at.run] === id));
  const { thread, run } = running.find(Boolean) ?? present[0];
  return [summary, ...describeRun(profile, thread, run)];
}
