// How the matrix and a package's page tell things apart, and how they show long chains.
import assert from "node:assert/strict";
import { app, browse, follow, heading, installed, mainText, names, reportOf, SPAWNS, texts } from "./kit.js";

browse("a capability that only tests have is marked, and can be hidden", async (page) => {
  const files = { ...app(["tested", "both"]), ...installed("tested", ""), ...installed("both", SPAWNS) };
  await page.goto(
    reportOf({ ...files, "node_modules/tested/test/a.js": SPAWNS, "node_modules/both/test/a.js": SPAWNS }),
  );
  assert.deepEqual(await names(page), ["both@1.0.0", "tested@1.0.0"]);
  assert.deepEqual(await texts(page, ".cell"), ["2", "1*"]);
  assert.match(await page.getByRole("status").innerText(), /\* only in its tests/);

  await follow(page, "tested@1.0.0");
  assert.match((await texts(page, "#section-child-process"))[0], /only in its tests/);
  await follow(page, "Packages");
  await page.getByLabel("hide test-only").check();
  assert.deepEqual(await names(page), ["both@1.0.0"]);
  await follow(page, "both@1.0.0");
  assert.doesNotMatch(await mainText(page), /only in its tests/);
  assert.deepEqual(await texts(page, "li:has(.tag) .place"), ["node_modules/both/test/a.js:1:1"]);
});

browse("copies of one version are told apart by their folders", async (page) => {
  const needsTwin = { dependencies: { twin: "*" } };
  const url = reportOf({
    ...app(["left", "right"]),
    ...installed("left", SPAWNS, needsTwin),
    ...installed("right", "", needsTwin),
    ...installed("left/node_modules/twin", SPAWNS),
    ...installed("right/node_modules/twin", SPAWNS),
  });
  await page.goto(url);
  const folders = ["node_modules/left/node_modules/twin", "node_modules/right/node_modules/twin"];
  assert.deepEqual(await texts(page, "tbody .where"), folders);
  await page.locator("tr", { hasText: folders[1] }).getByRole("link", { name: "twin" }).click();
  await heading(page, "twin@1.0.0");
  assert.match(await mainText(page), /right\/node_modules\/twin\/index.js.* Other copies .*left\/node_modules\/twin$/);
});

browse("each argument is shown at its own line", async (page) => {
  const code = "const { execSync } = require('child_process');\n\nexecSync('git status');\n\nexecSync('make all');";
  await page.goto(`${reportOf(app([], code))}#package/.`);
  const shown = await page
    .locator("li:has(q)")
    .evaluateAll((all) => all.map((line) => [...line.querySelectorAll(".place, q")].map((part) => part.textContent)));
  assert.deepEqual(shown, [
    ["index.js:3:1", "git status"],
    ["index.js:5:1", "make all"],
  ]);
});

browse("a long chain shows both its ends, and its middle on request", async (page) => {
  const link = (number) =>
    installed(`p${number}`, `require('p${number + 1}');`, { dependencies: { [`p${number + 1}`]: "*" } });
  const links = Array.from({ length: 150 }, (_, number) => link(number));
  await page.goto(`${reportOf(Object.assign(app(["p0"], "require('p0');"), ...links))}#package/node_modules/p149`);
  const installers = () => texts(page, "section:has-text('Installed by') .chain a");
  const all = ["app@1.0.0", ...links.map((_, number) => `p${number}@1.0.0`)];
  assert.deepEqual(await installers(), [...all.slice(0, 10), ...all.slice(-10)]);
  const hops = await texts(page, "section:has-text('Loaded from') li");
  assert.equal(hops[0], "index.js package-main");
  assert.equal(hops.at(-1), "node_modules/p148/index.js:1:1 requires node_modules/p149/index.js");

  const more = page.locator("section:has-text('Installed by') .more");
  while (await more.isVisible()) await more.click();
  assert.deepEqual(await installers(), all);
});
