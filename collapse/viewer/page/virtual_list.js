// A scrolling list box that makes elements only for the rows in sight.
import { clamp, dispatchKey, make } from "./dom.js";

export class VirtualList {
  #sizer = make("div", "");
  /** @type {Map<number, HTMLElement>} */
  #shown = new Map();
  #count = 0;
  /** The row that keys act on. */
  current = 0;

  /**
   * @param {HTMLElement} box
   * @param {number} rowHeight
   * @param {object} rows
   * @param {(index: number) => HTMLElement} rows.create
   * @param {(row: HTMLElement, index: number) => void} rows.mark shows whether it is chosen
   * @param {(index: number) => void} [rows.visit] a key moved to the row
   */
  constructor(box, rowHeight, rows) {
    this.box = box;
    this.rowHeight = rowHeight;
    this.rows = rows;
    box.append(this.#sizer);
    box.addEventListener("scroll", () => this.refresh());
    new ResizeObserver(() => this.refresh()).observe(box);
    const page = () => Math.floor(box.clientHeight / rowHeight);
    box.addEventListener("keydown", (event) => dispatchKey(event, {
      ArrowDown: () => this.#visit(this.current + 1),
      ArrowUp: () => this.#visit(this.current - 1),
      PageDown: () => this.#visit(this.current + page()),
      PageUp: () => this.#visit(this.current - page()),
      Home: () => this.#visit(0),
      End: () => this.#visit(Infinity),
    }));
  }

  /** @param {number} index */
  #visit(index) {
    if (!this.#count) return;
    this.reveal(index);
    this.rows.visit?.(this.current);
  }

  /**
   * Makes a row the current one, and scrolls to it.
   * @param {number} index
   */
  reveal(index) {
    const { box, rowHeight } = this;
    this.current = clamp(index, 0, this.#count - 1);
    const top = this.current * rowHeight;
    box.scrollTop = clamp(box.scrollTop, top + rowHeight - box.clientHeight, top);
    this.refresh();
  }

  /**
   * Drops every row, to be made again by the next refresh.
   * @param {number} count
   */
  reset(count) {
    this.#count = count;
    this.current = clamp(this.current, 0, count - 1);
    this.#sizer.style.height = `${count * this.rowHeight}px`;
    this.#sizer.replaceChildren();
    this.#shown.clear();
  }

  refresh() {
    const { box, rowHeight } = this;
    const first = Math.floor(box.scrollTop / rowHeight);
    const end = Math.min(this.#count, Math.ceil((box.scrollTop + box.clientHeight) / rowHeight));
    for (const [index, row] of this.#shown) {
      if (index >= first && index < end) continue;
      row.remove();
      this.#shown.delete(index);
    }
    for (let index = first; index < end; index++) {
      const row = this.#shown.get(index) ?? this.#add(index);
      row.classList.toggle("current", index === this.current);
      this.rows.mark(row, index);
    }
    box.setAttribute("aria-activedescendant", `${box.id}-${this.current}`);
  }

  /** @param {number} index */
  #add(index) {
    const row = this.rows.create(index);
    row.id = `${this.box.id}-${index}`;
    row.setAttribute("role", "option");
    row.style.top = `${index * this.rowHeight}px`;
    row.style.height = `${this.rowHeight}px`;
    this.#sizer.insertBefore(row, this.#shown.get(index + 1) ?? null);
    this.#shown.set(index, row);
    return row;
  }

  /**
   * @param {MouseEvent} event
   * @returns {number} the row at the pointer's height, or -1
   */
  indexAt({ clientY }) {
    const y = clientY - this.box.getBoundingClientRect().top;
    const index = Math.floor((y + this.box.scrollTop) / this.rowHeight);
    return y >= 0 && index < this.#count ? index : -1;
  }
}
