// Uses a page as a person would, for page_driver.py. Each line of input is [action, ...arguments],
// and each gets a line of output: {value} or {error}.
import { mkdtempSync, readFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium, launchFirefox } from "./browsers.mjs";

const PATIENCE_MS = 20_000;
const [browserName, colorScheme] = process.argv.slice(2);
const downloadsPath = mkdtempSync(join(tmpdir(), "pmp-downloads-"));
const isFirefox = browserName === "firefox";
const browser = await (isFirefox ? launchFirefox : launchChromium)({ downloadsPath, colorScheme });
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
  // By way of a copy, since Chromium warns of a canvas that is read twice.
  HTMLCanvasElement.prototype.colourAt = function (x, y) {
    const pixel = new OffscreenCanvas(1, 1).getContext("2d");
    pixel.drawImage(this, -x, -y);
    return [...pixel.getImageData(0, 0, 1, 1).data.slice(0, 3)];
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
      rows.set(row.id, [...cells].map((cell) => (cell.matches(".amount")
        ? [...cell.querySelectorAll("span")].map((part) => part.textContent).join(" ")
        : cell.textContent)));
    }
    if (list.scrollTop + list.clientHeight >= list.scrollHeight - 1) break;
  }
  list.scrollTop = 0;
  return [...rows.values()];
}

// Playwright misses Firefox's downloads, so the file is awaited, until it has the size of the data.
async function exportInFirefox() {
  await page.evaluate(() => {
    const { createObjectURL } = URL;
    URL.createObjectURL = (blob) => createObjectURL((window.exported = blob));
  });
  await page.click("#export");
  const size = await page.evaluate(() => window.exported.size);
  for (const limit = Date.now() + PATIENCE_MS; Date.now() < limit; await sleep(20)) {
    const [name = ".part", ...others] = readdirSync(downloadsPath);
    const path = join(downloadsPath, name);
    if (others.length || name.endsWith(".part")) continue;
    if (statSync(path, { throwIfNoEntry: false })?.size !== size) continue;
    const text = readFileSync(path, "utf8");
    rmSync(path);
    return { name, text };
  }
  throw new Error(`no whole download among [${readdirSync(downloadsPath)}]`);
}

async function exportInChromium() {
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#export")]);
  return { name: download.suggestedFilename(), text: readFileSync(await download.path(), "utf8") };
}

const exportFile = isFirefox ? exportInFirefox : exportInChromium;

const actions = {
  async open(url, options = {}) {
    await page?.close();
    const viewport = { width: 1300, height: 800 };
    page = await browser.newPage({ viewport, colorScheme, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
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
  url: () => page.evaluate(() => location.href),
  back: () => page.evaluate(() => new Promise((resolve) => {
    addEventListener("hashchange", () => resolve(null), { once: true });
    history.back();
  })),
  evaluate: (expression) => page.evaluate(expression),
  visible: (selector) => page.locator(selector).isVisible(),
  text: (selector) => page.locator(selector).innerText(),
  texts: (selector) => page.locator(selector).allInnerTexts(),
  value: (selector) => page.locator(selector).inputValue(),
  rows: (selector) => page.locator(selector).evaluate(readList),
  click: (selector, ...modifiers) => page.locator(selector).click({ modifiers }),
  fill: (selector, text) => page.locator(selector).fill(text),
  type: (text, delay) => page.keyboard.type(text, { delay }),
  focused: () => page.evaluate(() => document.activeElement.id),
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
    return canvas.colourAt(x - 2, y - 8);
  }, name),
  // The same in the middle of a row, at a share of the canvas's width.
  colour_at: (x, row) => page.locator("#flame-canvas").evaluate((canvas, [share, y]) =>
    canvas.colourAt(Math.round(canvas.width * share), y), [x, 18 + 20 * row]),
  pixels: async (clip) => (await page.screenshot({ clip })).toString("base64"),
  hover_box: pointAtBox,
  async click_box(name) {
    await pointAtBox(name);
    await page.mouse.down();
    await page.mouse.up();
  },
  export: async () => (await exportFile()).text,
  export_name: async () => (await exportFile()).name,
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
rmSync(downloadsPath, { recursive: true, force: true });
