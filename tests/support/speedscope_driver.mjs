// speedscope_driver.mjs FILE...: opens each file in speedscope, and prints a line of JSON with what
// its Export button then gives, and with the file's faults against speedscope's schema.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import Ajv from "ajv";
import { launchChromium } from "./browsers.mjs";

const app = new URL("../../node_modules/speedscope/dist/release/", import.meta.url);
const schema = JSON.parse(readFileSync(new URL("file-format-schema.json", app), "utf8"));
const validate = new Ajv({ strict: false }).compile(schema);

const browser = await launchChromium();
try {
  for (const file of process.argv.slice(2)) {
    const page = await browser.newPage();
    await page.goto(new URL("index.html", app).href);
    await page.setInputFiles("input[type=file]",
      { name: basename(file), mimeType: "", buffer: readFileSync(file) });
    const [download] = await Promise.all(
      [page.waitForEvent("download"), page.getByText("Export").click()]);
    const exported = JSON.parse(readFileSync(await download.path(), "utf8"));
    const valid = !file.endsWith(".json") || validate(JSON.parse(readFileSync(file, "utf8")));
    console.log(JSON.stringify({ exported, faults: valid ? [] : validate.errors }));
    await page.close();
  }
} finally {
  await browser.close();
}
