// The page of findings.
import assert from "node:assert/strict";
import { app, browse, heading, installed, mainText, reportOfTree, texts } from "./kit.js";

const advisory = (id, name, summary) => ({
  [`db/${id}.json`]: {
    id,
    summary,
    affected: [
      {
        package: { ecosystem: "npm", name },
        ranges: [{ type: "SEMVER", events: [{ introduced: "0" }, { fixed: "1.0.1" }] }],
        ecosystem_specific: { affected_functions: ["go"] },
      },
    ],
  },
});
const CODE = "exports.go = function go() {};";
const FILES = {
  ...app(["idle", "used"], "require('used').go();\nrequire('idle');"),
  ...installed("idle", CODE),
  ...installed("used", CODE),
  ...advisory("A-1", "idle", "Quiet."),
  ...advisory("A-2", "used", "<img src=x>"),
};

browse("findings are grouped by reach, open to their calls, and keep their search", async (page) => {
  await page.goto(reportOfTree(FILES, "--db", "app/db"));
  await page.getByRole("link", { name: "Findings" }).click();
  await heading(page, "Findings");
  assert.deepEqual(await texts(page, "summary"), [
    "unrated called used@1.0.0 A-2 <img src=x>",
    "unrated unreached idle@1.0.0 A-1 Quiet.",
  ]);
  await page.locator("summary").first().click();
  assert.match(await mainText(page), /index.js:1:\d+ calls go.*node-scan fix npm used/);

  await page.getByRole("searchbox").fill("a-1");
  await page.reload();
  assert.equal(await page.locator("summary").count(), 1);
  await page.locator("summary").click();
  await page.getByRole("link", { name: "idle@1.0.0" }).click();
  await heading(page, "idle@1.0.0");
  assert.match(await mainText(page), /Advisories.*A-1/);
});

browse("a report without advisories has no page of findings", async (page) => {
  await page.goto(reportOfTree(FILES));
  await heading(page, "");
  assert.deepEqual(await texts(page, "nav a"), ["Packages", "Bundles", "Not analysed"]);
});
