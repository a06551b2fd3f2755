// Unpacks what page_data.c wrote. Times are nanoseconds from the start of the profile.

/** The values of enum thread_state, then the parts, then sleeping in a lock. */
export const STATE = {
  unknown: 0, running: 1, sleeping: 2, disk: 3, stopped: 4, cpu: 5, queued: 6, lock: 7,
};
export const STATE_NAMES = /** @type {const} */ (
  ["unknown", "running", "sleeping", "disk", "stopped", "cpu", "queued", "lock"]);
/** The states of a thread that is running: on a CPU, in an unknown part, and queued. */
export const RUNNING_STATES = [STATE.cpu, STATE.running, STATE.queued];
/** The states in the order in which they are listed. */
export const LISTED_STATES = [
  STATE.unknown, ...RUNNING_STATES, STATE.lock, STATE.sleeping, STATE.disk, STATE.stopped,
];
/** The values of enum frame_kind. */
export const KIND = { code: 0, unnamed: 1, label: 2, syscall: 3, kernel: 4 };

/**
 * @typedef {[number, number]} Span from <= time < to
 *
 * @typedef {object} Info
 * @property {string} unit
 * @property {string} command or else the files that the profile was read from
 * @property {number} startUnixMs
 * @property {number} duration
 * @property {number} interval
 * @property {boolean} hasTimes
 * @property {boolean} hasStates
 * @property {boolean} hasParts it tells cpu from queued
 * @property {boolean} hasCpu
 * @property {number} ticks
 * @property {number} missedTicks
 * @property {number} lost
 * @property {number} filtered
 * @property {boolean} compares thread 0 is the profile before, and thread 1 the one after
 * @property {boolean} processRoots each stack starts with its process, unasked
 *
 * @typedef {object} Frame
 * @property {number} func frames of one name are one function; function 0 is the whole profile
 * @property {string} name
 * @property {string} module
 * @property {string} file
 * @property {number} line
 * @property {number} kind
 * @property {boolean} inlined
 * @property {boolean} plumbing it belongs to libc or a language's runtime
 * @property {boolean} language it is a language's own, among native ones
 * @property {boolean} aboveNative the same, and it is not a native one too, as Go's are
 *
 * @typedef {object} Thread
 * @property {number} pid
 * @property {number} tid
 * @property {boolean} [isTask] it is a goroutine or the like
 * @property {string} process
 * @property {string} name
 * @property {string} command the one that its process had for longest
 * @property {number} firstRun
 * @property {number} endRun
 *
 * @typedef {object} Runs runs of equal samples, thread by thread and in order of time
 * @property {Int32Array} stack
 * @property {Int32Array} wait
 * @property {Int32Array} state
 * @property {Int32Array} awaited
 * @property {Float64Array} weight
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} drawnEnd `end`, unless the samples are mere instants
 * @property {Float64Array} cpuMicroseconds
 *
 * @typedef {{parent: Int32Array, frame: Int32Array}} Stacks parents come first; 0 is no stack
 *
 * @typedef {{pid: number | null, tid: number | null, name: string}} Identity
 * @typedef {{name: string, holder?: Identity & {inferred: boolean}}} Awaited
 *
 * @typedef {object} Stall as `pmp report --stalls --json` has it
 * @property {number} start_s
 * @property {number} duration_s
 * @property {boolean} ongoing
 * @property {string} sentence
 * @property {Identity[]} threads
 * @property {Identity | null} holder
 *
 * @typedef {object} Profile
 * @property {Awaited[]} awaited
 * @property {Stall[]} stalls
 * @property {Info} info
 * @property {Frame[]} frames
 * @property {Frame[]} funcs each function's first frame
 * @property {Stacks} stacks
 * @property {Thread[]} threads those with samples, except in a comparison
 * @property {Runs} runs
 * @property {Span} span the time that the samples cover
 *
 * @typedef {object} PackedProfile
 * @property {Info} info
 * @property {number[][]} frames
 * @property {string[]} strings
 * @property {(Pick<Thread, "pid" | "tid" | "process" | "name"> &
 *   {runs: number, command?: string})[]} threads
 * @property {Awaited[]} awaited
 * @property {Stall[]} stalls
 * @property {Record<string, string>} columns
 */

/** @param {string} base64 */
async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  // Damage is reported through the reading end as well.
  writer.write(bytes).then(() => writer.close()).catch(() => {});
  return new Uint8Array(await new Response(stream.readable).arrayBuffer());
}

/** @param {Uint8Array} bytes */
function unpackNumbers(bytes) {
  const doubles = new DataView(bytes.buffer);
  const numbers = new Float64Array(bytes.length);
  let count = 0;
  for (let at = 0; at < bytes.length; ) {
    const first = bytes[at++];
    if (first === 1) {
      numbers[count++] = doubles.getFloat64(at, true);
      at += 8;
      continue;
    }
    let magnitude = (first & 127) >> 2;
    for (let scale = 32; bytes[at - 1] & 128; scale *= 128) {
      magnitude += (bytes[at++] & 127) * scale;
    }
    numbers[count++] = first & 2 ? -magnitude : magnitude;
  }
  return count === numbers.length ? numbers : numbers.slice(0, count);
}

