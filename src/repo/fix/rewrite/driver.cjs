// Lists or runs the recipes of OpenRewrite's JavaScript edition. It runs in the jail, in a copy of the repository's code.
// Its argument is a folder with `request.json`, into which it writes `answer.json`. `mod.rs` has the types of both.
const { readFileSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");

/** @typedef {{ from: string, packages: string[], recipe: string | null, options: Record<string, string>, files: string[] }} Request */
/** @typedef {{ name: string, description: string, required?: boolean, example?: string, value?: unknown }} Option */
/** @typedef {{ name: string, displayName: string, options: Option[] }} Descriptor */

/**
 * Returns the value of an option. `true`, `false`, numbers, lists and quoted strings are JSON, and all else is text.
 * @param {string} text
 * @returns {unknown}
 */
function optionValue(text) {
  return /^(true|false|-?\d+|\[.*\]|".*")$/s.test(text) ? JSON.parse(text) : text;
}

/** @param {Request} request */
async function answer(request) {
  const load = createRequire(join(request.from, "package.json"));
  const rewrite = load("@openrewrite/rewrite");
  const marketplace = new rewrite.RecipeMarketplace();
  for (const name of ["@openrewrite/rewrite", ...request.packages]) await load(name).activate(marketplace);
  if (request.recipe === null) {
    /** @type {Descriptor[]} */
    const all = marketplace.allRecipes();
    const recipes = all.map(({ name, displayName, options }) => ({
      name,
      title: displayName,
      options: options.map(({ name, description, required, value }) => ({
        name,
        description,
        required: required !== false && value === undefined,
      })),
    }));
    return { recipes };
  }

  const [, Recipe] = marketplace.findRecipe(request.recipe);
  const options = Object.entries(request.options).map(([name, text]) => [name, optionValue(text)]);
  const context = new rewrite.ExecutionContext();
  const parser = new (load("@openrewrite/rewrite/javascript").JavaScriptParser)({
    ctx: context,
    relativeTo: process.cwd(),
  });
  const parsed = [];
  const unparsed = [];
  for await (const source of parser.parse(...request.files.map((file) => join(process.cwd(), file)))) {
    if (source.kind === rewrite.ParseErrorKind) unparsed.push(source.sourcePath);
    else parsed.push(source);
  }
  const { changeset } = await rewrite.scheduleRun(new Recipe(Object.fromEntries(options)), parsed, context);
  const changes = [];
  for (const { before, after } of changeset) {
    // A search recipe only marks places, and marks must not reach the files.
    const text =
      after &&
      (await rewrite.TreePrinters.print(after, new rewrite.PrintOutputCapture(rewrite.MarkerPrinter.SANITIZED)));
    changes.push({ before: before?.sourcePath, after: after?.sourcePath, text });
  }
  return { changes, unparsed };
}

const folder = process.argv[2] ?? ".";
answer(JSON.parse(readFileSync(join(folder, "request.json"), "utf8"))).then((result) =>
  writeFileSync(join(folder, "answer.json"), JSON.stringify(result)),
);
