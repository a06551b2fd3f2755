// Starts the Chromium or the Firefox that is on PATH, with nothing of its own to fetch.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

function findProgram(name) {
  const path = process.env.PATH.split(delimiter).map((bin) => join(bin, name)).find(existsSync);
  if (!path) throw new Error(`${name} is not on PATH`);
  return path;
}

export function launchChromium() {
  return chromium.launch({
    executablePath: findProgram("chromium"),
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync"],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });
}

// This channel drives an ordinary Firefox. From 1.65, Playwright needs a newer one than ESR 153.
export function launchFirefox({ downloadsPath, colorScheme }) {
  return firefox.launch({
    channel: "moz-firefox",
    executablePath: findProgram("firefox-esr"),
    downloadsPath,
    firefoxUserPrefs: { "ui.systemUsesDarkTheme": Number(colorScheme === "dark") },
  });
}
