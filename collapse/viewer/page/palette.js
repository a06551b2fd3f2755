// The colours of page.css, for drawing on canvases.
import { KIND } from "./profile.js";
/** @import { Frame } from "./profile.js" */
/** @import { Change } from "./share_change.js" */

/** @typedef {number[]} Rgb */
/** @typedef {"running" | "queued" | "lock" | "waiting"} Hue */

const SHADES_OF_HUE = {
  running: ["warm", "yellow"], queued: ["crimson", "rose"], waiting: ["cool", "pale"],
  lock: ["violet", "lilac"],
};
const SHADES_OF_LANGUAGE = {
  running: ["leaf", "lime"], queued: ["plum", "orchid"], waiting: ["teal", "mist"],
  lock: ["violet", "lilac"],
};

/**
 * @param {Rgb} from
 * @param {Rgb} to
 * @param {number} part
 */
function mixColours(from, to, part) {
  return from.map((value, i) => Math.round(value + (to[i] - value) * part));
}

/**
 * From 0 to 1, and the same for a name in every profile.
 * @param {string} name
 */
function nameShade(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return (hash >>> 16 & 255) / 255;
}

export class Palette {
  #style = getComputedStyle(document.documentElement);
  /** @type {Map<string, Rgb>} */
  #known = new Map();
  /** @type {Record<string, string>} */
  #values = {};

  /** @param {string} name a variable of page.css */
  css(name) {
    return (this.#values[name] ??= this.#style.getPropertyValue(`--${name}`).trim());
  }

  /** @param {string} name */
  #rgb(name) {
    const rgb = this.#known.get(name) ??
      [1, 3, 5].map((at) => parseInt(this.css(name).slice(at, at + 2), 16));
    this.#known.set(name, rgb);
    return rgb;
  }

  /**
   * Paler in plumbing such as libc, and without a name.
   * @param {Frame} frame
   * @param {Hue} hue
   */
  ofFunction({ name, kind, plumbing, language }, hue) {
    if (kind === KIND.label) return this.css("grey");
    const [from, to] = (language ? SHADES_OF_LANGUAGE : SHADES_OF_HUE)[hue];
    const colour = mixColours(this.#rgb(from), this.#rgb(to), nameShade(name));
    const paleness = plumbing || kind === KIND.unnamed ? 0.4 : 0;
    return `rgb(${mixColours(colour, this.#rgb("page"), paleness)})`;
  }

  /** @param {Change} change */
  ofChange({ before, after, noise }) {
    if (noise || before === after) return this.css("grey");
    const strength = Math.sqrt(Math.abs(after - before) / Math.max(after, before));
    const full = this.#rgb(after > before ? "grown" : "shrunk");
    return `rgb(${mixColours(this.#rgb("grey"), full, strength)})`;
  }
}
