// The page that lists all that was not analysed, as `summary` does.

const LEFT_OUT =
  "This scan was made with --include or --exclude. The files that it left out may hold more than is shown.";

/**
 * Returns whether a bundler made the file and no map gives its sources.
 * @param {Bundle} bundle
 */
function mayHoldMore({ bundler, mapStatus }) {
  return bundler !== undefined && bundler !== "unknown" && mapStatus !== "loaded";
}

const lockedRows = rows.filter((row) => row.package.origin === "locked");
const absentRows = rows.filter((row) => row.package.origin === "absent");
const allDiagnostics = rows.flatMap((row) => row.diagnostics.map((evidence) => ({ row, evidence })));

/** @param {Row} row */
function unreadLine(row) {
  const dependent = rowAt(row.installer?.row);
  const others = row.neededBy.length > 1 && ` and ${row.neededBy.length - 1} more`;
  return [
    el("span", {}, packageLink(row), tags(row.package)),
    dependent && faint(`needed by ${title(dependent.package)}`, others),
  ];
}

/**
 * Returns a section that lists items, or nothing if there are none.
 * @template Item
 * @param {string} heading
 * @param {string} name
 * @param {Item[]} items
 * @param {(item: Item) => Child} draw
 */
function gapSection(heading, name, items, draw) {
  return items.length > 0 && section([heading, tag(items.length.toLocaleString("en"))], name, lines(items, draw, 10));
}

function gapsPage() {
  const byCode = [...groupBy(allDiagnostics, ({ evidence }) => evidence.code ?? "")];
  const sections = [
    report.filtered &&
      section("Left out of the scan", "filtered", el("p", {}, "What --include or --exclude left out.")),
    gapSection("Declared, not there", "absent", absentRows, unreadLine),
    gapSection("Locked, not installed", "locked", lockedRows, unreadLine),
    ...byCode.map(([code, items]) => {
      const cause = code.replace("ERR_NODE_", "").replaceAll("_", " ").toLowerCase();
      return gapSection(`Not read in full: ${cause}`, code, items, ({ row, evidence }) => [
        packageLink(row),
        evidenceLine(evidence),
      ]);
    }),
    gapSection(
      "Bundles without a source map, which may hold more packages",
      "bundles",
      report.bundles.filter(mayHoldMore),
      (bundle) => [bundleLink(bundle), faint(`map ${bundle.mapStatus}`)],
    ),
  ];
  return [el("h1", {}, "Not analysed"), sections.some(Boolean) ? sections : el("p", {}, "Nothing was left unread.")];
}
