// The options that choose the same samples on the command line.
import { formatSlice } from "./amounts.js";
/** @import { Profile, Thread } from "./profile.js" */
/** @import { View } from "./view.js" */

const FEW_TIDS = 8;
const STATE_OPTIONS = {
  all: "", running: "running", cpu: "cpu", queued: "queued", waiting: "sleeping,disk,stopped",
};

/** @param {Thread[]} threads */
function tidOption(threads) {
  return threads.length ? [`--tid ${[...new Set(threads.map(({ tid }) => tid))].join(",")}`] : [];
}

/** @param {Thread[]} threads */
function nameOption(threads) {
  const names = [...new Set(threads.map(({ name }) => name.replace(/[\\^$.|?*+()[{]/g, "\\$&")))];
  const pattern = names.length > 1 ? `^(${names.join("|")})$` : `^${names[0]}$`;
  return names.length ? [`--thread '${pattern.replaceAll("'", "'\\''")}'`] : [];
}

/**
 * A process keeps its id when it runs a new program, so ids alone do not always serve.
 * @param {Thread[]} threads
 * @param {number[]} numbers of the chosen ones
 * @returns {string[] | null}
 */
function threadOptions(threads, numbers) {
  const isChosen = new Set(numbers);
  const others = threads.filter((_, number) => !isChosen.has(number));
  const otherTids = new Set([0, ...others.map(({ tid }) => tid)]);
  const otherNames = new Set(others.map(({ name }) => name));
  /** @type {(thread: Thread) => boolean} */
  const hasOwnTid = ({ tid }) => !otherTids.has(tid);
  const chosen = numbers.map((number) => threads[number]);
  const named = chosen.filter(({ name }) => !otherNames.has(name));
  const rest = chosen.filter(({ name }) => otherNames.has(name));
  if (!rest.every(hasOwnTid)) return null;
  const byTid = tidOption(chosen);
  const byName = [...nameOption(named), ...tidOption(rest)];
  const isBrief = chosen.length <= FEW_TIDS || byTid.join().length < byName.join().length;
  return isBrief && chosen.every(hasOwnTid) ? byTid : byName;
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @returns {string | null} null if none can
 */
export function commandLineOptions({ threads }, view) {
  const forThreads = view.threads.length ? threadOptions(threads, view.threads) : [];
  return forThreads && [
    view.time && `--time ${formatSlice(view.time)}`,
    STATE_OPTIONS[view.state] && `--state ${STATE_OPTIONS[view.state]}`,
    ...forThreads,
    view.syscalls && "--show syscall,kernel",
  ].filter(Boolean).join(" ");
}
