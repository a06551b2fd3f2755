// Draws the flame graph, root at the top, and answers the pointer and the keys.
import { describeBox } from "./descriptions.js";
import { byId, clamp, dispatchKey, resetCanvas } from "./dom.js";
import { pathTo } from "./flame_graph.js";
import { Palette } from "./palette.js";
import { shortName } from "./short_name.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
/** @import { Box, Row } from "./flame_graph.js" */
/** @import { Hue } from "./palette.js" */
/** @import { ViewStore } from "./view_store.js" */

const BOX_HEIGHT = 20;
const FLAME_MARGIN = 8;
const MIN_BOX_WIDTH = 1;
const MARK_WIDTH = 2;

/**
 * What a box's time is made of, in the order of its strips.
 * @param {Box} box
 * @param {boolean} waitsOnly no running sample is chosen
 * @returns {[Hue, number][]}
 */
function mixOf({ total, shade, queued, locked }, waitsOnly) {
  const running = waitsOnly ? 0 : shade;
  return [
    ["running", running - queued], ["queued", queued], ["lock", locked],
    ["waiting", total - running - locked],
  ];
}

/** @param {[Hue, number][]} mix */
function mainHue(mix) {
  return mix.reduce((most, share) => (share[1] > most[1] ? share : most))[0];
}

/**
 * A box has the colour of the state that it is most in. Strips show the others' shares.
 * @param {CanvasRenderingContext2D} context
 * @param {Palette} palette
 * @param {Box} box
 * @param {[Hue, number][]} mix
 * @param {number[]} place
 */
function drawLesserStates(context, palette, box, mix, [left, top, width]) {
  const main = mainHue(mix);
  let before = 0;
  for (const [hue, weight] of mix) {
    const start = Math.round((width * before) / box.total);
    before += weight;
    const length = Math.round((width * before) / box.total) - start;
    if (hue === main || length < 3) continue;
    context.fillStyle = palette.css(hue === "waiting" ? "shrunk" : hue);
    context.fillRect(left + start, top + BOX_HEIGHT - 3, length, 2);
  }
}

export class FlameView {
  #scroller = byId("flame-scroller");
  #canvas = byId("flame-canvas");
  /** @type {Row[]} */
  #rows = [];
  /** @type {Box | null} the box under the pointer, or the one that keys moved to */
  #pointed = null;
  #lastZoom = "";
  #width = 1;

