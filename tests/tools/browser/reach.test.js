// What the report says about the code that can run.
import assert from "node:assert/strict";
import { app, browse, follow, installed, mainText, names, reportOfTree, SPAWNS } from "./kit.js";

const CAN_SPAWN = `exports.go = function go() {\n${SPAWNS}\n};`;
const FILES = {
  ...app(["absent", "idle", "used"], "require('used').go();\nrequire('idle');\neval(process.argv[2]);"),
  ...installed("absent", CAN_SPAWN),
  ...installed("idle", CAN_SPAWN),
  ...installed("used", CAN_SPAWN),
};

browse("what is called comes first, and a filter hides the rest", async (page) => {
  const url = reportOfTree(FILES, "--reach");
  await page.goto(url);
  const dependencies = async () => (await names(page)).filter((name) => name !== "app@1.0.0");
  assert.deepEqual(await dependencies(), ["used@1.0.0", "absent@1.0.0", "idle@1.0.0"]);
  await page.getByLabel("Reach").selectOption("called");
  await page.reload();
  assert.deepEqual(await dependencies(), ["used@1.0.0"]);
});

browse("a package shows the calls to its evidence, or the openings that its state rests on", async (page) => {
  const url = reportOfTree(FILES, "--entry", "index.js");
  await page.goto(url);
  await follow(page, "used@1.0.0");
  assert.match(await mainText(page), /Calls to the first of these.*index.js:1:\d+ calls go/);

  await page.goto(`${url}#package/node_modules/idle`);
  await page.getByRole("link", { name: "1 opening" }).click();
  await page.getByText("evaluates text that is not known").waitFor();
  assert.match(await mainText(page), /Openings.*index.js:3:1 ?evaluates text that is not known/);
});
