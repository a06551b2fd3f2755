// Uses a page as a person would, for page_driver.py. Each line of input is [action, ...arguments],
// and each gets a line of output: {value} or {error}.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { launchChromium } from "./chromium.mjs";

const browser = await launchChromium();
let page;
let incidents = [];

const settle = () => page?.evaluate(() =>
  new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));

// A point in an element: `x` is a share of its width, and `y` is in pixels from its top.
async function pointIn(selector, x, y) {
  const box = await page.locator(selector).boundingBox();
  return [box.x + box.width * x, box.y + y];
}

// A canvas has no elements to query, so the text that it is given is noted as it is drawn.
function noteCanvasText() {
  const { fillText, scale } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.scale = function (...args) {
    this.canvas.labels = [];
    scale.apply(this, args);
  };
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...rest) {
    this.canvas.labels.push({ text, x, y });
    fillText.call(this, text, x, y, ...rest);
  };
}

async function pointAtBox(name) {
  const canvas = page.locator("#flame-canvas");
  const label = (await canvas.evaluate(({ labels }) => labels)).find(({ text }) => text === name);
  if (!label) throw new Error(`no box is labelled ${name}`);
  const corner = await canvas.boundingBox();
  await page.mouse.move(corner.x + label.x + 1, corner.y + label.y);
}

// Only the rows in sight exist, so this scrolls through them all.
async function readList(list) {
  const rows = new Map();
  for (list.scrollTop = 0; ; list.scrollTop += list.clientHeight) {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    for (const row of list.querySelectorAll("[role=option]")) {
      const cells = row.querySelectorAll(".amount, .clip, small");
      rows.set(row.id, [...cells].map((cell) => (cell.firstElementChild
        ? [...cell.querySelectorAll("span")].map((part) => part.textContent).join(" ")
        : cell.textContent)));
    }
    if (list.scrollTop + list.clientHeight >= list.scrollHeight - 1) break;
  }
  list.scrollTop = 0;
  return [...rows.values()];
}

const actions = {
  async open(url, options = {}) {
    await page?.close();
    page = await browser.newPage({ viewport: { width: 1300, height: 800 }, ...options });
    page.setDefaultTimeout(20_000);
    page.on("console", (message) => incidents.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => incidents.push(`error: ${error.stack}`));
    page.on("dialog", (dialog) => {
      incidents.push(`dialog: ${dialog.message()}`);
      dialog.dismiss();
    });
    page.on("request", (request) => {
      if (request.url() !== url.split("#")[0]) incidents.push(`request: ${request.url()}`);
    });
    await page.addInitScript(noteCanvasText);
    await page.goto(url);
    await page.waitForSelector(".ready, #failure:not([hidden]), svg");
  },
  incidents() {
    const seen = incidents;
    incidents = [];
    return seen;
  },
  url: () => page.url(),
  back: () => page.goBack().then(() => null),
  evaluate: (expression) => page.evaluate(expression),
  screenshot: (path) => page.screenshot({ path }).then(() => null),
  visible: (selector) => page.locator(selector).isVisible(),
  text: (selector) => page.locator(selector).innerText(),
  texts: (selector) => page.locator(selector).allInnerTexts(),
  value: (selector) => page.locator(selector).inputValue(),
  rows: (selector) => page.locator(selector).evaluate(readList),
  click: (selector, ...modifiers) => page.locator(selector).click({ modifiers }),
  fill: (selector, text) => page.locator(selector).fill(text),
  focus: (selector) => page.locator(selector).focus(),
  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
  hover: async (selector, x) => page.mouse.move(...(await pointIn(selector, x, 10))),
  async drag(selector, from, to) {
    await actions.hover(selector, from);
    await page.mouse.down();
    await page.mouse.move(...(await pointIn(selector, to, 10)), { steps: 3 });
    await page.mouse.up();
  },
  boxes: () =>
    page.locator("#flame-canvas").evaluate(({ labels }) => labels.map(({ text }) => text)),
  // Red, green and blue, in the box's corner.
  colour_of_box: (name) => page.locator("#flame-canvas").evaluate((canvas, text) => {
    const { x, y } = canvas.labels.find((label) => label.text === text);
    const pixel = new OffscreenCanvas(1, 1).getContext("2d");
    pixel.drawImage(canvas, 2 - x, 8 - y);
    return [...pixel.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  }, name),
  hover_box: pointAtBox,
  async click_box(name) {
    await pointAtBox(name);
    await page.mouse.down();
    await page.mouse.up();
  },
  async export() {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#export")]);
    return readFileSync(await download.path(), "utf8");
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [action, ...args] = JSON.parse(line);
  try {
    const value = (await actions[action](...args)) ?? null;
    await settle();
    console.log(JSON.stringify({ value }));
  } catch (error) {
    console.log(JSON.stringify({ error: `${error.stack}\n${incidents.join("\n")}` }));
  }
}
await browser.close();
