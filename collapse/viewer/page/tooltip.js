// The one tooltip.
import { byId, clamp } from "./dom.js";

/**
 * Shows it beside a point of the window, on whichever side has room.
 * @param {number} x
 * @param {number} y
 * @param {Node[]} [content] if left out, the tooltip only moves
 */
export function showTooltip(x, y, content) {
  const tooltip = byId("tooltip");
  if (content) tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const gap = 14;
  const left = x + gap + width < innerWidth ? x + gap : Math.max(4, x - gap - width);
  const top = clamp(y + gap + height < innerHeight ? y + gap : y - gap - height, 4, innerHeight);
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
