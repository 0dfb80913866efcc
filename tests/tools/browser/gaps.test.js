// What the report says about code that was not analysed.
import assert from "node:assert/strict";
import { app, browse, follow, found, installed, mainText, names, reportOf, SPAWNS, texts } from "./kit.js";

browse("every page of a scan with --exclude says so, and none says that nothing was found", async (page) => {
  const files = { ...app(["runner"]), ...installed("runner", SPAWNS), "dist/out.js": "var __commonJS = 1;" };
  const url = reportOf(files, "--exclude", "node_modules/runner/index.js");
  for (const fragment of ["packages", "bundles", "bundle/dist/out.js", "not-analysed", "package/node_modules/runner"]) {
    await page.goto(`${url}#${fragment}`);
    assert.match(await page.getByRole("note").innerText(), /--exclude/);
    assert.doesNotMatch(await mainText(page), /None was found|Nothing was left|no dynamic load could/);
  }
  assert.match(await mainText(page), /Capabilities None is known, but --include or --exclude/);
});

browse("a whole scan has no such notice", async (page) => {
  await page.goto(`${reportOf({ ...app(["calm"]), ...installed("calm", "") })}#package/node_modules/calm`);
  assert.equal(await page.getByRole("note").count(), 0);
  assert.match(await mainText(page), /None was found/);
  await follow(page, "Not analysed");
  assert.match(await mainText(page), /Nothing was left unread/);
});

browse("locked, absent and unreadable packages are all listed as not analysed", async (page) => {
  const packages = { "": { dependencies: { pinned: "*" } }, "node_modules/pinned": { version: "3.0.0" } };
  const url = reportOf({
    ...app(["pinned", "broken", "calm"]),
    "package-lock.json": { lockfileVersion: 3, packages },
    ...installed("broken", "let let let", { dependencies: { gone: "^2" } }),
    ...installed("calm", "", { optionalDependencies: { spare: "*" } }),
  });
  await page.goto(url);
  await page.getByRole("button", { name: "not analysed" }).click();
  assert.deepEqual((await names(page)).sort(), ["broken@1.0.0", "gone", "pinned@3.0.0"]);
  assert.deepEqual(await found(page, "gone"), ["gone"]);

  await follow(page, "Not analysed");
  const [absent, locked, broken, ...others] = await texts(page, "section");
  assert.match(absent, /^Declared, not there.*gone.*needed by broken@1.0.0/);
  assert.match(locked, /^Locked, not installed.*pinned@3.0.0/);
  assert.match(broken, /^Not read in full: parse failed.*node_modules\/broken\/index.js/);
  assert.deepEqual(others, []);

  await follow(page, "gone");
  assert.match(await mainText(page), /broken@1.0.0 .*gone dependencies \^2.*neither installed nor locked/);
  await follow(page, "broken@1.0.0");
  assert.match(await mainText(page), /None is known, but some of its files.*gone is declared as a dependency/);
});
