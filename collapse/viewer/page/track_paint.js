// Paints the timeline's canvases: the axis, the CPU graph and the tracks.
import { stateColour } from "./descriptions.js";
import { resetCanvas } from "./dom.js";
import { RUNNING_STATES, STATE, STATE_NAMES } from "./profile.js";
import { formatInstant } from "./amounts.js";
/** @import { Profile, Span } from "./profile.js" */
/** @import { Palette } from "./palette.js" */

/** @typedef {{profile: Profile, range: Span, width: number, palette: Palette}} Scene */

// From the bottom up. Each state has its own height as well as its own colour.
const LAYERS = [
  { state: STATE.cpu, height: 1 },
  { state: STATE.running, height: 1 },
  { state: STATE.queued, height: 0.55 },
  { state: STATE.unknown, height: 1 },
  { state: STATE.lock, height: 0.85 },
  { state: STATE.disk, height: 0.7 },
  { state: STATE.stopped, height: 0.15 },
  { state: STATE.sleeping, height: 0.4 },
];

/**
 * Cuts the range into bins, and finds for each state the mean number of threads in it.
 * @param {Scene} scene
 * @param {number[]} threads
 * @param {number} count
 * @param {boolean} byCpu count a thread only as far as it used a CPU
 */
function binThreads({ profile, range: [from, to] }, threads, count, byCpu) {
  const { start, drawnEnd: end, state, cpuMicroseconds } = profile.runs;
  const bins = STATE_NAMES.map(() => new Float64Array(count));
  const scale = count / (to - from);
  for (const thread of threads) {
    const { firstRun, endRun } = profile.threads[thread];
    for (let run = firstRun; run < endRun && start[run] < to; run++) {
      const left = Math.max(0, (start[run] - from) * scale);
      const right = Math.min(count, (end[run] - from) * scale);
      if (right <= left) continue;
      const level = byCpu ? (1000 * cpuMicroseconds[run]) / (end[run] - start[run]) : 1;
      const layer = bins[byCpu ? STATE.running : state[run]];
      for (let bin = Math.floor(left); level && bin < right; bin++) {
        layer[bin] += level * (Math.min(right, bin + 1) - Math.max(left, bin));
      }
    }
  }
  return bins;
}

/**
 * A group's states are stacked, and its busiest moment fills the track.
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @param {number[]} threads
 * @param {number} height
 */
export function paintTrack(canvas, scene, threads, height) {
  const { palette, profile } = scene;
  const context = resetCanvas(canvas, scene.width, height);
  // Columns that do not fall on the screen's own pixels would show as stripes.
  const { width } = canvas;
  context.setTransform(1, 0, 0, devicePixelRatio, 0, 0);
  const bins = binThreads(scene, threads, width, false);
  const stacked = bins[0].map((_, x) =>
    LAYERS.reduce((sum, layer) => sum + bins[layer.state][x] * layer.height, 0));
  const room = height - 4;
  const scale = room / Math.max(1, ...stacked);
  const used = new Float64Array(width);
  for (const layer of LAYERS) {
    const { info } = profile;
    context.fillStyle = palette.css(info.hasStates ? stateColour(info, layer.state) : "running");
    // A short burst, or one busy thread among hundreds, must still show.
    const least = layer.state === STATE.running || layer.state === STATE.cpu ? 2 : 1;
    const levels = bins[layer.state];
    for (let x = 0; x < width; x++) {
      if (levels[x] < 1e-6) continue;
      const wanted = Math.max(least, Math.round(levels[x] * layer.height * scale));
      const tall = Math.min(wanted, room - used[x]);
      used[x] += tall;
      context.fillRect(x, height - 2 - used[x], 1, tall);
    }
  }
}

/**
 * CPUs in use over the range; or running threads, where the profile has no CPU times.
 * @param {Scene} scene
 * @param {number[]} threads
 */
export function binLoad(scene, threads) {
  const { info } = scene.profile;
  // The kernel accounts CPU time in steps, which narrow or unsmoothed bins would show as teeth.
  const ticks = (scene.range[1] - scene.range[0]) / (info.interval || 1);
  const count = Math.max(1, Math.round(Math.min(scene.width / 3, ticks / 3)));
  const bins = binThreads(scene, threads, count, info.hasCpu);
  const states = info.hasCpu || info.hasStates ? RUNNING_STATES : [STATE.unknown];
  const loads = bins[0].map((_, i) => states.reduce((sum, state) => sum + bins[state][i], 0));
  return loads.map((load, i) => ((loads[i - 1] ?? load) + 2 * load + (loads[i + 1] ?? load)) / 4);
}

/**
 * @param {HTMLElement} canvas
 * @param {Scene} scene
 * @param {Float64Array} all
 * @param {Float64Array} chosen
 * @param {(load: number) => string} formatLoad
 */
export function paintLoad(canvas, { width, palette }, all, chosen, formatLoad) {
  const height = 45;
  const context = resetCanvas(canvas, width, height);
  const peak = Math.max(...all);
  // A graph whose top is a whole number of CPUs says at a glance how many were busy.
  const top = peak > 0.5 ? Math.ceil(peak - 0.25) : peak > 0.1 ? 0.5 : 0.1;
  const y = (/** @type {number} */ load) => height - (load / top) * (height - 9);
  for (const [loads, colour] of /** @type {const} */ ([[all, "grey"], [chosen, "running"]])) {
    context.beginPath();
    context.moveTo(0, height);
    context.lineTo(0, y(loads[0]));
    loads.forEach((load, bin) => context.lineTo(((bin + 0.5) * width) / loads.length, y(load)));
    context.lineTo(width, y(loads[loads.length - 1]));
    context.lineTo(width, height);
    context.fillStyle = palette.css(colour);
    context.fill();
  }
  context.fillStyle = palette.css("quiet");
  for (let x = 0; x < width; x += 6) context.fillRect(x, Math.round(y(top)), 1, 1);
  context.font = "10px system-ui, sans-serif";
  context.strokeStyle = palette.css("page");
  context.lineWidth = 3;
  context.strokeText(formatLoad(top), 4, y(top));
  context.fillText(formatLoad(top), 4, y(top));
}

/**
 * The smallest of 1, 2, 5, 10, 20, ... that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {HTMLElement} canvas
 * @param {Scene} scene
 */
export function paintAxis(canvas, { range: [from, to], width, palette }) {
  const height = 28;
  const context = resetCanvas(canvas, width, height);
  const step = roundStep(((to - from) * 80) / width);
  context.font = "11px system-ui, sans-serif";
  // Counting the marks bounds the loop even where times are too large for a step to change them.
  for (let mark = 0; mark <= width / 80; mark++) {
    const time = (Math.ceil(from / step) + mark) * step;
    const x = Math.round(((time - from) / (to - from)) * width);
    const label = formatInstant(time);
    context.fillStyle = palette.css("line");
    context.fillRect(x, 8, 1, height);
    context.fillStyle = palette.css("quiet");
    if (x + 4 + context.measureText(label).width < width) context.fillText(label, x + 4, 19);
  }
}
