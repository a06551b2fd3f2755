// From a thread that waits to what its holder was doing then.
import { runAt } from "./profile.js";
/** @import { Identity, Profile, Span } from "./profile.js" */
/** @import { View } from "./view.js" */

/**
 * @param {Profile} profile
 * @param {Identity[]} identities one with no tid stands for a whole process
 * @returns {number[]}
 */
export function threadsOf({ threads }, identities) {
  const wanted = new Set(identities.map(({ pid, tid }) => `${pid ?? 0} ${tid ?? 0}`));
  return threads.flatMap(({ pid, tid }, thread) =>
    (wanted.has(`${pid} ${tid}`) || wanted.has(`${pid} 0`) ? [thread] : []));
}

/**
 * @param {Profile} profile
 * @param {number} run
 */
export function holderOfRun({ awaited, runs }, run) {
  return awaited[runs.awaited[run]]?.holder;
}

/**
 * @param {Span} time
 * @param {number[]} threads
 * @returns {Partial<View>} with nothing left that could hide those samples
 */
export function viewOf(time, threads) {
  return { time, threads, state: "all", zoom: [] };
}

/**
 * The holder of the first of these threads that has one at that time, for as long as it has it.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {number} time
 * @returns {Partial<View> | null} null if the profile has no samples of such a holder
 */
export function viewOfHolder(profile, threads, time) {
  const { runs } = profile;
  for (const thread of threads) {
    const run = runAt(profile, thread, time);
    const holder = run < 0 ? undefined : holderOfRun(profile, run);
    if (!holder) continue;
    const { firstRun, endRun } = profile.threads[thread];
    let [first, last] = [run, run];
    while (first > firstRun && runs.awaited[first - 1] === runs.awaited[run]) first--;
    while (last + 1 < endRun && runs.awaited[last + 1] === runs.awaited[run]) last++;
    const holders = threadsOf(profile, [holder]);
    return holders.length ? viewOf([runs.start[first], runs.end[last]], holders) : null;
  }
  return null;
}
