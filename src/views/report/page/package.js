// The page of one package: how it is installed and loaded, and the evidence for each capability.

/** How many links are shown at each end of a chain that is too long to read. */
const CHAIN_END = 10;

/**
 * Draws a chain. The middle of a long one is left to a button.
 * @template Link
 * @param {Link[]} links
 * @param {(link: Link) => Child} draw
 */
function chainView(links, draw) {
  const item = (/** @type {Link} */ link) => el("li", {}, draw(link));
  if (links.length <= 3 * CHAIN_END) return el("ol", { class: "chain" }, links.map(item));
  const start = el("ol", { class: "chain" });
  const more = paged(start, links.slice(0, -CHAIN_END), CHAIN_END, item);
  return [start, more, el("ol", { class: "chain rest" }, links.slice(-CHAIN_END).map(item))];
}

/** @param {Step} step */
function stepLine(step) {
  if ("hop" in step) {
    const { from, line, column, how, to, sure } = step.hop;
    return [
      place({ path: from, line, column }),
      ` ${how} `,
      el("code", {}, marked(relative(to))),
      !sure && " (perhaps)",
    ];
  }
  const { path, reason, command, own } = step.entrypoint;
  const isForeignCommand = reason === "package-bin" && !own;
  const kind = isForeignCommand ? "a dependency's command; the project has no known chain to it" : reason;
  return [place({ path }), faint(` ${kind}`, command && [": ", marked(command)])];
}

/**
 * Draws an import chain, or else the places that could hide one.
 * @param {Route} route
 */
function routeView({ step, hiddenByCount, hiddenBy }) {
  if (step !== undefined) return chainView(importChain(step), stepLine);
  let words = "No chain from an entrypoint is known";
  if (hiddenByCount) words += `, but ${count(hiddenByCount, "place")} in reached code could hide one.`;
  else if (report.filtered) words += ", but the files that were left out of the scan could hide one.";
  else words += ", and no dynamic load could hide one.";
  if (!hiddenBy) return el("p", { class: "faint" }, words);
  return el("details", {}, el("summary", {}, words), lines(hiddenBy, evidenceLine));
}

/**
 * Draws a path of calls, or says that there is none.
 * @param {Call[] | undefined} calls
 * @param {Reach} reach
 */
function callsView(calls, reach) {
  const line = (/** @type {Call} */ call) => [
    place({ path: call.place }),
    ` ${call.words}`,
    !call.known && " (perhaps)",
  ];
  if (calls) return chainView(calls, line);
  if (!isOutOfReach(reach)) return el("p", { class: "faint" }, "No path of calls is known.");
  const openings = report.reach?.openings.length ?? 0;
  const link = el("a", { href: `#${UNREAD}?at=openings` }, count(openings, "opening"));
  return el("p", { class: "faint" }, "No code that can run gets here", openings > 0 && [", but for ", link], ".");
}

/** @param {Row} row */
function installerSection(row) {
  const chain = installChain(row);
  const link = (/** @type {Row} */ each) => {
    const asked = [each.installer?.field, each.installer?.wants].filter(Boolean).join(" ");
    return [copyLink(each), faint(` ${asked}`)];
  };
  return section(
    isUnread(row) ? "Asked for by" : "Installed by",
    undefined,
    chain.length ? chainView(chain, link) : el("p", { class: "faint" }, "No project is known to depend on it."),
    row.neededBy.length > (chain.length ? 1 : 0) && [
      el("h3", {}, `Needed by ${count(row.neededBy.length, "package")}`),
      el("div", { class: "inline" }, lines(row.neededBy.map(rowAt), copyLink)),
    ],
  );
}

/** @param {Proof} proof */
function proofSection({ capability, evidence, onlyInTests, route, calls }) {
  const reach = evidence[0]?.reach;
  return section(
    [capabilityHeading(capability), onlyInTests && tag(ONLY_IN_TESTS), reachTag(reach)],
    capability,
    lines(evidence, evidenceLine),
    el("h3", {}, `${reach ? "Calls" : "Chain"} to the first of these`),
    reach ? callsView(calls, reach) : routeView(route),
  );
}

/**
 * Says why a package shows no capability. Only one whose code was all read is plainly said to have none.
 * @param {Row} row
 */
function whyNoCapability(row) {
  if (isUnread(row)) return "They are not known.";
  if (row.package.origin === "bundled") {
    return "None can be traced to it. The bundles below show the capabilities of all the code in them.";
  }
  if (report.filtered) return "None is known, but --include or --exclude may have left its files out of the scan.";
  if (row.diagnostics.length) return "None is known, but some of its files were not read in full.";
  return "None was found.";
}

/**
 * Lists what was not read of a package, and the dependencies of it that are not there.
 * @param {Row} row
 */
function unreadSection(row) {
  const absent = absentOfRow.get(row) ?? [];
  if (!isUnread(row) && !row.diagnostics.length && !absent.length) return undefined;
  return section(
    "Not analysed",
    UNREAD,
    row.package.origin === "locked" && el("p", {}, "It is locked but not installed, so its code was not analysed."),
    row.package.origin === "absent" && el("p", {}, "It is neither installed nor locked, so its code was not analysed."),
    lines(row.diagnostics, evidenceLine),
    lines(absent, (other) => [packageLink(other), faint("is declared as a dependency, but is not there")]),
  );
}

/**
 * The absent dependencies of each package.
 * @type {Map<Row | undefined, Row[]>}
 */
const absentOfRow = new Map();
for (const row of rows.slice(report.packages.length)) {
  for (const index of row.neededBy) addTo(absentOfRow, rowAt(index), row);
}

/** @param {Row} row */
function copyLine(row) {
  return [el("span", {}, packageLink(row), tags(row.package)), faint(whereabouts(row.package))];
}

/** @param {Row} row */
function packagePage(row) {
  const id = row.package;
  const bundles = bundlesOfRow.get(row) ?? [];
  const copies = (rowsByName.get(id.name) ?? []).filter((other) => other !== row);
  return [
    el("h1", {}, marked(title(id)), tags(id), reachTag(row.reach), row.license && tag(marked(row.license))),
    lines(row.found, evidenceLine, 5),
    matchesSection(() => indexOfRow(row)),
    findingsSection(row),
    id.origin !== "project" && installerSection(row),
    row.loaded &&
      section("Loaded from", undefined, row.reach ? callsView(row.calls, row.reach) : routeView(row.loaded)),
    row.capabilities.map(proofSection),
    !row.capabilities.length && section("Capabilities", undefined, el("p", { class: "faint" }, whyNoCapability(row))),
    unreadSection(row),
    bundles.length > 0 && section("Bundles", undefined, bundleTable(bundles)),
    copies.length > 0 && section("Other copies", undefined, lines(copies, copyLine, 10)),
  ];
}
