// Usage: page_timer.mjs PAGE SPEEDSCOPE_LOADER
// Prints, as JSON, the milliseconds that pmp's page and speedscope take to draw their answers.
import { pathToFileURL } from "node:url";
import { launchChromium } from "../../tests/support/browsers.mjs";

const PATIENCE_MS = 40_000;
const [pagePath, loaderPath] = process.argv.slice(2);
const speedscope =
  new URL("../../node_modules/speedscope/dist/release/index.html", import.meta.url);
const browser = await launchChromium();
const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

// Gives the page's clock once the next frame has been drawn.
const afterFrame = (page) => page.evaluate(() => new Promise((resolve) =>
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))));

async function open(url, isReady) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(PATIENCE_MS);
  await page.goto(url);
  await page.waitForFunction(isReady);
  return { page, ms: await afterFrame(page) };
}

// From the input event to the end of the frame that answers it.
async function answerTime(page, type, act) {
  await afterFrame(page);
  await page.evaluate((name) => {
    window.answered = new Promise((resolve) => addEventListener(name, ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp))),
    { once: true, capture: true }));
  }, type);
  await act();
  return page.evaluate(() => window.answered);
}

async function timeChoices(page) {
  const cpu = await page.locator("#cpu").boundingBox();
  const footer = () => page.locator("#chosen").innerText();
  const times = { slice: [], threads: [], state: [] };
  const time = async (kind, type, act) => {
    const before = await footer();
    times[kind].push(await answerTime(page, type, act));
    if ((await footer()) === before) throw new Error(`choosing a ${kind} changed nothing`);
  };
  for (let round = 0; round < 5; round++) {
    await page.mouse.move(cpu.x + 20 + 20 * round, cpu.y + 10);
    await page.mouse.down();
    await time("slice", "pointermove", () => page.mouse.move(cpu.x + cpu.width - 50, cpu.y + 10));
    await page.mouse.up();
    await time("threads", "pointerup", () => page.click(`#tracks-${round} .lane-name`));
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await time("state", "keydown", () => page.keyboard.press("r"));
    await page.keyboard.press("a");
  }
  return Object.fromEntries(Object.entries(times).map(([kind, all]) => [kind, median(all)]));
}

const opens = [];
const choices = {};
for (const [view, fragment] of
  [["flame graph", ""], ["inverted", "#invert=1"], ["table", "#tab=table"]]) {
  const { page, ms } = await open(pathToFileURL(pagePath) + fragment,
    () => document.body.classList.contains("ready"));
  opens.push(ms);
  choices[view] = await timeChoices(page);
  await page.close();
}
const peer = await open(`${speedscope}#localProfilePath=${loaderPath}`,
  () => document.title.endsWith(" - speedscope")).catch((error) => {
  if (error.name !== "TimeoutError") throw error;
  return { ms: PATIENCE_MS };
});
console.log(JSON.stringify(
  { open: median(opens), choices, speedscope: peer.ms, speedscopeOpened: Boolean(peer.page) }));
await browser.close();