/** @param {PackedProfile} packed */
function unpackFrames({ frames: rows, strings, info }) {
  /** @type {Frame[]} */
  const funcs = [];
  const funcByName = new Map();
  const frames = rows.map((row, id) => {
    const [name, module, file, line, kind, inlined, plumbing, language, aboveNative] = row;
    // A process or a thread may be named like a function, and is not that function. But one
    // side of a comparison may be folded text, which does not tell the two apart.
    const key = kind === KIND.label && !info.compares ? ~name : name;
    const frame = {
      func: funcByName.get(key) ?? funcs.length,
      name: id ? strings[name] : "all",
      module: strings[module],
      file: strings[file],
      line,
      kind: id ? kind : KIND.label,
      inlined: Boolean(inlined),
      plumbing: Boolean(plumbing),
      language: Boolean(language),
      aboveNative: Boolean(aboveNative),
    };
    if (frame.func === funcs.length) funcs.push(frame);
    if (id) funcByName.set(key, frame.func);
    return frame;
  });
  const noStack = { ...frames[0], func: funcs.length, name: "[no stack]" };
  return { frames: [...frames, noStack], funcs: [...funcs, noStack] };
}

/**
 * Turns gaps and lengths into starts and ends, in place.
 * @param {Thread[]} threads
 * @param {Runs} runs
 * @returns {Span}
 */
function placeRuns(threads, { start, end }) {
  let from = Infinity;
  let to = -Infinity;
  for (const { firstRun, endRun } of threads) {
    for (let run = firstRun, time = 0; run < endRun; run++) {
      start[run] += time;
      time = end[run] += start[run];
      from = Math.min(from, start[run]);
      to = Math.max(to, time);
    }
  }
  if (from > to) return [0, 1];
  // An axis reads better from zero, unless the profile is a slice of a longer one.
  return [from > 0 && from < to / 10 ? 0 : from, Math.max(to, from + 1)];
}

/**
 * perf's samples of events have a time but no length. To be seen and hovered over, each is drawn
 * for as long as usually lies between two of them.
 * @param {Thread[]} threads
 * @param {Runs} runs
 * @param {Span} span
 */
function widenInstants(threads, runs, span) {
  const { start, end } = runs;
  const longestInstant = 100;
  if (end.some((time, run) => time - start[run] > longestInstant)) return;
  const gaps = start.map((time, run) => (start[run + 1] ?? Infinity) - time);
  for (const { endRun } of threads) gaps[endRun - 1] = Infinity;
  const known = gaps.filter((gap) => gap > 0 && gap < Infinity).sort();
  const usual = known[known.length >> 1] ?? (span[1] - span[0]) / 100;
  runs.drawnEnd = start.map((time, run) => time + Math.min(gaps[run], usual));
  span[1] += Math.ceil(usual);
}

/**
 * @param {PackedProfile} packed
 * @returns {Promise<Profile>}
 */
export async function unpackProfile(packed) {
  const column = async (/** @type {string} */ key) =>
    unpackNumbers(await inflate(packed.columns[key]));
  const [parent, frame, stack, wait, state, weight, start, end, cpuMicroseconds, awaited] =
    await Promise.all([
      "parent", "frame", "stack", "wait", "state", "weight", "gap", "length", "cpu", "awaited",
    ].map(column));
  const runs = {
    stack: new Int32Array(stack), wait: new Int32Array(wait), state: new Int32Array(state),
    awaited: new Int32Array(awaited), weight, start, end, drawnEnd: end, cpuMicroseconds,
  };
  const { frames, funcs } = unpackFrames(packed);
  const stacks = {
    parent: new Int32Array(parent).map((distance, id) => id - distance),
    frame: new Int32Array(frame),
  };
  let endRun = 0;
  let command = "";
  const threads = packed.threads
    .map((thread) => ({ ...thread, command: (command = thread.command ?? command) }))
    .filter((thread) => thread.runs || packed.info.compares)
    .map((thread) => ({ ...thread, firstRun: endRun, endRun: (endRun += thread.runs) }));
  const span = placeRuns(threads, runs);
  if (packed.info.hasTimes) widenInstants(threads, runs, span);
  const { info, stalls } = packed;
  return { info, frames, funcs, stacks, threads, runs, span, awaited: packed.awaited, stalls };
}

/**
 * @param {Profile} profile
 * @param {number} stack
 * @returns {number[]} its frames, innermost first
 */
export function stackFrames({ stacks }, stack) {
  const frames = [];
  for (let at = stack; at; at = stacks.parent[at]) frames.push(stacks.frame[at]);
  return frames;
}

/**
 * @param {Profile} profile
 * @param {number} thread
 * @param {number} time
 * @returns {number} the thread's run at that time, or -1
 */
export function runAt({ threads, runs }, thread, time) {
  const { firstRun, endRun } = threads[thread];
  let low = firstRun;
  for (let high = endRun; low < high; ) {
    const middle = (low + high) >>> 1;
    if (runs.start[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low > firstRun && time < runs.drawnEnd[low - 1] ? low - 1 : -1;
}
