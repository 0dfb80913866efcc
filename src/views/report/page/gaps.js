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

const OPENINGS = {
  load: "loads a name that is not known",
  evaluate: "evaluates text that is not known",
  "not-analysed": "loads, but cannot be analysed",
};

/** @param {Opening} opening */
function openingLine(opening) {
  return [place(opening), OPENINGS[opening.kind], reachTag(opening.state)];
}

/** Says where the states of a report with reach come from. */
function reachNote() {
  const entries = report.reach?.entries.map((entry) => relative(entry.path) + (entry.export ? `#${entry.export}` : ""));
  const more = entries && entries.length > 3 ? ` and ${entries.length - 3} more` : "";
  const cut = report.reach?.cutShort ? "; the program was too large, so all that may load is possible" : "";
  return entries && faint(`reach from ${entries.slice(0, 3).join(", ")}${more}${cut}`);
}

function gapsPage() {
  const byCode = [...groupBy(allDiagnostics, ({ evidence }) => evidence.code ?? "")];
  const sections = [
    report.filtered &&
      section("Left out of the scan", "filtered", el("p", {}, "What --include or --exclude left out.")),
    gapSection(
      "Openings, which could lead to what is out of reach",
      "openings",
      report.reach?.openings ?? [],
      openingLine,
    ),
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
