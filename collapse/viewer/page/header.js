// The header: what was profiled, and the accounts of the whole recording.
import { byId, make, pageName } from "./dom.js";
import { sumOf } from "./tally.js";
import { counted, formatDuration, formatNumber, formatWeight } from "./amounts.js";
import { threadNoun } from "./descriptions.js";
/** @import { Profile } from "./profile.js" */

/** @param {Profile} profile */
function truncatedWeight({ stacks, frames, runs }) {
  const truncated = new Uint8Array(stacks.parent.length);
  for (let stack = 1; stack < truncated.length; stack++) {
    const { name } = frames[stacks.frame[stack]];
    truncated[stack] = truncated[stacks.parent[stack]] | Number(name === "[truncated]");
  }
  let weight = 0;
  for (let run = 0; run < runs.stack.length; run++) {
    if (truncated[runs.stack[run]]) weight += runs.weight[run];
  }
  return weight;
}

/**
 * @param {string} text
 * @param {string} meaning
 */
function fact(text, meaning = "", warns = false) {
  const element = make("span", warns ? "warning" : "", text);
  element.title = meaning;
  return element;
}

/** @param {Profile} profile */
function recordingFacts(profile) {
  const { info, threads, runs } = profile;
  const sum = sumOf(runs.weight);
  const threadCount = new Set(threads.map(({ pid, tid, name }) => `${pid} ${tid || name}`)).size;
  const processCount = new Set(threads.map(({ pid }) => pid)).size;
  const truncated = truncatedWeight(profile);
  const rate = info.duration ? ` at ${(info.ticks / (info.duration / 1e9)).toFixed(1)} Hz` : "";
  const started = new Date(info.startUnixMs).toISOString().slice(0, 19).replace("T", " ");
  return [
    info.duration > 0 && fact(formatDuration(info.duration)),
    fact(formatWeight(sum, info.unit), "A sample is one stack of one thread"),
    threads.some(({ tid, name }) => tid || name) && fact(counted(threadCount, threadNoun(threads))),
    processCount > 1 && fact(counted(processCount, "process", "processes")),
    info.ticks > 0 && fact(counted(info.ticks, "tick") + rate, "Turns of the sampling loop"),
    info.ticks > 0 && fact(`${formatNumber(info.missedTicks)} missed`,
      "Ticks that pmp was too late for", info.missedTicks > info.ticks / 20),
    (info.ticks > 0 || info.lost > 0) && fact(`${formatNumber(info.lost)} lost`,
      "Samples of threads that could not be read", info.lost > sum / 20),
    info.filtered > 0 && fact(`${formatWeight(info.filtered, info.unit)} filtered out`,
      "Dropped by options such as --state before this page was made"),
    truncated > 0 && fact(`${formatWeight(truncated, info.unit)} truncated`,
      "Stacks that do not reach their thread's entry point", truncated > sum / 20),
    info.startUnixMs > 0 && fact(`${started} UTC`),
  ];
}

/** @param {Profile} profile */
export function drawHeader(profile) {
  const { info, threads, runs } = profile;
  const title = info.command || pageName() || (info.compares ? "Comparison" : "Profile");
  document.title = `${title} – pmp`;
  byId("command").textContent = byId("command").title = title;
  const facts = !info.compares ? recordingFacts(profile) : threads.map((side) => {
    const sum = sumOf(runs.weight.subarray(side.firstRun, side.endRun));
    return fact(`${formatWeight(sum, info.unit)} ${side.name}`);
  });
  byId("facts").replaceChildren(...facts.filter((element) => element !== false));
}
