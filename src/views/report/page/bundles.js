// The list of bundles, and the page of one bundle.

/**
 * Draws the shares of a bundle's largest parts as one bar.
 * @param {Bundle} bundle
 */
function shareBar(bundle) {
  const pieces = partsOf(bundle)
    .slice(0, 40)
    .map((part, index) => {
      const piece = el("span", { class: `hue-${index % 8}`, title: part.name });
      piece.style.flexGrow = String(part.weight);
      return piece;
    });
  return pieces.length > 0 && el("div", { class: "bar" }, pieces);
}

/**
 * @param {Bundle[]} bundles
 * @param {string} [q] The search that found these bundles.
 */
function bundleTable(bundles, q) {
  const sorted = [...bundles].sort((a, b) => b.holds.length - a.holds.length || b.modules.length - a.modules.length);
  const heads = ["File", "Bundler", "Source map", "Packages", "Modules", "Capabilities", "Holds"];
  return table(heads, sorted, (bundle) => [
    [bundleLink(bundle, q), q && bestMatch(() => indexOfBundle(bundle))],
    [bundle.bundler, bundle.isObfuscated && tag("obfuscated")],
    bundle.mapStatus,
    String(bundle.holds.length),
    String(bundle.modules.length),
    chips(bundle.capabilities, bundle),
    shareBar(bundle),
  ]);
}

function bundlesPage() {
  const [status, list] = [el("p", { role: "status", class: "faint" }), el("div")];
  const draw = () => {
    keepFilters("bundles", { q: search.text });
    const found = report.bundles.filter((bundle) => !search.terms.length || isFound(indexOfBundle(bundle)));
    refill(status, `${found.length.toLocaleString("en")} of ${count(report.bundles.length, "bundle")}.`);
    refill(list, bundleTable(found, search.text));
  };
  const controls = el("div", { class: "controls", role: "search" }, searchBox("Search bundles and what they hold"));
  controls.addEventListener("input", draw);
  draw();
  return [el("h1", { class: "unseen" }, "Bundles"), controls, status, list];
}

/** @param {Bundle} bundle */
function legendOf(bundle) {
  if (bundle.modules.length) return "An area is the size of a source in the map. A striped one has a capability.";
  if (bundle.recognised) {
    const share =
      bundle.accountedShare === undefined ? "" : ` That is ${Math.round(bundle.accountedShare * 100)}% of the file.`;
    return `An area is the size of the code that was recognised as a package's.${share}`;
  }
  const untraced = "so its capabilities cannot be traced to the packages in it.";
  if (bundle.holds.length)
    return `No source map gives its sources, ${untraced} Each that was recognised has the same area.`;
  return "No source map or other clue tells what it holds.";
}

/**
 * Lists the evidence for each capability of a bundle. That in the bundle's own text comes first, as it is what runs.
 * @param {Bundle} bundle
 */
function bundleCapabilities(bundle) {
  const findings = groupBy(findingsOfFile.get(bundle.path) ?? [], (finding) => finding.capability);
  if (!findings.size) {
    let words = "None was found.";
    if (report.filtered) words = "None is known, but --include or --exclude may have left its modules out of the scan.";
    if (diagnosticsOf(bundle).length) words = "None is known, but it was not read in full.";
    return section("Capabilities", undefined, el("p", { class: "faint" }, words));
  }
  return [...findings].map(([capability, found]) => {
    const evidence = found.map((finding) => finding.evidence);
    evidence.sort((a, b) => Number(a.bundle !== undefined) - Number(b.bundle !== undefined));
    return section(capabilityHeading(capability), capability, lines(evidence, evidenceLine, 10));
  });
}

/**
 * Returns the diagnostics about a bundle, its modules and the map beside it.
 * @param {Bundle} bundle
 */
function diagnosticsOf({ path }) {
  const all = allDiagnostics.map(({ evidence }) => evidence);
  return all.filter((evidence) => shippedIn(evidence) === path || evidence.path === `${path}.map`);
}

/** @param {Bundle} bundle */
function bundlePage(bundle) {
  const parts = partsOf(bundle);
  const owner = rowAt(bundle.owner);
  const diagnostics = diagnosticsOf(bundle);
  return [
    el("h1", {}, marked(relative(bundle.path)), bundle.bundler && tag(bundle.bundler)),
    el("p", {}, owner && ["Shipped by ", packageLink(owner), ". "], faint(legendOf(bundle))),
    bundle.capabilities.length > 0 && el("p", {}, faint("Capabilities "), chips(bundle.capabilities, bundle)),
    matchesSection(() => indexOfBundle(bundle)),
    parts.length > 0 && [
      treemap(parts),
      table(["Package", "Modules", "Size", "Capabilities"], parts, ({ name, row, modules, size, capabilities }) => [
        row ? packageLink(row) : name,
        modules.length > 0 && String(modules.length),
        size,
        capabilities ? chips(capabilities, bundle) : faint("not traced"),
      ]),
    ],
    bundleCapabilities(bundle),
    diagnostics.length > 0 && section("Not analysed", UNREAD, lines(diagnostics, evidenceLine)),
  ];
}
