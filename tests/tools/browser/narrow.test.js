// The report on a screen that is too narrow for its tables.
import assert from "node:assert/strict";
import { app, browse, installed, mapped, reportOf, SPAWNS } from "./kit.js";

const long = "a-package-with-a-name-that-is-much-longer-than-a-phone-is-wide";
const bundle = "dist/static/chunks/application.js";
const url = reportOf({
  ...app([long, "gone"], `require('${long}');`),
  ...installed(long, `${SPAWNS} process.env.HOME;`, { license: `SEE LICENSE IN ${long}` }),
  ...mapped(bundle, { "src/a.js": SPAWNS, "node_modules/inner/index.js": SPAWNS }),
});

browse("no page is wider than the screen", async (page) => {
  const pages = ["packages", "packages?q=home", "bundles", "not-analysed", `package/node_modules/${long}`];
  for (const width of [400, 900, 1200]) {
    await page.setViewportSize({ width, height: 800 });
    for (const fragment of [...pages, `bundle/${bundle}`, `package/${long}`]) {
      await page.goto(`${url}#${fragment}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, fragment);
    }
  }
});

browse("at 400 px each cell of the matrix is named, right below its package", async (page) => {
  await page.setViewportSize({ width: 400, height: 800 });
  await page.goto(url);
  const row = page.locator("tr", { hasText: long });
  const name = await row.getByRole("link", { name: long }).boundingBox();
  for (const label of ["child process 1", "env 1"]) {
    const cell = await row.getByRole("link", { name: label }).boundingBox();
    assert.ok(cell.x + cell.width <= 400 && Math.abs(cell.y - name.y) < 100, label);
  }
  await page.getByRole("button", { name: "env" }).click();
  assert.equal(await page.locator("tbody tr").count(), 1);
});

browse("at 400 px a bundle's path has a line of its own, and its numbers are named", async (page) => {
  await page.setViewportSize({ width: 400, height: 800 });
  await page.goto(`${url}#bundles`);
  const path = await page.getByRole("link", { name: bundle }).boundingBox();
  assert.ok(path.height < 25, `${path.height} px is more than one line`);
  assert.equal(await page.getByRole("cell", { name: "Modules 2" }).count(), 1);
});
