// What a search finds, and how it shows why.
import assert from "node:assert/strict";
import { app, browse, follow, found, installed, mapped, reportOf, SPAWNS, texts } from "./kit.js";

const reads = Array.from({ length: 60 }, (_, number) => `process.env.NAME_${number};`).join("\n");
const url = reportOf({
  ...app(["ms", "forms", "runner", "busy"], "require('ms');"),
  ...installed("ms", "", { main: "lib/start.js" }),
  "node_modules/ms/lib/start.js": "exports.a = 1;",
  ...installed("forms", "require('child_process').execFile('lsof');"),
  ...installed("runner", SPAWNS),
  "node_modules/runner/unreadable.js": "let let let",
  ...installed("busy", `${reads}\nprocess.env.ZULU;`),
  ...mapped("dist/out.js", { "src/quiet.js": "1", "node_modules/inner/deep.js": "2" }),
});

browse("a capability is found by its own name and by that of its module", async (page) => {
  await page.goto(url);
  for (const text of ["child-process", "child_process", "node:child_process", "Child Process", '"child-process"']) {
    assert.deepEqual(await found(page, text), ["forms@1.0.0", "runner@1.0.0"], text);
  }
  assert.deepEqual(await found(page, "inspector"), []);
});

browse("each file that a page lists is found", async (page) => {
  await page.goto(url);
  for (const [text, name] of [
    ["lib/start.js", "ms@1.0.0"],
    ["node_modules/ms/package.json", "ms@1.0.0"],
    ["unreadable.js", "runner@1.0.0"],
    ["./node_modules/runner/index.js:1:1", "runner@1.0.0"],
    ["src/quiet.js", "app@1.0.0"],
    ["inner/deep.js", "inner"],
  ]) {
    assert.deepEqual(await found(page, text), [name], text);
  }
  await follow(page, "Bundles");
  assert.deepEqual(await found(page, "deep.js"), ["dist/out.js"]);
  assert.deepEqual(await found(page, "shallow.js"), []);
});

browse("so is a file outside any package", async (page) => {
  await page.goto(reportOf(mapped("dist/out.js", { "src/first.js": "1", "src/second.js": "2" })));
  assert.deepEqual(await found(page, "second.js"), ["(root)"]);
  await follow(page, "(root)");
  assert.deepEqual(await texts(page, "li mark"), ["second.js"]);
});

browse("quotes match exactly, and no other sign is special", async (page) => {
  await page.goto(url);
  for (const [text, expected] of [
    ["ms", ["ms@1.0.0", "forms@1.0.0"]],
    ['"ms"', ["ms@1.0.0"]],
    ['"ms@1.0.0"', ["ms@1.0.0"]],
    ['"child_process.exec"', ["runner@1.0.0"]],
    ['"ls"', ["runner@1.0.0"]],
    ['"node_modules/runner/index.js"', ["runner@1.0.0"]],
    ['"runn', ["runner@1.0.0"]],
    ['"runn"', []],
    ["r.nner", []],
    ["([*\\", []],
  ]) {
    assert.deepEqual(await found(page, text), expected, text);
  }
});

browse("the match is shown in the list, and at the top of the package's page", async (page) => {
  await page.goto(url);
  await found(page, "zulu");
  const line = "node_modules/busy/index.js:61:1 process.env.ZULU";
  assert.deepEqual(await texts(page, "tbody .match"), [line]);
  await follow(page, "busy@1.0.0");
  for (const step of ["opened", "reloaded"]) {
    assert.equal((await texts(page, "section"))[0], `Matches for zulu ${line}`, step);
    assert.deepEqual(await texts(page, "li mark"), ["ZULU"]);
    await page.reload();
  }
});

browse("a match in the name needs no such section", async (page) => {
  await page.goto(url);
  await found(page, "busy");
  await follow(page, "busy@1.0.0");
  assert.deepEqual(await texts(page, "h2:has-text('Matches')"), []);
});
