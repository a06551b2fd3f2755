// Starts the Chromium that is on PATH, with nothing of its own to fetch.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH");
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync"],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });
}
