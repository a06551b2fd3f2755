// The timeline: choosing a slice of time, and looking at an instant.
import { focusPanel } from "./controls.js";
import { describeInstant } from "./descriptions.js";
import { byId, clamp, dispatchKey, followPointer } from "./dom.js";
import { viewOfHolder } from "./holders.js";
import { Palette } from "./palette.js";
import { StallList } from "./stall_list.js";
import { remembered } from "./view_store.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { TrackList } from "./track_list.js";
import { binLoad, paintAxis, paintLoad, roundStep } from "./track_paint.js";
import { formatNumber, formatSlice, parseSlice } from "./amounts.js";
/** @import { Span } from "./profile.js" */
/** @import { ViewStore } from "./view_store.js" */
/** @import { Scene } from "./track_paint.js" */

const DRAG_THRESHOLD = 4;
const EDGE_REACH = 5;

export class Timeline {
  #element = byId("timeline");
  #input = /** @type {HTMLInputElement} */ (byId("time"));
  #dragging = false;
  #allLoads = remembered(binLoad);
  #sceneOf = remembered(
    /** @type {(range: Span, width: number, ...appearance: unknown[]) => Scene} */
    ((range, width) => ({ profile: this.store.profile, range, width, palette: new Palette() })));
  #paint = remembered((/** @type {Scene} */ scene, /** @type {number[]} */ threads) => {
    const all = this.#allLoads(scene, this.store.allThreads);
    const chosen = threads.length ? binLoad(scene, threads) : all;
    paintAxis(byId("axis"), scene);
    paintLoad(byId("cpu"), scene, all, chosen, (load) => this.#formatLoad(load));
    return chosen;
  });

  /** @param {ViewStore} store */
  constructor(store) {
    this.store = store;
    const { hasCpu, hasStates } = store.profile.info;
    byId("cpu-name").textContent = hasCpu ? "CPU" : hasStates ? "Running" : "Threads sampled";
    this.#element.hidden = byId("divider").hidden = false;
    this.tracks = new TrackList(store, () => this.#scene);
    this.stalls = new StallList(store);
    store.onChange(() => this.#draw());
    addEventListener("resize", () => this.#draw());
    this.#element.addEventListener("pointerdown", (event) => this.#press(event));
    this.#element.addEventListener("pointermove", (event) => this.#hover(event));
    this.#element.addEventListener("pointerleave", () => this.#endHover());
    this.#input.addEventListener("change", () => this.#readInput());
    this.#input.addEventListener("keydown", (event) => dispatchKey(event, {
      Enter: () => this.#readInput() && focusPanel(),
      Escape: () => {
        this.#draw();
        focusPanel();
      },
    }));
    byId("magnify").addEventListener("click", () => this.#magnify());
    byId("divider").addEventListener("pointerdown", (event) => {
      const { box } = this.tracks.list;
      const offset = box.offsetHeight - event.clientY;
      event.preventDefault();
      followPointer(({ clientY }) => {
        box.style.maxHeight = `${clamp(offset + clientY, 0, innerHeight - 300)}px`;
      });
    });
  }

  /** @returns {Scene} */
  get #scene() {
    const { view, profile } = this.store;
    const width = Math.max(1, byId("tracks").clientWidth - byId("overlay").offsetLeft);
    const { theme } = document.documentElement.dataset;
    return this.#sceneOf(view.range ?? profile.span, width, theme, devicePixelRatio);
  }

  /**
   * @param {number} load
   * @returns {string}
   */
  #formatLoad(load) {
    return this.store.profile.info.hasCpu ? `${Math.round(100 * load)}%` : formatNumber(load);
  }

  /** @param {number} time */
  #xOf(time) {
    const { range: [from, to], width } = this.#scene;
    return ((time - from) / (to - from)) * width;
  }

  /** @param {MouseEvent} event */
  #xAt(event) {
    return event.clientX - byId("overlay").getBoundingClientRect().left;
  }

  /**
   * As round a time as a pixel allows, so that a slice is easy to read and to type.
   * @param {MouseEvent} event
   */
  #timeAt(event) {
    const { range: [from, to], width } = this.#scene;
    const step = roundStep((to - from) / width / 2);
    const time = from + (this.#xAt(event) / width) * (to - from);
    return clamp(Math.round(time / step) * step, from, to);
  }

  /** Whether Zoom would show the whole recording again. */
  get #zoomsOut() {
    const { time, range } = this.store.view;
    return Boolean(range && (!time || String(time) === String(range)));
  }

  #draw() {
    const { time, threads } = this.store.view;
    const scene = this.#scene;
    this.#paint(scene, threads);
    this.tracks.draw();
    this.stalls.draw((at) => this.#xOf(at), scene.width);
    const { info, span } = this.store.profile;
    const [from, to] = (time ?? span).map((end) => clamp(end, ...span));
    const mean = this.#formatLoad(this.store.weights.cpuTime / (to - from));
    byId("cpu-note").textContent = info.hasCpu && to > from ? `mean ${mean}` : "";
    byId("overlay").style.width = `${scene.width}px`;
    const slice = byId("slice");
    slice.hidden = !time;
    if (time) {
      const [left, right] = time.map((end) => clamp(this.#xOf(end), -3, scene.width + 3));
      slice.style.left = `${left}px`;
      slice.style.width = `${right - left}px`;
    }
    this.#input.value = time ? formatSlice(time) : "";
    this.#complain("");
    byId("magnify").textContent = this.#zoomsOut ? "Whole" : "Zoom";
    byId("magnify").toggleAttribute("disabled", !time && !this.#zoomsOut);
  }

  #magnify() {
    this.store.update({ range: this.#zoomsOut ? null : this.store.view.time });
  }

  /** @param {string} message about what was typed, or "" */
  #complain(message) {
    this.#input.setAttribute("aria-invalid", String(Boolean(message)));
    byId("time-error").textContent = message;
    byId("time-error").hidden = !message;
  }

  /** @returns {boolean} whether it is valid */
  #readInput() {
    const text = this.#input.value.trim();
    const time = parseSlice(text, this.store.profile.span);
    if (time || !text) this.store.update({ time });
    else this.#complain("Type an earlier and a later time with two dots between, as in 2s..3s");
    return Boolean(time || !text);
  }

  /**
   * @param {MouseEvent} event
   * @returns {number | undefined} if the pointer is on an edge of the slice, the other edge's time
   */
  #oppositeEdge(event) {
    const { time } = this.store.view;
    const isNear = (/** @type {number} */ end) =>
      Math.abs(this.#xOf(end) - this.#xAt(event)) <= EDGE_REACH;
    return time && isNear(time[1]) ? time[0] : time && isNear(time[0]) ? time[1] : undefined;
  }

  /** @param {PointerEvent} press */
  #press(press) {
    const target = /** @type {Element} */ (press.target);
    if (press.button || !target.closest("canvas, [role=option]")) return;
    const anchor = this.#oppositeEdge(press) ?? this.#timeAt(press);
    followPointer((event) => {
      const moved = Math.abs(event.clientX - press.clientX) >= DRAG_THRESHOLD;
      this.#dragging ||= moved && target instanceof HTMLCanvasElement;
      const time = this.#timeAt(event);
      if (!this.#dragging || time === anchor) return;
      this.#endHover();
      this.store.adjust({ time: [Math.min(anchor, time), Math.max(anchor, time)] });
    }, (event) => {
      if (this.#dragging) this.store.endStream();
      else if (event.type === "pointerup") this.#click(press, target);
      this.#dragging = false;
    });
  }

  /**
   * @param {PointerEvent} event
   * @param {Element} target
   */
  #click(event, target) {
    const index = this.tracks.list.indexAt(event);
    const adds = event.ctrlKey || event.metaKey;
    const isPlain = !adds && !event.shiftKey;
    const holder = index >= 0 && isPlain && target instanceof HTMLCanvasElement &&
      viewOfHolder(this.store.profile, this.tracks.rows[index].threads, this.#timeAt(event));
    if (holder) this.store.update(holder);
    else if (index < 0) this.store.update({ time: null });
    else if (target.matches(".fold")) this.tracks.fold(index);
    else this.tracks.choose(index, event.shiftKey ? "through" : adds ? "also" : "only");
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    if (this.#dragging || !(event.target instanceof HTMLCanvasElement)) {
      this.#endHover();
      return;
    }
    const { profile, view, allThreads } = this.store;
    const scene = this.#scene;
    const time = this.#timeAt(event);
    const track = this.tracks.rows[this.tracks.list.indexAt(event)];
    const loads = this.#paint(scene, view.threads);
    const load = loads[Math.floor((this.#xAt(event) / scene.width) * loads.length)] ?? 0;
    const remark = !track && profile.info.hasCpu ? ` · ${this.#formatLoad(load)} CPU` : "";
    const threads = track?.threads ?? (view.threads.length ? view.threads : allThreads);
    this.#element.classList.toggle("on-edge", this.#oppositeEdge(event) !== undefined);
    byId("instant").hidden = false;
    byId("instant").style.left = `${this.#xAt(event)}px`;
    const content = describeInstant(profile, threads, time, remark, Boolean(track));
    showTooltip(event.clientX, event.clientY, content);
  }

  #endHover() {
    byId("instant").hidden = true;
    hideTooltip();
  }
}
