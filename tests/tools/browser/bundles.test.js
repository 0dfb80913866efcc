// What the report says about the packages and capabilities in a bundle.
import assert from "node:assert/strict";
import { app, browse, follow, found, installed, mainText, mapped, reportOf, SPAWNS, texts } from "./kit.js";

const CONNECTS = "require('net').connect(80);";
const manifest = (version) => JSON.stringify({ name: "twin", version });

/** Opens a bundle with these sources, and returns each of its packages with the capabilities that are listed for it. */
async function partsOf(page, sources) {
  await page.goto(`${reportOf({ ...app([]), ...mapped("dist/out.js", sources) })}#bundle/dist/out.js`);
  const rows = await texts(page, "tbody tr");
  return rows.map((row) => row.replace(/ \d+ \d+ B/, "")).sort();
}

browse("two versions from a store each keep their own capabilities", async (page) => {
  const parts = await partsOf(page, {
    "node_modules/.pnpm/twin@1.0.0/node_modules/twin/index.js": SPAWNS,
    "node_modules/.pnpm/twin@2.0.0/node_modules/twin/index.js": CONNECTS,
  });
  assert.deepEqual(parts, ["twin@1.0.0 child-process", "twin@2.0.0 network"]);
  assert.equal(await page.locator(".part").count(), 2);
  await follow(page, "twin@2.0.0");
  assert.deepEqual(await texts(page, "h2:has-text('Can ')"), ["Can use the network (network)"]);
});

browse("so do two versions in nested folders", async (page) => {
  const parts = await partsOf(page, {
    "node_modules/twin/package.json": manifest("2.0.0"),
    "node_modules/twin/index.js": CONNECTS,
    "node_modules/old/node_modules/twin/package.json": manifest("1.0.0"),
    "node_modules/old/node_modules/twin/index.js": SPAWNS,
  });
  assert.deepEqual(parts, ["twin@1.0.0 child-process", "twin@2.0.0 network"]);
});

browse("a copy of unknown version is not taken for the one whose version is known", async (page) => {
  const parts = await partsOf(page, {
    "node_modules/twin/package.json": manifest("2.0.0"),
    "node_modules/twin/index.js": "exports.a = 1;",
    "node_modules/old/node_modules/twin/index.js": SPAWNS,
  });
  assert.deepEqual(parts, ["twin child-process", "twin@2.0.0"]);
});

browse("a bundle without a map shows the capabilities of its own text", async (page) => {
  const bundle = (code) => `var __commonJS = 1;\n// node_modules/inner/index.js\n${code}`;
  const url = reportOf({ ...app([]), "dist/loud.js": bundle(SPAWNS), "dist/calm.js": bundle("exports.a = 1;") });
  await page.goto(`${url}#bundles`);
  assert.deepEqual(await texts(page, "tr:has-text('loud.js') .chip"), ["child-process"]);
  assert.deepEqual(await texts(page, "tr:has-text('calm.js') .chip"), []);
  assert.deepEqual(await found(page, "child-process"), ["dist/loud.js"]);

  await page.goto(`${url}#bundle/dist/loud.js`);
  assert.match(await mainText(page), /Can start processes \(child-process\) dist\/loud.js:3:1 child_process.exec ?ls/);
  await follow(page, "inner");
  assert.match(await mainText(page), /None can be traced to it.* dist\/loud.js .*child-process/);
  await page.goto(`${url}#bundle/dist/calm.js`);
  assert.match(await mainText(page), /Capabilities None was found/);
});

browse("a bundle shows what its map leaves out", async (page) => {
  const files = mapped("dist/out.js", { "src/a.js": "", "node_modules/inner/index.js": CONNECTS }, SPAWNS);
  await page.goto(`${reportOf({ ...app([]), ...files })}#bundle/dist/out.js`);
  assert.deepEqual(await texts(page, "h2"), ["Can start processes (child-process)", "Can use the network (network)"]);
});

browse("a minified bundle shows the packages that are known by their code", async (page) => {
  const code = `exports.run = function (x) { if (!x) throw new Error("The runner needs the name of a task to start"); ${SPAWNS} };
    exports.stop = function (x) { return x.terminateGracefully("The runner was asked to stop all of its tasks"); };`;
  const bundle = `(function(exports){${code.replace(/\s*\n\s*/g, "")}})({});`.padEnd(600, ";");
  const url = reportOf({ ...app(["runner"]), ...installed("runner", code), "dist/main.js": bundle });
  await page.goto(`${url}#bundle/dist/main.js`);
  assert.match(await mainText(page), /runner@1.0.0\?.*code of runner@1.0.0\?/);
});