  /** @param {ViewStore} store */
  constructor(store) {
    this.store = store;
    store.onChange(() => this.#viewChanged());
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
    this.#scroller.addEventListener("scroll", () => this.#draw());
    this.#scroller.addEventListener("keydown", (event) => this.#onKey(event));
    this.#scroller.addEventListener("blur", () => this.#point(null));
    this.#canvas.addEventListener("pointerleave", () => this.#point(null));
    this.#canvas.addEventListener("pointermove", (event) =>
      this.#point(this.#boxAt(event), event.clientX, event.clientY));
    this.#canvas.addEventListener("click", (event) => {
      const box = this.#boxAt(event);
      if (box && event.shiftKey) this.#showCallers(box);
      else if (box) this.#zoom(box);
    });
  }

  #viewChanged() {
    if (!this.#scroller.clientHeight) return;
    const focus = this.store.focus;
    const zoom = `${this.store.view.invert} ${focus.depth} ${focus.func}`;
    this.#pointed = null;
    if (zoom !== this.#lastZoom) {
      // Keep a few callers in sight above the box, and leave the rest of the room to its callees.
      const top = Math.max(0, focus.depth - 3) * BOX_HEIGHT;
      this.#layOut(top);
      this.#scroller.scrollTop = top;
    }
    this.#lastZoom = zoom;
    this.#draw();
  }

  /** @param {number} scrollTop */
  #layOut(scrollTop) {
    this.#width = Math.max(1, this.#scroller.clientWidth - 2 * FLAME_MARGIN);
    const focus = this.store.focus;
    const rowsInSight = (scrollTop + this.#scroller.clientHeight) / BOX_HEIGHT + 2;
    const minWeight = (focus.total * MIN_BOX_WIDTH) / this.#width;
    this.#rows = this.store.graph.layOut(focus, minWeight, rowsInSight);
    byId("flame-sizer").style.height = `${this.#rows.length * BOX_HEIGHT + 2 * FLAME_MARGIN}px`;
  }

  /**
   * @param {{left: number, total: number}} box
   * @param {Box} focus
   * @returns {[number, number]} its left edge and its width on the canvas
   */
  #place({ left, total }, focus) {
    const width = this.#width;
    const x = (/** @type {number} */ weight) =>
      Math.round(clamp((weight - focus.left) / focus.total, 0, 1) * width);
    return [FLAME_MARGIN + x(left), x(left + total) - x(left)];
  }

  /**
   * @param {Box} box
   * @param {Palette} palette
   */
  #colour(box, palette) {
    const { profile, view } = this.store;
    if (profile.info.compares) return palette.ofChange(this.store.change(box.total, box.shade));
    const func = profile.funcs[box.func];
    if (this.#showsMix) return palette.ofFunction(func, mainHue(this.#mixOf(box)));
    const { state } = view;
    return palette.ofFunction(func, state === "waiting" || state === "queued" ? state : "running");
  }

  /** @returns {boolean} whether the chosen samples can be in states of several colours */
  get #showsMix() {
    const { profile: { info }, view, queued, locked } = this.store;
    return Boolean(queued ?? locked) || (info.hasStates && !info.compares && view.state === "all");
  }

  /** @param {Box} box */
  #mixOf(box) {
    return mixOf(box, this.store.view.state === "waiting");
  }

  #draw() {
    if (!this.#scroller.clientHeight) return;
    this.#layOut(this.#scroller.scrollTop);
    const { clientWidth, clientHeight, scrollTop } = this.#scroller;
    const context = resetCanvas(this.#canvas, clientWidth, clientHeight);
    const palette = new Palette();
    context.font = `12px ${palette.css("mono")}`;
    context.textBaseline = "middle";
    const first = Math.max(0, Math.floor((scrollTop - FLAME_MARGIN) / BOX_HEIGHT));
    const end = Math.min(this.#rows.length, (scrollTop + clientHeight) / BOX_HEIGHT);
    const focus = this.store.focus;
    for (let depth = first; depth < end; depth++) {
      const top = FLAME_MARGIN + depth * BOX_HEIGHT - Math.round(scrollTop);
      this.#drawRow(context, palette, this.#rows[depth], top, focus);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Row} row
   * @param {number} top
   * @param {Box} focus
   */
  #drawRow(context, palette, row, top, focus) {
    const { profile, matches } = this.store;
    const characterWidth = context.measureText("m").width;
    const ink = palette.css("text");
    const showsMix = this.#showsMix;
    context.globalAlpha = 0.6;
    context.fillStyle = palette.css("grey");
    for (const sliver of row.slivers) {
      const [left, width] = this.#place(sliver, focus);
      context.fillRect(left, top, width, BOX_HEIGHT - 1);
    }
    for (const box of row.boxes) {
      const [left, whole] = this.#place(box, focus);
      const width = whole > 2 ? whole - 1 : whole;
      const faded = matches ? !matches[box.func] : box.depth < focus.depth;
      context.globalAlpha = faded ? 0.4 : 1;
      context.fillStyle = matches?.[box.func] ? palette.css("match") : this.#colour(box, palette);
      context.fillRect(left, top, width, BOX_HEIGHT - 1);
      if (showsMix) drawLesserStates(context, palette, box, this.#mixOf(box), [left, top, width]);
      context.globalAlpha = faded ? 0.7 : 1;
      context.fillStyle = context.strokeStyle = ink;
      if (box === this.#pointed) context.strokeRect(left + 0.5, top + 0.5, width, BOX_HEIGHT - 2);
      const room = Math.floor((width - 6) / characterWidth);
      if (room < 3) continue;
      const label = shortName(profile.funcs[box.func].name, room);
      context.fillText(label, left + 4, top + BOX_HEIGHT / 2 - 0.5, width - 5);
    }
    context.globalAlpha = 1;
    context.fillStyle = palette.css("match");
    for (const left of this.#hiddenMatches(row, focus)) {
      context.fillRect(left, top, MARK_WIDTH, BOX_HEIGHT - 1);
    }
  }

  /**
   * Where a row has boxes that are too thin to draw, and that match or lead to a match.
   * @param {Row} row
   * @param {Box} focus
   */
  #hiddenMatches({ slivers }, focus) {
    const { graph, matches } = this.store;
    if (!matches) return [];
    const places = new Set();
    for (const { parent, first } of slivers) {
      for (const box of graph.childrenOf(parent).slice(first)) {
        if (graph.leadsToMatch(box, matches)) places.add(this.#place(box, focus)[0]);
      }
    }
    return places;
  }

  /** @param {MouseEvent} event */
  #boxAt({ clientX, clientY }) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const y = clientY - top + this.#scroller.scrollTop - FLAME_MARGIN;
    const focus = this.store.focus;
    return this.#rows[Math.floor(y / BOX_HEIGHT)]?.boxes.find((box) => {
      const [start, width] = this.#place(box, focus);
      return clientX - left >= start && clientX - left < start + width;
    }) ?? null;
  }

  /** @param {Box | null} box */
  #point(box, x = 0, y = 0) {
    if (box === this.#pointed) {
      if (box) showTooltip(x, y);
      return;
    }
    this.#pointed = box;
    this.#canvas.style.cursor = box ? "pointer" : "";
    if (box) showTooltip(x, y, describeBox(this.store, box));
    else hideTooltip();
    this.#draw();
  }

  /** @param {Box | null | undefined} box */
  #moveTo(box) {
    if (!box) return;
    const scroller = this.#scroller;
    const top = box.depth * BOX_HEIGHT;
    const lowest = top + BOX_HEIGHT + 2 * FLAME_MARGIN - scroller.clientHeight;
    scroller.scrollTop = clamp(scroller.scrollTop, lowest, top);
    const corner = scroller.getBoundingClientRect();
    this.#point(box, corner.left + this.#place(box, this.store.focus)[0],
      corner.top + top + BOX_HEIGHT - scroller.scrollTop);
  }

  /** @param {Box} box */
  #zoom(box) {
    this.store.update({ zoom: pathTo(box).slice(1).map(({ func }) => func) });
  }

  /** @param {Box} box */
  #showCallers(box) {
    this.store.showFunction(box.func);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const box = this.#pointed ?? this.store.focus;
    const row = this.#rows[box.depth]?.boxes ?? [];
    const below = this.#rows[box.depth + 1]?.boxes;
    dispatchKey(event, {
      ArrowUp: () => this.#moveTo(box.parent ?? box),
      ArrowDown: () => this.#moveTo(below?.find((child) => child.parent === box)),
      ArrowLeft: () => this.#moveTo(row[row.indexOf(box) - 1]),
      ArrowRight: () => this.#moveTo(row[row.indexOf(box) + 1]),
      Enter: () => {
        this.#zoom(box);
        this.#moveTo(box);
      },
      c: () => this.#showCallers(box),
    });
  }
}
