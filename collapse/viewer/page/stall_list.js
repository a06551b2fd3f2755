// The stalls: a list above the timeline, and a mark on it for each.
import { byId, clamp, make } from "./dom.js";
import { threadsOf, viewOf } from "./holders.js";
import { formatDuration, formatTimeOfDay } from "./amounts.js";
/** @import { Profile, Span, Stall } from "./profile.js" */
/** @import { ViewStore } from "./view_store.js" */

const MOST_STALLS = 500;

/**
 * @param {Stall} stall
 * @returns {Span}
 */
function spanOfStall({ start_s: start, duration_s: duration }) {
  return [Math.round(start * 1e9), Math.round((start + duration) * 1e9)];
}

/** @param {Stall} stall */
function lengthOfStall({ duration_s: duration, ongoing }) {
  return formatDuration(duration * 1e9) + (ongoing ? " so far" : "");
}

/**
 * The longest, in order of time.
 * @param {Profile} profile
 */
function shownStalls({ stalls }) {
  const longest = [...stalls].sort((a, b) => b.duration_s - a.duration_s).slice(0, MOST_STALLS);
  return longest.sort((a, b) => a.start_s - b.start_s);
}

export class StallList {
  /** @param {ViewStore} store */
  constructor(store) {
    this.store = store;
    const { profile } = store;
    this.stalls = shownStalls(profile);
    this.rows = this.stalls.map((stall) => this.#createRow(stall));
    this.marks = this.stalls.map((stall) => this.#createMark(stall));
    byId("stalls").replaceChildren(...this.rows);
    byId("stall-marks").replaceChildren(...this.marks);
    const { length } = profile.stalls;
    byId("stall-count").textContent =
      length > MOST_STALLS ? `the longest ${MOST_STALLS} of ${length}` : `${length}`;
    byId("stalls").hidden = byId("stall-lane").hidden = !length;
  }

  /** @param {Stall} stall */
  #choose(stall) {
    this.store.update(viewOf(spanOfStall(stall), threadsOf(this.store.profile, stall.threads)));
  }

  /** @param {Stall} stall */
  #createRow(stall) {
    const { profile } = this.store;
    const time = formatTimeOfDay(profile.info, spanOfStall(stall)[0]);
    const waiters = make("button", "waiters", make("i", "key"), make("span", "quiet", time),
      make("b", "", lengthOfStall(stall)), make("span", "clip", stall.sentence));
    waiters.title = stall.sentence;
    waiters.addEventListener("click", () => this.#choose(stall));
    const holders = stall.holder ? threadsOf(profile, [stall.holder]) : [];
    if (!holders.length) return make("div", "stall", waiters);
    const holder = make("button", "holder", "Holder");
    holder.title = `Show what ${stall.holder?.name} was doing meanwhile`;
    holder.addEventListener("click", () => this.store.update(viewOf(spanOfStall(stall), holders)));
    return make("div", "stall", waiters, holder);
  }

  /** @param {Stall} stall */
  #createMark(stall) {
    const mark = make("button", "mark");
    mark.title = `${lengthOfStall(stall)}: ${stall.sentence}`;
    mark.tabIndex = -1;
    mark.addEventListener("click", () => this.#choose(stall));
    return mark;
  }

  /**
   * @param {(time: number) => number} xOf
   * @param {number} width
   */
  draw(xOf, width) {
    byId("stall-marks").style.width = `${width}px`;
    this.stalls.forEach((stall, i) => {
      const span = spanOfStall(stall);
      const [left, right] = span.map((end) => clamp(xOf(end), -9, width + 9));
      this.marks[i].style.left = `${left}px`;
      this.marks[i].style.width = `${Math.max(3, right - left)}px`;
      this.rows[i].classList.toggle("chosen", String(span) === String(this.store.view.time));
    });
  }
}
