// Building elements and canvases. A string only ever becomes a text node, never markup.

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** The name of the page's own file, without its ending; or "". */
export function pageName() {
  const file = location.protocol === "about:" ? "" : location.pathname.split("/").at(-1) ?? "";
  // Unlike decodeURIComponent, this takes a name that is not UTF-8.
  const query = new URLSearchParams(`name=${file.replace(/[+&]/g, encodeURIComponent)}`);
  return (query.get("name") ?? "").replace(/\.html?$/i, "");
}

/** @param {[string, Node | string][]} pairs those with an empty value are left out */
export function definitions(pairs) {
  const rows = pairs.filter(([, value]) => value);
  return make("dl", "", ...rows.flatMap(([term, value]) =>
    [make("dt", "", term), make("dd", "", value)]));
}

/**
 * Clears a canvas and gives it this size, sharp on any screen. It draws in CSS pixels.
 * @param {HTMLElement} element
 * @param {number} width
 * @param {number} height
 */
export function resetCanvas(element, width, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Follows a pressed pointer anywhere on the page until it is let go.
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [release] also gets a "pointercancel"
 */
export function followPointer(move, release) {
  const following = new AbortController();
  const options = { signal: following.signal };
  const finish = (/** @type {PointerEvent} */ event) => {
    following.abort();
    release?.(event);
  };
  addEventListener("pointermove", move, options);
  addEventListener("pointerup", finish, options);
  addEventListener("pointercancel", finish, options);
}

/**
 * Runs the action for a key that is pressed without Ctrl, Alt or Meta. Letters are lower case.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
export function dispatchKey(event, actions) {
  const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || event.ctrlKey || event.altKey || event.metaKey || event.defaultPrevented) return;
  event.preventDefault();
  action();
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}
