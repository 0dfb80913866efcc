// What a link, a reload and Back keep.
import assert from "node:assert/strict";
import { app, browse, follow, found, heading, installed, mainText, mapped, names, reportOf, SPAWNS } from "./kit.js";

const many = Array.from({ length: 200 }, (_, number) => `p${String(number).padStart(3, "0")}`);
const large = reportOf(
  Object.assign(
    app(many),
    ...many.map((name) => installed(name, name.endsWith("7") ? `${SPAWNS} eval(code);` : SPAWNS)),
    mapped("dist/one.js", { "node_modules/left/index.js": "" }),
    mapped("dist/two.js", { "node_modules/right/index.js": "" }),
  ),
);

browse("filters and the search survive Back, a reload and a shared link", async (page) => {
  await page.goto(large);
  await page.getByLabel("Scope").selectOption("production");
  await page.getByLabel("Found").selectOption("installed");
  await page.getByLabel("hide test-only").check();
  await page.getByLabel("also those without").check();
  await page.getByRole("button", { name: "eval" }).click();
  const expected = await found(page, '"ls" p01');
  assert.deepEqual(expected, ["p017@1.0.0"]);
  const isAsSet = async () => {
    await heading(page, "Packages");
    assert.deepEqual(await names(page), expected);
    const values = await page
      .locator(".controls :is(input, select)")
      .evaluateAll((all) => all.map((control) => (control.type === "checkbox" ? control.checked : control.value)));
    assert.deepEqual(values, ['"ls" p01', "production", "installed", true, true]);
    assert.match(await page.getByRole("button", { pressed: true }).innerText(), /eval/);
  };
  const link = page.url();

  await follow(page, "p017@1.0.0");
  await page.goBack();
  await isAsSet();
  await follow(page, "Bundles");
  await follow(page, "Packages");
  await isAsSet();
  await page.reload();
  await isAsSet();
  await page.goto("about:blank");
  await page.goto(link);
  await isAsSet();
});

browse("so does the search for bundles", async (page) => {
  await page.goto(`${large}#bundles`);
  assert.deepEqual(await found(page, "right"), ["dist/two.js"]);
  await follow(page, "dist/two.js");
  await page.goBack();
  await heading(page, "Bundles");
  assert.deepEqual(await names(page), ["dist/two.js"]);
  await page.reload();
  assert.deepEqual(await names(page), ["dist/two.js"]);
});

browse("Back and a reload return to the same place in a list that was made longer", async (page) => {
  await page.goto(large);
  await page.getByRole("button", { name: "Show more" }).click();
  await page.getByRole("link", { name: "p130@1.0.0" }).scrollIntoViewIfNeeded();
  const position = () => page.evaluate(() => [scrollY, document.querySelectorAll("tbody tr").length]);
  const before = await position();
  assert.ok(before[0] > 2000 && before[1] === 160, `${before}`);

  await follow(page, "p130@1.0.0");
  assert.equal((await position())[0], 0);
  await page.goBack();
  await heading(page, "Packages");
  assert.deepEqual(await position(), before);
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "p130@1.0.0");
  await page.reload();
  assert.deepEqual(await position(), before);
});

browse("a link names the same package and bundle in the next build, or says that it is gone", async (page) => {
  const odd = "dist/a b#c?d%e.js";
  const kept = { ...installed("@scope/kept", SPAWNS), [odd]: "var __commonJS = 1;\n// node_modules/inner/index.js\n1" };
  await page.goto(reportOf({ ...app([]), ...kept, ...installed("dropped", SPAWNS) }));
  const linkTo = (name) => page.getByRole("link", { name }).getAttribute("href");
  await page.getByLabel("also those without").check();
  const links = { "@scope/kept": await linkTo("kept"), inner: await linkTo("inner") };
  const dropped = await linkTo("dropped");
  await follow(page, "Bundles");
  links[odd] = await linkTo(odd);
  assert.equal(links["@scope/kept"], "#package/node_modules/@scope/kept");

  const added = { ...installed("@a/first", SPAWNS), "dist/0.js": "var __commonJS = 1;" };
  const next = reportOf({ ...app([]), ...kept, ...added, ...installed("other/node_modules/dropped", "") });
  for (const [name, link] of Object.entries(links)) {
    await page.goto(next + link);
    await heading(page, name);
  }
  for (const link of ["#package/1", "#bundle/0", "#package/%E0%A4", "#package", "#constructor", dropped]) {
    await page.goto("about:blank");
    await page.goto(next + link);
    assert.match(await mainText(page), /^Not in this report/, link);
  }
  await page.getByRole("link", { name: "Search for dropped" }).click();
  await heading(page, "Packages");
  assert.deepEqual(await names(page), ["dropped@1.0.0"]);
});

browse("a link with filters that do not exist shows the plain list", async (page) => {
  await page.goto(`${large}#packages?scope=__proto__&found=x&can=flying`);
  assert.match(await page.getByRole("status").innerText(), /^200 of/);
});
