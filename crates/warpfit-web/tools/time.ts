// Usage: time.ts CHROMIUM [STATE [FILE...]]
// Prints the seconds that the built page takes to answer for the files, or else to follow a link, or else to load.

import { chromium } from "playwright-core";

const PATIENCE_MS = 600_000;
const [executablePath, state, ...files] = process.argv.slice(2);
const address = new URL("../../../target/web/index.html", import.meta.url).href;

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage();
page.setDefaultTimeout(PATIENCE_MS);

/** Waits for an answer that was not there before, and for the frame that shows it. */
async function secondsOf(step: () => Promise<unknown>): Promise<number> {
  await page.evaluate("document.querySelectorAll('.wf-verdict').forEach((verdict) => verdict.remove())");
  const start = performance.now();
  await step();
  await page.waitForFunction(() => document.querySelector("section:not([hidden]) > [aria-busy=false] .wf-verdict"));
  await page.evaluate("new Promise(requestAnimationFrame)");
  return (performance.now() - start) / 1000;
}

let seconds = await secondsOf(() => page.goto(address));
const follow = () => page.evaluate((hash) => (location.hash = hash), state ?? "");
if (files.length > 0) {
  await follow();
  seconds = await secondsOf(() => page.locator("[type=file]").setInputFiles(files));
} else if (state) {
  seconds = await secondsOf(follow);
}
console.log(seconds);
await browser.close();
