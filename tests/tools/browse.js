// usage: node browse.js <report.html>
// Uses a report in Chromium as a person would, and fails on the first thing that is wrong.
// The report is that of `hostile()` in tests/suite/views/mod.rs. The tests in browser/ make their own reports.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch, watchedPage } from "./browser/chromium.js";

const browser = await launch();
try {
  // Without the page's own policy, so that the escaping alone must hold; then with it, as people open it.
  for (const bypassCSP of [true, false]) {
    const { page, faults } = await watchedPage(browser, { bypassCSP });
    await page.goto(pathToFileURL(process.argv[2]).href);

    const names = () => page.locator("tbody th a").allTextContents();
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    const heading = (text) => page.locator("h1", { hasText: text }).waitFor();
    const inert = async () => assert.equal(await page.locator("main img, header img, main script").count(), 0);
    const evil = "</script><img src=x onerror=alert(1)>@1.0.0";
    assert.deepEqual((await names()).sort(), [evil, "app@1.0.0", "helper@2.0.0", "hidden", "tool@3.0.0"]);
    await inert();

    // By keyboard alone: search, open the first result, go back.
    await page.keyboard.press("/");
    await page.keyboard.type("onerror");
    assert.deepEqual(await names(), [evil]);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await heading(evil);
    assert.match(await page.locator("main").innerText(), /<\/script><img src=y onerror=alert\(2\)>\\u\{1b\}/);
    await inert();
    await page.goBack();
    await heading("Packages");
    assert.equal(await focused(), evil);

    await page.getByRole("searchbox").fill("");
    await page.getByRole("button", { name: "install script" }).press("Space");
    assert.deepEqual(await names(), ["helper@2.0.0"]);
    await page.getByRole("button", { name: "install script" }).press("Space");
    await page.getByLabel("Scope").selectOption("dev");
    assert.deepEqual(await names(), ["tool@3.0.0"]);
    await page.getByLabel("Scope").selectOption("");

    await page.locator("tr", { hasText: "helper" }).getByTitle("child-process").click();
    await heading("helper@2.0.0");
    assert.equal(await focused(), "Can start processes (child-process)");
    const text = await page.locator("main").innerText();
    for (const part of [
      "lib@1.0.0",
      "index.js:1:1 requires node_modules/lib/index.js",
      "node_modules/helper/index.js:2:1",
    ]) {
      assert.ok(text.includes(part), `${part} in ${text}`);
    }

    await page.getByRole("link", { name: "Bundles" }).press("Enter");
    await page.getByRole("link", { name: "dist/out.js" }).press("Enter");
    await heading("dist/out.js");
    const areas = await page
      .locator(".part")
      .evaluateAll((parts) => parts.map((part) => part.offsetWidth * part.offsetHeight));
    assert.ok(areas.length === 2 && Math.abs(areas[0] / areas[1] - 3) < 0.1, `sources of 300 and 100 bytes: ${areas}`);
    assert.equal(await page.locator(".tile.able").count(), 1);
    await inert();

    const paper = () =>
      page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)[0]));
    assert.ok((await paper()) > 200);
    await page.emulateMedia({ colorScheme: "dark" });
    assert.ok((await paper()) < 50);
    await page.getByRole("button", { name: "Light / dark" }).press("Enter");
    assert.ok((await paper()) > 200);
    assert.deepEqual(faults, []);
  }
} finally {
  await browser.close();
}
