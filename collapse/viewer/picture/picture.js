// Adds zooming and searching to the picture that svg_write.c draws, which is whole without them.
import { formatShare } from "../page/amounts.js";
import { searchPattern, whyNoPattern } from "../page/search.js";
import { shortName, shortText } from "../page/short_name.js";

/**
 * @typedef {object} PictureBox
 * @property {SVGGElement} group
 * @property {SVGRectElement} rect
 * @property {string} name
 * @property {number} side in a comparison, 1 for the graph of the profile after
 * @property {number} depth
 * @property {number} left as a share of the whole
 * @property {number} width
 */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const CONTROLS_WIDTH = 620;
// More than the rounding of a box's place, and less than the thinnest box.
const NEARLY = 1e-7;

const picture = /** @type {SVGSVGElement} */ (document.currentScript?.closest("svg"));
const [margin, graphWidth, characterWidth, labelPadding, omitsBoxes] =
  (picture.dataset.layout ?? "").split(" ").map(Number);

/** @type {PictureBox[]} graph by graph, and row by row from the root */
const boxes = [...picture.querySelectorAll("g")].map((group) => {
  const [side, depth, left, width, length] = (group.dataset.box ?? "").split(" ").map(Number);
  const name = [...(group.querySelector("title")?.textContent ?? "")].slice(0, length).join("");
  const rect = /** @type {SVGRectElement} */ (group.querySelector("rect"));
  return { group, rect, name, side, depth, left, width };
});
const roots = boxes.filter((box) => !box.depth);

/**
 * Whether one box stands for a caller of the other, or is that box.
 * @param {PictureBox} outer
 * @param {PictureBox} inner
 */
function carries(outer, inner) {
  return outer.depth <= inner.depth && outer.left < inner.left + NEARLY &&
    outer.left + outer.width > inner.left + inner.width - NEARLY;
}

/**
 * This is `put_box` of svg_write.c, and must stay so.
 * @param {PictureBox} box
 * @param {number} left
 * @param {number} width
 */
function placeBox({ group, rect, name }, left, width) {
  rect.setAttribute("x", left.toFixed(2));
  rect.setAttribute("width", (width > 3 ? width - 1 : width).toFixed(2));
  group.querySelector("text")?.remove();
  const room = Math.floor((width - labelPadding) / characterWidth);
  if (room < 3) return;
  const label = group.appendChild(document.createElementNS(SVG, "text"));
  label.setAttribute("x", (left + 3).toFixed(1));
  label.setAttribute("y", `${Number(rect.getAttribute("y")) + 12}`);
  label.textContent = shortName(name, room);
}

/** @param {PictureBox} focus */
function zoomTo(focus) {
  const scale = graphWidth / focus.width;
  for (const box of boxes.filter(({ side }) => side === focus.side)) {
    const isInside = carries(focus, box);
    const isCaller = !isInside && carries(box, focus);
    box.group.classList.toggle("caller", isCaller);
    box.group.classList.toggle("gone", !isInside && !isCaller);
    if (isInside) placeBox(box, margin + (box.left - focus.left) * scale, box.width * scale);
    else if (isCaller) placeBox(box, margin, graphWidth);
  }
  reset.hidden = !picture.querySelector(".caller");
}

/**
 * The share of the samples with one of these boxes in their stack.
 * @param {PictureBox[]} matches
 */
function coveredShare(matches) {
  let share = 0;
  let reached = 0;
  for (const { left, width } of matches.sort((a, b) => a.left - b.left)) {
    share += Math.max(0, left + width - Math.max(left, reached));
    reached = Math.max(reached, left + width);
  }
  return share > 1 - NEARLY ? 1 : share;
}

/** @param {PictureBox[]} matches */
function describeCover(matches) {
  if (!matches.length) return omitsBoxes ? "No box matches" : "No match";
  const shares = roots.map(({ side }) => {
    const share = formatShare(coveredShare(matches.filter((box) => box.side === side)), 1);
    return roots.length > 1 ? `${share} ${side ? "after" : "before"}` : share;
  });
  return `${omitsBoxes ? "At least " : ""}${shares.join(", ")} matched`;
}

function markMatches() {
  const pattern = searchPattern(input.value);
  const matches = boxes.filter(({ group, name, depth }) =>
    group.classList.toggle("match", Boolean(depth && pattern?.test(name))));
  picture.classList.toggle("searched", Boolean(pattern));
  matched.textContent = pattern ? describeCover(matches) : whyNoPattern(input.value);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  // In a page that the picture is pasted into, the keys are its own only while it has the focus.
  if (picture.parentElement && !picture.contains(document.activeElement)) return;
  const finds = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (finds || (event.key === "/" && event.target !== input)) {
    event.preventDefault();
    input.focus();
    input.select();
  } else if (event.key === "Escape" && input.value) {
    input.value = "";
    markMatches();
  } else if (event.key === "Escape") {
    roots.forEach(zoomTo);
  }
}

const frame = picture.appendChild(document.createElementNS(SVG, "foreignObject"));
const place = { x: margin + graphWidth - CONTROLS_WIDTH, y: 6, width: CONTROLS_WIDTH, height: 26 };
for (const [key, value] of Object.entries(place)) frame.setAttribute(key, `${value}`);
const controls = frame.appendChild(document.createElementNS(HTML, "div"));
const [matched, reset, field] = ["span", "button", "input"].map((tag) =>
  controls.appendChild(document.createElementNS(HTML, tag)));
const input = /** @type {HTMLInputElement} */ (field);
Object.assign(matched, { id: "matched", role: "status" });
Object.assign(reset, { id: "reset", textContent: "Reset zoom", hidden: true });
Object.assign(input, { id: "search", placeholder: "Search: text or /regex/", spellcheck: false });

const heading = /** @type {Element} */ (picture.querySelector("text"));
heading.textContent = shortText(heading.textContent ?? "", 60);
picture.classList.add("ready");
input.addEventListener("input", markMatches);
reset.addEventListener("click", () => roots.forEach(zoomTo));
addEventListener("keydown", onKey);
for (const box of boxes) box.group.addEventListener("click", () => zoomTo(box));

// A few deep stacks can leave the first screen empty, with the wide boxes far below it.
if (!picture.parentElement && roots.length) {
  const hidden = roots[0].rect.getBoundingClientRect().bottom + margin - innerHeight;
  if (hidden > innerHeight / 2) scrollBy(0, hidden);
}
