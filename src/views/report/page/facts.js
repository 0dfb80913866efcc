// Says by what each package and bundle can be found. Every file that some page lists is a fact of the package that
// holds it.

/**
 * Returns, for each package, the facts about its files that show in import chains and in bundles.
 */
function listedFiles() {
  /** @type {Map<Row | undefined, Fact[]>} */
  const facts = new Map();
  const outside = rows.find((row) => row.package.origin === "loose" && row.package.name === "/");
  const holder = (/** @type {number | undefined} */ index) => rowAt(index) ?? outside;
  for (const step of report.steps) {
    const row = holder(step.package);
    if ("hop" in step) {
      const { from, line, column, how, to } = step.hop;
      const loader = holder(report.steps[step.previous]?.package);
      addTo(facts, row, fileFact({ path: to }, `is loaded by ${relative(from)}`));
      addTo(facts, loader, fileFact({ path: from, line, column }, `${how} ${relative(to)}`));
    } else {
      const { path, command } = step.entrypoint;
      addTo(facts, row, { text: searchable([path, command]), draw: () => el("span", {}, stepLine(step)) });
    }
  }
  for (const bundle of report.bundles) {
    addTo(facts, holder(bundle.owner), fileFact(bundle, "is a bundle"));
    for (const module of bundle.modules) {
      addTo(facts, holder(module.package ?? bundle.owner), fileFact(module, `is a module in ${relative(bundle.path)}`));
    }
  }
  return facts;
}

/** @type {ReturnType<typeof listedFiles> | undefined} */
let filesOfRow;

const indexOfRow = indexer((/** @type {Row} */ row) => {
  const id = row.package;
  filesOfRow ??= listedFiles();
  const facts = [
    row.capabilities.map(({ capability }) => labelledFact("capability", capability)),
    row.capabilities.flatMap((proof) => proof.evidence.map(evidenceFact)),
    row.diagnostics.map(evidenceFact),
    row.license ? labelledFact("licence", row.license) : [],
    id.origin === "absent" ? [] : fileFact(id, "is its place"),
    row.found.map((evidence) => fileFact(evidence, evidence.detail)),
    filesOfRow.get(row) ?? [],
  ];
  return searchIndex([id.name, title(id)], facts.flat());
});

const indexOfBundle = indexer((/** @type {Bundle} */ bundle) => {
  const held = bundle.holds.map(rowAt).filter((row) => row !== undefined);
  const facts = [
    held.map((row) => ({
      text: searchable([row.package.name, title(row.package)]),
      draw: () => el("span", {}, faint("holds "), marked(title(row.package))),
    })),
    bundle.capabilities.map((capability) => labelledFact("capability", capability)),
    (findingsOfFile.get(bundle.path) ?? []).map(({ evidence }) => evidenceFact(evidence)),
    bundle.modules.map((module) => fileFact(module, "is a module in it")),
  ];
  return searchIndex([bundle.path, bundle.bundler], facts.flat());
});
