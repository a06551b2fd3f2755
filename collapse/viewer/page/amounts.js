// Numbers, times and amounts as people read and type them.
/** @import { Frame, Span } from "./profile.js" */
/** @import { Change } from "./share_change.js" */

const NUMBER_FORMAT = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
/** @type {Record<string, number>} the units of --time */
const TYPED_UNITS = { "": 1e9, ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 6e10, min: 6e10, h: 3.6e12 };
/** @type {Map<string, number>} nanoseconds in each, finest first */
export const TIME_UNITS = new Map([
  ["nanoseconds", 1], ["microseconds", 1e3], ["milliseconds", 1e6], ["seconds", 1e9],
]);

/** @param {number} value */
export function formatNumber(value) {
  return NUMBER_FORMAT.format(value);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

/**
 * Something is never rounded to nothing, nor nearly all to all.
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  if (percent >= 99.95 && percent < 100.05) return percent > 100 - 1e-9 ? "100%" : ">99.9%";
  return percent ? `${percent.toFixed(1)}%` : "0%";
}

/** @param {Change} change */
export function formatChange({ before, after }) {
  const points = 100 * (after - before);
  return `${points > 0 ? "+" : points < 0 ? "−" : ""}${Math.abs(points).toFixed(1)}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
  const minutes = Math.floor(Math.round(ns / 1e9) / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  if (minutes >= 2) return `${minutes} min ${Math.round(ns / 1e9) % 60} s`;
  const [scale, unit] =
    ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : ns >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

/**
 * Short enough for a column: no unit, unless it is one of time or size.
 * @param {number} weight
 * @param {string} unit
 */
export function formatAmount(weight, unit) {
  const nsPerUnit = TIME_UNITS.get(unit);
  if (nsPerUnit) return formatDuration(weight * nsPerUnit);
  if (unit !== "bytes") return formatNumber(weight);
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(weight) / 10)));
  return `${formatNumber(weight / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function formatWeight(weight, unit) {
  if (unit === "samples") return counted(weight, "sample");
  const amount = formatAmount(weight, unit);
  return TIME_UNITS.has(unit) || unit === "bytes" ? amount : `${amount} ${unit}`;
}

/**
 * Exact to the nanosecond, with no more digits than that takes.
 * @param {number} ns
 */
export function formatInstant(ns) {
  return `${(ns / 1e9).toFixed(9).replace(/\.?0+$/, "")}s`;
}

/**
 * In UTC, as --time takes it; or "" if the profile does not say when it began.
 * @param {{startUnixMs: number}} info
 * @param {number} ns
 */
export function formatTimeOfDay({ startUnixMs }, ns) {
  const date = new Date(startUnixMs + ns / 1e6);
  return startUnixMs > 0 && date.getTime() > 0 ? date.toISOString().slice(-13, -5) : "";
}

/**
 * As --time takes it.
 * @param {Span} slice
 */
export function formatSlice(slice) {
  return slice.map(formatInstant).join("..");
}

/**
 * @param {string} text as --time takes it
 * @param {Span} whole gives an end that is left out
 * @returns {Span | null}
 */
export function parseSlice(text, whole) {
  const ends = text.split("..").map((end, i) => {
    if (!end.trim()) return whole[i];
    const match = /^(-?(?:\d+\.?\d*|\.\d+)) ?(ns|us|ms|s|m|min|h|)$/.exec(end.trim());
    return match ? Math.round(Number(match[1]) * TYPED_UNITS[match[2]]) : NaN;
  });
  const earliest = Math.min(0, whole[0]);
  const valid = ends.length === 2 && ends.every(Number.isFinite) &&
    earliest <= ends[0] && ends[0] < ends[1];
  return valid ? [ends[0], ends[1]] : null;
}

/** @param {Frame} frame */
export function formatLine({ file, line }) {
  return file.slice(file.lastIndexOf("/") + 1) + (line ? `:${line}` : "");
}

/**
 * @param {string} a
 * @param {string} b
 */
export function compareText(a, b) {
  return Number(a > b) - Number(a < b);
}
