// Decides which tracks the timeline has, and in which order.
import { threadName } from "./descriptions.js";
import { STATE } from "./profile.js";
/** @import { Profile } from "./profile.js" */

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {string} pool its name, but for what tells it from others of its kind
 * @property {string} command
 * @property {string} note its thread id, or how many members it has
 * @property {number[]} threads the first also stands for the track in a View
 * @property {number} busy how long its threads were running and not queued, in all
 * @property {Track[]} members none unless it is a group
 * @property {boolean} [inGroup]
 */

// Up to this many threads all fit, and stay in the order of their ids.
const FEW_THREADS = 10;
const SMALLEST_GROUP = 3;
const MOST_STANDOUTS = 3;
const SOURCE_FILE = /\.(c|cc|cpp|cxx|m|mm|f90|rs|go|java|erl|py|js|ts|sh|s)$/i;

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function gather(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!lists.get(key)?.push(item)) lists.set(key, [item]);
  }
  return [...lists.values()];
}

/**
 * @param {Profile} profile
 * @param {number[]} threads
 */
function busyTime({ threads: all, runs, info }, threads) {
  let time = 0;
  for (const thread of threads) {
    for (let run = all[thread].firstRun; run < all[thread].endRun; run++) {
      const state = runs.state[run];
      const counts = state === STATE.cpu || state === STATE.running || !info.hasStates;
      if (counts) time += runs.drawnEnd[run] - runs.start[run];
    }
  }
  return time;
}

/**
 * A path counts as its last part, where that tells as much.
 * @param {string[]} commands all different
 * @returns {string[][]} for each, the words that not all have, with the most telling first
 */
function differences(commands) {
  const lastPart = (/** @type {string} */ word) => word.replace(/^[\w./][\w./+-]*\/(?=.)/, "");
  const wordLists = commands.map((command) => [...new Set(command.split(" "))]);
  /** @type {(spell: (word: string) => string) => (word: string) => number} */
  const countUses = (spell) => {
    const uses = new Map();
    for (const word of wordLists.flatMap((words) => [...new Set(words.map(spell))])) {
      uses.set(word, (uses.get(word) ?? 0) + 1);
    }
    return (word) => uses.get(spell(word));
  };
  const [uses, usesOfLastPart] = [countUses(String), countUses(lastPart)];
  /** @type {(word: string) => number} */
  const kind = (word) => (word.startsWith("-") ? 2 : SOURCE_FILE.test(word) ? 0 : 1);
  return wordLists.map((words) => [...new Set(words
    .filter((word) => uses(word) < commands.length)
    .sort((a, b) => uses(a) - uses(b) || kind(a) - kind(b))
    .map((word) => (usesOfLastPart(word) === uses(word) ? lastPart(word) : word)))]);
}

/**
 * For each command line, the words that tell it from others of processes of the same name.
 * @param {Profile} profile
 */
function tellingWords({ threads }) {
  /** @type {Map<string, string>} */
  const telling = new Map();
  const leaders = threads.filter(({ pid, tid, command }) => command && pid === tid);
  for (const namesakes of gather(leaders, ({ process }) => process)) {
    const commands = [...new Set(namesakes.map(({ command }) => command))];
    differences(commands).forEach((words, i) =>
      telling.set(`${namesakes[0].process} ${commands[i]}`, words.join(" ")));
  }
  return telling;
}

/**
 * A thread that took a new name keeps one track, under its last. One that ran a new program does
 * not, so that it can join that program's group.
 * @param {Profile} profile
 * @returns {Track[]}
 */
function threadTracks(profile) {
  const { threads, runs } = profile;
  const lives = gather(threads.map((_, thread) => thread), (thread) => {
    const { pid, tid, process } = threads[thread];
    return tid ? `${pid} ${tid} ${process}` : `${thread}`;
  });
  const startOf = (/** @type {number} */ thread) => runs.start[threads[thread].firstRun];
  const severalPrograms = threads.some(({ process }) => process !== threads[0].process);
  const telling = tellingWords(profile);
  return lives.map((life) => {
    const last = threads[life.reduce((a, b) => (startOf(b) >= startOf(a) ? b : a))];
    const name = threadName(last);
    const qualified = severalPrograms && last.process && last.process !== name;
    const pool = qualified ? `${last.process} › ${name}` : name;
    const words = last.pid === last.tid && telling.get(`${last.process} ${last.command}`);
    return {
      name: words ? `${pool} ${words}` : pool,
      pool,
      command: last.command,
      note: last.tid ? `${last.tid}` : "",
      threads: life,
      busy: busyTime(profile, life),
      members: [],
    };
  });
}

/** @param {Track} track */
function poolName({ pool }) {
  return pool.replace(/\d+/g, "*");
}

/** @type {(a: Track, b: Track) => number} */
const busiestFirst = (a, b) => b.busy - a.busy;

/**
 * @param {Track[]} members
 * @returns {Track}
 */
function groupTrack(members) {
  const alike = members.every(({ pool }) => pool === members[0].pool);
  const name = alike ? members[0].pool : poolName(members[0]);
  return {
    name,
    pool: name,
    command: "",
    note: `×${members.length}`,
    threads: members.flatMap((member) => member.threads),
    busy: members.reduce((sum, member) => sum + member.busy, 0),
    members: members.map((member) => ({ ...member, inGroup: true })).sort(busiestFirst),
  };
}

/**
 * Threads whose names differ only in numbers form a group, once there are many threads.
 * @param {Profile} profile
 */
export function arrangeTracks(profile) {
  const tracks = threadTracks(profile);
  const keyOf = (/** @type {Track} */ track) => profile.threads[track.threads[0]];
  tracks.sort((a, b) => keyOf(a).pid - keyOf(b).pid || keyOf(a).tid - keyOf(b).tid);
  if (tracks.length <= FEW_THREADS) return tracks;
  return gather(tracks, poolName)
    .flatMap((pool) => (pool.length >= SMALLEST_GROUP ? [groupTrack(pool)] : pool))
    .sort(busiestFirst);
}

/**
 * The rows on show. A folded group still shows the few members that do most of its work, so that
 * one busy thread is not lost in an idle pool.
 * @param {Track[]} tracks
 * @param {number[]} unfolded
 */
export function visibleTracks(tracks, unfolded) {
  const allBusy = tracks.reduce((sum, track) => sum + track.busy, 0);
  return tracks.flatMap((track) => {
    const { members, busy, threads } = track;
    if (unfolded.includes(threads[0])) return [track, ...members];
    const bar = Math.max(busy / 5, (2.5 * busy) / members.length, allBusy / 20);
    return [track, ...members.slice(0, MOST_STANDOUTS).filter((member) => member.busy > bar)];
  });
}
