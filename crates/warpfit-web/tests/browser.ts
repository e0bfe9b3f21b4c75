// Opens the built page from the disk, with the network off, and fails any test in which it asks for anything.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, firefox, type Page } from "playwright-core";
import { ROOT } from "./command.ts";

export const PAGE = join(ROOT, "target/web/index.html");
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };
/** A debug build on a busy machine is slow. */
const PATIENCE_MS = 180_000;
const POLL_MS = 50;
export const scratch = mkdtempSync(join(tmpdir(), "warpfit-web-"));
const downloadsPath = mkdtempSync(join(scratch, "downloads-"));

const executablePath = process.env.TEST_BROWSER ?? "";
assert.ok(executablePath, "set TEST_BROWSER to the program of Chromium or Firefox, or run `scripts/test web`");
export const isFirefox = /firefox/i.test(executablePath);
const browsers = new Map<boolean, Browser>();
after(async () => {
  for (const browser of browsers.values()) await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Firefox ESR cannot emulate a theme, so a dark one is another launch. Playwright from 1.65 on insists that it can. */
async function browserFor({ colorScheme }: BrowserContextOptions): Promise<Browser> {
  const isDarkFirefox = isFirefox && colorScheme === "dark";
  const firefoxUserPrefs = { "ui.systemUsesDarkTheme": Number(isDarkFirefox) };
  const launch = () =>
    isFirefox
      ? firefox.launch({ executablePath, downloadsPath, channel: "moz-firefox", firefoxUserPrefs })
      : chromium.launch({ executablePath, downloadsPath, args: ["--disable-gpu", "--disable-quic"] });
  const browser = browsers.get(isDarkFirefox) ?? (await launch());
  browsers.set(isDarkFirefox, browser);
  return browser;
}

export async function visit(test: TestContext, url: string, options: BrowserContextOptions = {}): Promise<Page> {
  const browser = await browserFor(options);
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, offline: true, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const complaints: string[] = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => complaints.push(message.text()));
  context.on("request", (request) => {
    if (!request.isNavigationRequest() && !/^(blob|data):/.test(request.url())) complaints.push(request.url());
  });
  test.after(async () => {
    await context.close();
    assert.deepEqual(complaints, []);
  });
  await page.goto(url);
  return page;
}

export async function open(test: TestContext, state: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await visit(test, `${pathToFileURL(PAGE).href}#${state}`, options);
  await settled(page);
  return page;
}

/** Follows a link within the page, which is told of it before this returns. */
export async function follow(page: Page, state: string): Promise<void> {
  await page.evaluate((hash) => (location.hash = hash), state);
}

/** The states behind the open view's examples. */
export async function examples(page: Page): Promise<string[]> {
  const states = await page
    .locator(".examples a")
    .evaluateAll((links) => links.map((link) => link.getAttribute("href") ?? ""));
  assert.ok(states.length > 0);
  return states;
}

async function settled(page: Page): Promise<void> {
  await page.locator("section:not([hidden]) > [aria-busy=false]").waitFor({ state: "attached" });
}

/** The text of the first match in the open view, once its answer has come. */
export async function shown(page: Page, selector: string): Promise<string> {
  await settled(page);
  return page.locator("section:not([hidden])").locator(selector).first().innerText();
}

export const verdict = async (page: Page) => (await shown(page, ".wf-verdict")).replaceAll("`", "");
export const problem = (page: Page) => shown(page, ".problem");
export const field = (page: Page, label: string) => page.getByLabel(label, { exact: true });

export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const gpuBox = (page: Page) => page.getByRole("combobox", { name: "GPU" });
export const highlighted = (page: Page) => page.getByRole("listbox").getByRole("option", { selected: true });
export const paste = (page: Page, pasted: string) => page.getByLabel("Or paste").fill(pasted);

/** Types a name into the GPU box, and waits until `key` has made a choice. */
export async function useGpu(page: Page, typed: string, key = "Enter"): Promise<void> {
  const before = await page.locator("[name=gpu]").inputValue();
  await gpuBox(page).fill(typed);
  await page.keyboard.press(key);
  await page.locator(`[name=gpu]:not([value="${before}"])`).waitFor({ state: "attached" });
}

export async function choose(page: Page, ...paths: string[]): Promise<void> {
  await page.locator("[type=file]").setInputFiles(paths.map((path) => join(ROOT, path)));
}

export async function drop(page: Page, name: string, content: Buffer): Promise<void> {
  await page.evaluate(
    (file) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(file.bytes)], file.name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    },
    { name, bytes: [...content] },
  );
}

/** What pressing a button puts on the clipboard, which not every browser lets a test read. */
export async function copiedBy(page: Page, press: () => Promise<void>): Promise<string> {
  await page.evaluate("void (navigator.clipboard.writeText = async (text) => (window.copied = text))");
  await press();
  return page.evaluate<string>("window.copied");
}

/** Firefox's driver tells of no download from a link, so the folder is watched. */
export async function downloadedBy(page: Page, press: string | (() => Promise<void>)): Promise<Buffer> {
  const earlier = readdirSync(downloadsPath);
  await (typeof press === "string" ? button(page, press).first().click() : press());
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    await sleep(POLL_MS);
    const [name, ...others] = readdirSync(downloadsPath).filter((each) => !earlier.includes(each));
    if (!name || others.length > 0 || /\.(part|crdownload)$/.test(name)) continue;
    // An empty file holds the name until the download has ended.
    const content = readFileSync(join(downloadsPath, name));
    if (content.length > 0) return content;
  }
  assert.fail("nothing was downloaded");
}

/** Nothing makes the page scroll sideways, and axe finds no fault by WCAG 2.2 AA or its own best practices. */
export async function assertUsable(page: Page): Promise<void> {
  assert.equal(await page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"), 0);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>(
    "axe.run({ rules: { 'target-size': { enabled: true } } })",
  );
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    [],
  );
}

/** Picks from lists, in the same order for the same seed. */
export function seeded(seed: number): <T>(choices: readonly T[]) => T {
  let state = seed;
  return <T>(choices: readonly T[]) => {
    state = (state * 48_271) % 2_147_483_647;
    return choices[state % choices.length] as T;
  };
}
