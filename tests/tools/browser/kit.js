// Builds trees, makes their reports with the `node-scan` on the PATH, and reads what a page shows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch, watchedPage } from "./chromium.js";

const scratch = mkdtempSync(join(tmpdir(), "node-scan-browser-"));
const browser = await launch();
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Defines a test that gets a fresh page, and fails if that page logs or fetches anything. */
export function browse(name, body) {
  test(name, async () => {
    const { page, faults } = await watchedPage(browser, { viewport: { width: 1280, height: 720 } });
    try {
      await body(page);
      assert.deepEqual(faults, []);
    } finally {
      await page.context().close();
    }
  });
}

/** Writes files into `app` in a new folder, and returns that folder. A file that is no string is written as JSON. */
function folderWith(files) {
  const cwd = mkdtempSync(join(scratch, "tree-"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, "app", path)), { recursive: true });
    writeFileSync(join(cwd, "app", path), typeof content === "string" ? content : JSON.stringify(content));
  }
  return cwd;
}

/** Returns the URL of a report that is made from the files themselves, with some flags of `report`. */
export function reportOfTree(files, ...flags) {
  const cwd = folderWith(files);
  execFileSync("node-scan", ["report", "app", "--output", "report.html", ...flags], { cwd, stdio: "pipe" });
  return pathToFileURL(join(cwd, "report.html")).href;
}

/** Scans files with some flags, and returns the URL of the report of that scan. */
export function reportOf(files, ...flags) {
  const cwd = folderWith(files);
  execFileSync("node-scan", ["scan", "app", "--output", "scan.ndjson", ...flags], { cwd, stdio: "pipe" });
  execFileSync("node-scan", ["report", "scan.ndjson", "--output", "report.html"], { cwd });
  return pathToFileURL(join(cwd, "report.html")).href;
}

export const SPAWNS = "require('child_process').exec('ls');";

/** Returns the files of the project `app@1.0.0`, which depends on the packages with these names. */
export function app(names, code = "") {
  const dependencies = Object.fromEntries(names.map((name) => [name, "*"]));
  return { "package.json": { name: "app", version: "1.0.0", main: "index.js", dependencies }, "index.js": code };
}

/** Returns the files of a package at version 1.0.0. `place` is its path below the top `node_modules`. */
export function installed(place, code, fields = {}) {
  const name = place.split("node_modules/").at(-1);
  return {
    [`node_modules/${place}/package.json`]: { name, version: "1.0.0", ...fields },
    [`node_modules/${place}/index.js`]: code,
  };
}

/** Returns a bundle and its map, which has these sources by their paths from the project's folder. */
export function mapped(path, sources, code = "") {
  const names = Object.keys(sources).map((name) => `../${name}`);
  return {
    [path]: `${code}\n//# sourceMappingURL=${path.split("/").at(-1)}.map`,
    [`${path}.map`]: { version: 3, mappings: "", sources: names, sourcesContent: Object.values(sources) },
  };
}

/** Returns the visible text of each element that a selector finds, with single spaces. */
export async function texts(page, selector) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** Returns the names in the rows of the table that is shown. */
export const names = (page) => texts(page, "tbody th > a");

export const mainText = async (page) => (await texts(page, "main"))[0];

/** Waits until the page's heading holds this text. */
export const heading = (page, text) => page.locator("h1", { hasText: text }).waitFor();

/** Follows the first link with this text, and waits for the page that has the same text as its heading. */
export async function follow(page, text) {
  await page.getByRole("link", { name: text }).first().click();
  await heading(page, text);
}

/** Types a search, and returns the names that it finds. */
export async function found(page, text) {
  await page.getByRole("searchbox").fill(text);
  return names(page);
}
